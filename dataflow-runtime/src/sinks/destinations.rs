//! The standard streams and files, as destinations for lines.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[cfg(unix)]
use super::pipe::Pipe;
use crate::engine::{Destination, Worker};

/// Elsewhere a write to a pipe cannot be given up.
#[cfg(not(unix))]
enum Pipe {}

#[cfg(not(unix))]
impl Pipe {
    fn of<O>(_: O) -> Option<Self> {
        None
    }

    fn write(&self, _: &mut &[u8], _: &Worker) -> io::Result<()> {
        match *self {}
    }
}

fn write(
    mut output: impl Write,
    pipe: Option<&Pipe>,
    unwritten: &mut &[u8],
    worker: &Worker,
) -> io::Result<()> {
    match pipe {
        Some(pipe) => output.flush().and_then(|()| pipe.write(unwritten, worker)),
        None => output.write_all(std::mem::take(unwritten)),
    }
}

pub(super) struct Standard {
    is_error: bool,
    pipe: Option<Pipe>,
}

impl Standard {
    pub const OUTPUT: Self = Self { is_error: false, pipe: None };
    pub const ERROR: Self = Self { is_error: true, pipe: None };
}

impl Destination for Standard {
    fn name(&self) -> String {
        if self.is_error { "standard error" } else { "standard output" }.into()
    }

    fn is_standard(&self) -> bool {
        true
    }

    fn open(&mut self, _: &Worker) -> io::Result<()> {
        self.pipe = if self.is_error { Pipe::of(io::stderr()) } else { Pipe::of(io::stdout()) };
        Ok(())
    }

    /// Holds the standard library's lock, so lines never mix with those of `println!`.
    fn write(&mut self, unwritten: &mut &[u8], worker: &Worker) -> io::Result<()> {
        match self.is_error {
            false => write(io::stdout().lock(), self.pipe.as_ref(), unwritten, worker),
            true => write(io::stderr().lock(), self.pipe.as_ref(), unwritten, worker),
        }
    }
}

/// Keeps its old contents until there is a line to write or the job has finished, so that a job
/// which fails or is cancelled before its first result destroys nothing.
pub(super) struct OutputFile {
    path: PathBuf,
    file: Option<File>,
    pipe: Option<Pipe>,
    /// How many of its old bytes to keep, until the rest have been cut off.
    kept: Option<u64>,
}

impl OutputFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), file: None, pipe: None, kept: Some(0) }
    }

    fn file(&self) -> &File {
        self.file.as_ref().expect("the engine opens every outlet before it writes")
    }

    fn trim(&mut self) -> io::Result<()> {
        if let Some(kept) = self.kept.take()
            && self.file().metadata().map(|old| old.is_file() && old.len() > 0)?
        {
            self.file().set_len(kept)?;
            self.file().seek(SeekFrom::Start(kept))?;
        }
        Ok(())
    }
}

impl Destination for OutputFile {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    #[cfg(feature = "checkpoint")]
    fn keep(&mut self, length: u64) {
        self.kept = Some(length);
    }

    #[cfg(feature = "checkpoint")]
    fn written(&mut self, is_finished: bool) -> io::Result<Option<(u64, File)>> {
        if self.kept == Some(0) && !is_finished || !self.file().metadata()?.is_file() {
            return Ok(None);
        }
        self.trim()?;
        Ok(Some((self.file().stream_position()?, self.file().try_clone()?)))
    }

    fn open(&mut self, worker: &Worker) -> io::Result<()> {
        let path = self.path.clone();
        let open = move || OpenOptions::new().write(true).create(true).truncate(false).open(path);
        // Opening a named pipe waits for its reader.
        let file = if self.path.metadata().is_ok_and(|old| !old.is_file()) {
            let opening = async { tokio::task::spawn_blocking(open).await? };
            worker.wait_for_sink(Duration::ZERO, opening).ok_or(io::ErrorKind::Interrupted)??
        } else {
            open()?
        };
        (self.pipe, self.file) = (Pipe::of(&file), Some(file));
        Ok(())
    }

    fn write(&mut self, unwritten: &mut &[u8], worker: &Worker) -> io::Result<()> {
        self.trim()?;
        write(self.file(), self.pipe.as_ref(), unwritten, worker)
    }

    fn close(&mut self, is_finished: bool, _: &Worker) -> io::Result<()> {
        if is_finished { self.trim() } else { Ok(()) }
    }
}
