//! What `print`, `write` and `send_to` share: they buffer lines, so that a batch costs one write.

use std::path::Path;
use std::{fmt, io};

use dataflow_core::{
    BoxError, Context, Ending, Error, ErrorKind, Result, Sink, Transaction, Value, Writer,
};

use crate::text::{CANNOT_FORMAT, WriteLine};

/// The size of a pipe's buffer on Linux.
const FLUSH_AT: usize = 64 * 1024;

/// Where lines go, before it is opened.
pub trait Destination: Send {
    type Opened: Opened;

    /// How messages refer to it.
    fn name(&self) -> String;

    fn path(&self) -> Option<&Path> {
        None
    }

    /// It fails with `Interrupted` if the job gives up waiting.
    fn open(&mut self, cx: &Context<'_>) -> io::Result<Self::Opened>;

    /// See [`Sink::sync`].
    fn sync(&mut self, _written: &<Self::Opened as Opened>::Written) -> io::Result<()> {
        Ok(())
    }

    /// See [`Sink::baseline`].
    fn baseline(&self) -> io::Result<Option<<Self::Opened as Opened>::Written>> {
        Ok(None)
    }

    /// Has it go on from what an earlier run has written.
    fn recover(
        &mut self,
        _written: <Self::Opened as Opened>::Written,
        _cx: &Context<'_>,
    ) -> Result<()> {
        Ok(())
    }
}

pub trait Opened {
    /// How far it has been written, if a restart can go back there.
    type Written: Value;

    /// Whether its reader may leave at any time, which ends the job quietly.
    const MAY_BE_CLOSED: bool = false;

    /// Writes whole lines, and blocks until they are taken. What it leaves in `unwritten`, the job
    /// has given up on.
    fn write(&mut self, unwritten: &mut &[u8], cx: &Context<'_>) -> io::Result<()>;

    fn written(&mut self, cx: &Context<'_>) -> io::Result<Self::Written>;

    fn close(&mut self, _cx: &Context<'_>) -> io::Result<()> {
        Ok(())
    }
}

/// A sink of lines.
pub struct LineOutput<D>(pub D);

fn cannot_write(name: &str, error: io::Error) -> BoxError {
    Error::io(format_args!("cannot write to {name}"), error).into()
}

impl<D: Destination> Sink for LineOutput<D> {
    type Writer = LineWriter<D::Opened>;

    const COMMITS: bool = false;
    const SPAWNS: bool = false;

    fn open(&mut self, cx: &Context<'_>) -> Result<Self::Writer> {
        let name = self.0.name();
        match self.0.open(cx) {
            Ok(output) => Ok(LineWriter { name, output, buffer: String::new(), whole: 0 }),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(Error::new(
                ErrorKind::Undelivered,
                format_args!("nothing was written to {name}"),
            )
            .into()),
            Err(error) => Err(cannot_write(&name, error)),
        }
    }

    fn sync(&mut self, written: &dataflow_core::Prepared<Self>, _: &Context<'_>) -> Result<()> {
        self.0.sync(written).map_err(|error| cannot_write(&self.0.name(), error))
    }

    fn recover(
        &mut self,
        saved: Vec<(Transaction, dataflow_core::Prepared<Self>)>,
        cx: &Context<'_>,
    ) -> Result<()> {
        saved.into_iter().try_for_each(|(_, written)| self.0.recover(written, cx))
    }

    fn baseline(&mut self, _: &Context<'_>) -> Result<Option<dataflow_core::Prepared<Self>>> {
        self.0.baseline().map_err(|error| cannot_write(&self.0.name(), error))
    }

    fn name(&self) -> Option<String> {
        Some(self.0.name())
    }

    fn path(&self) -> Option<&Path> {
        self.0.path()
    }
}

pub struct LineWriter<O> {
    name: String,
    output: O,
    buffer: String,
    /// Where the last whole line ends. More follows only if formatting a record has failed.
    whole: usize,
}

impl<O: Opened> WriteLine for LineWriter<O> {
    #[inline(always)]
    fn write_line(
        &mut self,
        cx: &Context<'_>,
        format: impl FnOnce(&mut String) -> fmt::Result,
    ) -> Result<()> {
        format(&mut self.buffer).map_err(|fmt::Error| cannot_format())?;
        self.buffer.push('\n');
        self.whole = self.buffer.len();
        if self.whole >= FLUSH_AT { self.flush(cx) } else { Ok(()) }
    }
}

#[cold]
fn cannot_format() -> BoxError {
    Error::new(ErrorKind::BadRecord, CANNOT_FORMAT).into()
}

impl<O: Opened> Writer for LineWriter<O> {
    type Prepared = O::Written;

    fn prepare(&mut self, cx: &Context<'_>) -> Result<O::Written> {
        self.output.written(cx).map_err(|error| cannot_write(&self.name, error))
    }

    #[inline(never)]
    fn flush(&mut self, cx: &Context<'_>) -> Result<()> {
        let mut unwritten = &self.buffer.as_bytes()[..std::mem::take(&mut self.whole)];
        let written =
            if unwritten.is_empty() { Ok(()) } else { self.output.write(&mut unwritten, cx) };
        let (lines_left, name) = (memchr::memchr_iter(b'\n', unwritten).count(), &self.name);
        self.buffer.clear();
        self.buffer.shrink_to(4 * FLUSH_AT);
        match written {
            Ok(()) if lines_left == 0 => Ok(()),
            Ok(()) => {
                let undelivered =
                    format!("{lines_left} lines, and all after them, were not written to {name}");
                Err(Error::new(ErrorKind::Undelivered, undelivered).into())
            }
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && O::MAY_BE_CLOSED => {
                Err(Error::output_closed().into())
            }
            Err(error) => Err(cannot_write(name, error)),
        }
    }

    fn close(&mut self, cx: &Context<'_>) -> Result<()> {
        match cx.ending() {
            Some(Ending::Failed) => Ok(()),
            _ => self.output.close(cx).map_err(|error| cannot_write(&self.name, error)),
        }
    }
}
