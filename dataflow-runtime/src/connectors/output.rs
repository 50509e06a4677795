//! The standard streams and files, as destinations for lines.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use dataflow_core::{Context, Ending, Error, ErrorKind};

use super::line_sink::{Destination, Opened};
#[cfg(unix)]
use super::pipe::Pipe;
use crate::sys::sync_folder;

/// Elsewhere a write to a pipe cannot be given up.
#[cfg(not(unix))]
enum Pipe {}

#[cfg(not(unix))]
impl Pipe {
    fn of<O>(_: O) -> Option<Self> {
        None
    }

    fn write(&self, _: &mut &[u8], _: &Context<'_>) -> io::Result<()> {
        match *self {}
    }
}

fn write(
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

pub struct OutputFile {
    path: PathBuf,
    /// How many of its bytes an earlier run has written.
    kept: u64,
    /// To sync it by, while the job goes on writing.
    opened: Option<File>,
}

impl OutputFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), kept: 0, opened: None }
    }
}

impl Destination for OutputFile {
    type Opened = OpenFile;

    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn open(&mut self, cx: &Context<'_>) -> io::Result<OpenFile> {
        let path = self.path.clone();
        let open = move || OpenOptions::new().write(true).create(true).truncate(false).open(path);
        // Opening a named pipe waits for its reader.
        let file = if self.path.metadata().is_ok_and(|old| !old.is_file()) {
            let opening = cx.block_on(async { tokio::task::spawn_blocking(open).await? });
            opening.map_err(|_| io::ErrorKind::Interrupted)??
        } else {
            open()?
        };
        if cx.is_checkpointed() && file.metadata()?.is_file() {
            self.opened = Some(file.try_clone()?);
        }
        Ok(OpenFile { pipe: Pipe::of(&file), file, kept: Some(self.kept) })
    }

    fn sync(&mut self, _: &u64) -> io::Result<()> {
        let Some(file) = &self.opened else { return Ok(()) };
        file.sync_data()?;
        std::path::absolute(&self.path)?.parent().map_or(Ok(()), sync_folder)
    }

    fn recover(&mut self, length: u64) -> dataflow_core::Result<()> {
        let (found, path) =
            (self.path.metadata().map_or(0, |file| file.len()), self.path.display());
        if found < length {
            let cause =
                format!("the output {path} has {found} bytes, but {length} had been written");
            return Err(Error::new(ErrorKind::Checkpoint, cause).into());
        }
        self.kept = length;
        Ok(())
    }
}

/// Keeps its old contents until there is a line to write or the job has finished, so that a job
/// which fails or is cancelled before its first result destroys nothing.
pub struct OpenFile {
    file: File,
    pipe: Option<Pipe>,
    /// How many of its old bytes to keep, until the rest have been cut off.
    kept: Option<u64>,
}

impl OpenFile {
    fn trim(&mut self) -> io::Result<()> {
        if let Some(kept) = self.kept.take()
            && self.file.metadata().map(|old| old.is_file() && old.len() > 0)?
        {
            self.file.set_len(kept)?;
            self.file.seek(SeekFrom::Start(kept))?;
        }
        Ok(())
    }
}

impl Opened for OpenFile {
    /// The file's length.
    type Written = u64;

    fn write(&mut self, unwritten: &mut &[u8], cx: &Context<'_>) -> io::Result<()> {
        self.trim()?;
        write(&self.file, self.pipe.as_ref(), unwritten, cx)
    }

    fn written(&mut self, cx: &Context<'_>) -> io::Result<u64> {
        if self.kept == Some(0) && cx.ending() != Some(Ending::Finished)
            || !self.file.metadata()?.is_file()
        {
            return Ok(0);
        }
        self.trim()?;
        self.file.stream_position()
    }

    fn close(&mut self, cx: &Context<'_>) -> io::Result<()> {
        if cx.ending() == Some(Ending::Finished) { self.trim() } else { Ok(()) }
    }
}
