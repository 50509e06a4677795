//! The standard streams and files, as destinations for lines.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use dataflow_core::{Context, Ending, Error, ErrorKind};
use serde::{Deserialize, Serialize};

use super::line_sink::{Destination, Opened};
use super::lines::KnownBytes;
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

/// How far a file has been written.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Written {
    /// With the checksum of its first and last bytes.
    Marked { length: u64, mark: u32 },
    /// In format 1, and for a file that the job has not touched or that has no contents.
    Length(u64),
}

pub struct OutputFile {
    path: PathBuf,
    /// What an earlier run has written.
    kept: KnownBytes,
    /// To sync it by, while the job goes on writing.
    opened: Option<File>,
}

impl OutputFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), kept: KnownBytes::default(), opened: None }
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
        Ok(OpenFile { pipe: Pipe::of(&file), file, known: self.kept.clone(), is_trimmed: false })
    }

    fn sync(&mut self, _: &Written) -> io::Result<()> {
        let Some(file) = &self.opened else { return Ok(()) };
        file.sync_data()?;
        std::path::absolute(&self.path)?.parent().map_or(Ok(()), sync_folder)
    }

    fn recover(&mut self, written: Written, _: &Context<'_>) -> dataflow_core::Result<()> {
        let (length, mark) = match written {
            Written::Length(0) => return Ok(()),
            Written::Length(length) => (length, None),
            Written::Marked { length, mark } => (length, Some(mark)),
        };
        let path = self.path.display();
        let cause = match self.path.metadata().map(|file| file.len()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                format!("is gone, after {length} bytes had been written")
            }
            Ok(found) if found < length => {
                format!("has {found} bytes, but {length} had been written")
            }
            _ => {
                self.kept =
                    File::open(&self.path).and_then(|file| KnownBytes::of(&file, length)).map_err(
                        |error| Error::io(format_args!("cannot read the output {path}"), error),
                    )?;
                if mark.is_none_or(|mark| mark == self.kept.checksum()) {
                    return Ok(());
                }
                format!(
                    "has been replaced: its first {length} bytes are not those that were written"
                )
            }
        };
        Err(Error::new(ErrorKind::Checkpoint, format_args!("the output {path} {cause}")).into())
    }
}

/// Keeps its old contents until there is a line to write or the job has finished, so that a job
/// which fails or is cancelled before its first result destroys nothing.
pub struct OpenFile {
    file: File,
    pipe: Option<Pipe>,
    /// What this run and the earlier ones have written.
    known: KnownBytes,
    /// Whether the old bytes after those have been cut off.
    is_trimmed: bool,
}

impl OpenFile {
    fn trim(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_trimmed, true)
            && self.file.metadata().map(|old| old.is_file() && old.len() > 0)?
        {
            self.file.set_len(self.known.position)?;
            self.file.seek(SeekFrom::Start(self.known.position))?;
        }
        Ok(())
    }
}

impl Opened for OpenFile {
    type Written = Written;

    fn write(&mut self, unwritten: &mut &[u8], cx: &Context<'_>) -> io::Result<()> {
        self.trim()?;
        self.known.note(unwritten);
        write(&self.file, self.pipe.as_ref(), unwritten, cx)
    }

    fn written(&mut self, cx: &Context<'_>) -> io::Result<Written> {
        if self.known.position == 0 && cx.ending() != Some(Ending::Finished)
            || !self.file.metadata()?.is_file()
        {
            return Ok(Written::Length(0));
        }
        self.trim()?;
        Ok(Written::Marked { length: self.known.position, mark: self.known.checksum() })
    }

    fn close(&mut self, cx: &Context<'_>) -> io::Result<()> {
        if cx.ending() == Some(Ending::Finished) { self.trim() } else { Ok(()) }
    }
}
