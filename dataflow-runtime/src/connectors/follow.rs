//! `file(path, follow = true)`: a log, through growth, truncation and rotation.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read as _, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use same_file::Handle;
use tokio::time::Sleep;

use super::lines::{KnownBytes, Read};

/// How often a log that has no news is looked at.
const PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Follower {
    path: PathBuf,
    log: Log,
    /// The files that have since stood at the path, oldest first.
    successors: VecDeque<Handle>,
    /// Whether a successor had been written to before the last pause.
    is_superseded: bool,
    pause: Option<Pin<Box<Sleep>>>,
}

impl Follower {
    pub fn new(path: &Path, start: u64) -> io::Result<Self> {
        let file = Handle::from_path(path)?;
        let known = KnownBytes::of(file.as_file(), start)?;
        Ok(Self {
            path: std::path::absolute(path)?,
            log: Log { known, ..Log::new(file) },
            successors: VecDeque::new(),
            is_superseded: false,
            pause: None,
        })
    }

    pub fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<Read>> {
        loop {
            if let Some(pause) = &mut self.pause {
                ready!(pause.as_mut().poll(cx));
                self.pause = None;
            }
            self.watch_path()?;
            if let Some(read) = self.log.read(buffer)? {
                return Poll::Ready(Ok(read));
            }
            if let Some(next) = self.successors.pop_front_if(|_| self.is_superseded) {
                self.log = Log::new(next);
                self.is_superseded = false;
                return Poll::Ready(Ok(Read::Restart));
            }
            // A writer keeps to the renamed file until it is told to open the new one.
            for successor in &self.successors {
                self.is_superseded |= successor.as_file().metadata()?.len() > 0;
            }
            self.pause = Some(Box::pin(tokio::time::sleep(PAUSE)));
        }
    }

    /// Holds on to a new file at the path, which may be rotated away before its turn comes.
    fn watch_path(&mut self) -> io::Result<()> {
        if !self.path.is_file() {
            return Ok(());
        }
        match Handle::from_path(&self.path) {
            Ok(file) if file == self.log.file || self.successors.contains(&file) => {}
            Ok(file) => self.successors.push_back(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            // Rotation sets the owner of a new file after making it.
            Err(_) if self.path.metadata().map_or(true, |file| file.len() == 0) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// One file, and how far it has been read.
struct Log {
    file: Handle,
    known: KnownBytes,
    /// Whether it was truncated under a writer that kept its offset, which leaves zeros before
    /// the next line.
    in_hole: bool,
}

impl Log {
    fn new(file: Handle) -> Self {
        Self { file, known: KnownBytes::default(), in_hole: false }
    }

    /// `None` if there is nothing new.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<Read>> {
        loop {
            let count = read_at(self.file.as_file(), self.known.position, buffer)?;
            // Checked after the read, so that bytes from the middle of new contents never pass.
            if KnownBytes::of(self.file.as_file(), self.known.position)? != self.known {
                (self.known, self.in_hole) = (KnownBytes::default(), true);
                return Ok(Some(Read::Restart));
            }
            if count == 0 {
                return Ok(None);
            }
            self.known.note(&buffer[..count]);
            // Text in UTF-16 may start with one zero.
            self.in_hole &= self.known.head.starts_with(&[0, 0]);
            let zeros =
                buffer[..count].iter().take_while(|&&byte| self.in_hole && byte == 0).count();
            if zeros < count {
                self.in_hole = false;
                buffer.copy_within(zeros..count, 0);
                return Ok(Some(Read::Bytes(count - zeros)));
            }
        }
    }
}

/// Fills `buffer`, unless the file ends first.
fn read_at(mut file: &File, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
    file.seek(SeekFrom::Start(position))?;
    let mut count = 0;
    while count < buffer.len() {
        match file.read(&mut buffer[count..]) {
            Ok(0) => break,
            Ok(more) => count += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(count)
}
