//! Writes to a file or a standard stream, either of which may turn out to be a pipe.

use std::io::{self, Write};

use dataflow_core::Context;

#[cfg(unix)]
pub(super) use super::pipe::Pipe;

/// Elsewhere a write to a pipe cannot be given up.
#[cfg(not(unix))]
pub(super) enum Pipe {}

#[cfg(not(unix))]
impl Pipe {
    pub fn of<O>(_: O) -> Option<Self> {
        None
    }

    fn write(&self, _: &mut &[u8], _: &Context<'_>) -> io::Result<()> {
        match *self {}
    }
}

pub(super) fn write(
    mut output: impl Write,
    pipe: Option<&Pipe>,
    unwritten: &mut &[u8],
    cx: &Context<'_>,
) -> io::Result<()> {
    match pipe {
        Some(pipe) => output.flush().and_then(|()| pipe.write(unwritten, cx)),
        None => output.write_all(std::mem::take(unwritten)),
    }
}
