//! The standard streams and files, as destinations for lines.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::engine::{Destination, Worker};

pub(super) enum Standard {
    Output,
    Error,
}

impl Destination for Standard {
    fn name(&self) -> String {
        match self {
            Self::Output => "standard output".into(),
            Self::Error => "standard error".into(),
        }
    }

    fn is_standard(&self) -> bool {
        true
    }

    /// Goes through the standard library's lock, so lines never mix with those of `println!`.
    fn write(&mut self, lines: &str, _: &Worker) -> io::Result<()> {
        match self {
            Self::Output => io::stdout().write_all(lines.as_bytes()),
            Self::Error => io::stderr().write_all(lines.as_bytes()),
        }
    }
}

/// Keeps its old contents until there is a line to write or the job has succeeded, so that a job
/// which cannot open its input destroys nothing.
pub(super) struct OutputFile {
    path: PathBuf,
    file: Option<File>,
    /// How many of its old bytes to keep, until the rest have been cut off.
    kept: Option<u64>,
}

impl OutputFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), file: None, kept: Some(0) }
    }

    fn trimmed(&mut self) -> io::Result<&File> {
        let mut file = self.file.as_ref().expect("the engine opens every outlet before it writes");
        if let Some(kept) = self.kept.take()
            && file.metadata().map(|old| old.is_file() && old.len() > 0)?
        {
            file.set_len(kept)?;
            file.seek(SeekFrom::Start(kept))?;
        }
        Ok(file)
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
    fn written(&mut self) -> io::Result<Option<(u64, File)>> {
        let mut file = self.trimmed()?;
        if !file.metadata()?.is_file() {
            return Ok(None);
        }
        Ok(Some((file.stream_position()?, file.try_clone()?)))
    }

    fn open(&mut self, _: &Worker) -> io::Result<()> {
        self.file =
            Some(OpenOptions::new().write(true).create(true).truncate(false).open(&self.path)?);
        Ok(())
    }

    fn write(&mut self, lines: &str, _: &Worker) -> io::Result<()> {
        self.trimmed()?.write_all(lines.as_bytes())
    }

    fn close(&mut self, _: &Worker) -> io::Result<()> {
        self.trimmed().map(drop)
    }
}
