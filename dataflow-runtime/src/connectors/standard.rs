//! Standard output and standard error, as destinations for lines.

use std::io;

use dataflow_core::Context;

use super::line_sink::{Destination, Opened};
use super::output::{Pipe, write};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Standard {
    Output,
    Error,
}

pub struct OpenStandard(Standard, Option<Pipe>);

impl Destination for Standard {
    type Opened = OpenStandard;

    fn name(&self) -> String {
        if *self == Self::Error { "standard error" } else { "standard output" }.into()
    }

    fn open(&mut self, _: &Context<'_>) -> io::Result<OpenStandard> {
        Ok(OpenStandard(
            *self,
            if *self == Self::Error { Pipe::of(io::stderr()) } else { Pipe::of(io::stdout()) },
        ))
    }
}

impl Opened for OpenStandard {
    type Written = ();

    const MAY_BE_CLOSED: bool = true;

    /// Holds the standard library's lock, so lines never mix with those of `println!`.
    fn write(&mut self, unwritten: &mut &[u8], cx: &Context<'_>) -> io::Result<()> {
        match self.0 {
            Standard::Output => write(io::stdout().lock(), self.1.as_ref(), unwritten, cx),
            Standard::Error => write(io::stderr().lock(), self.1.as_ref(), unwritten, cx),
        }
    }

    fn written(&mut self, _: &Context<'_>) -> io::Result<()> {
        Ok(())
    }
}
