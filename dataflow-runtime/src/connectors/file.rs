//! `file(path)` and `stdin`: lines from a file, a pipe or a terminal.

use std::io;
use std::path::{Path, PathBuf};
use std::task::{Context, Poll};

use dataflow_core::Error;

use super::follow::Follower;
use super::lines::{ByteSource, LineSource, Origin, Read};
use crate::sys::is_same_file;

/// The lines of a file.
pub fn file(path: &(impl AsRef<Path> + ?Sized)) -> LineSource<OneFile> {
    LineSource::new(OneFile { path: Some(path.as_ref().to_owned()), follow: false })
}

/// The lines of standard input.
pub fn stdin() -> LineSource<OneFile> {
    LineSource::new(OneFile { path: None, follow: false })
}

impl LineSource<OneFile> {
    /// Whether to go on through growth, truncation and rotation.
    pub fn follow(mut self, follow: bool) -> Self {
        self.origin.follow = follow;
        self
    }
}

pub struct OneFile {
    /// `None` for standard input.
    path: Option<PathBuf>,
    follow: bool,
}

fn name_of(path: Option<&Path>) -> String {
    path.map_or("standard input".into(), |path| path.display().to_string())
}

impl Origin for OneFile {
    fn name(&self) -> String {
        name_of(self.path.as_deref())
    }

    fn open(&mut self, _: &str) -> Box<dyn ByteSource> {
        Box::new(File { path: self.path.clone(), follow: self.follow, start: 0, opened: None })
    }

    fn reads(&self, path: &Path) -> bool {
        is_same_file(path, self.path.as_deref().unwrap_or(Path::new(STDIN)))
    }

    fn check_replay(&self) -> Result<(), String> {
        match self.path.as_ref().is_some_and(|path| path.exists() && !path.is_file()) {
            true => Err(format!(
                "{} is not a regular file, so it cannot be read again. Say `replay = false`",
                self.name()
            )),
            false => Ok(()),
        }
    }
}

const STDIN: &str = "/dev/stdin";

struct File {
    path: Option<PathBuf>,
    follow: bool,
    start: u64,
    opened: Option<Opened>,
}

enum Opened {
    Once(os::Opened),
    Followed(Follower),
}

impl File {
    fn open(&self) -> io::Result<Opened> {
        match self.path.as_deref() {
            // A pipe has no length to watch, and ends when its writer says so.
            Some(path) if self.follow && path.is_file() => {
                Follower::new(path, self.start).map(Opened::Followed)
            }
            path => os::Opened::new(path, self.start).map(Opened::Once),
        }
    }

    fn poll_opened(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<Read>> {
        let opened = match &mut self.opened {
            Some(opened) => opened,
            None => self.opened.insert(self.open()?),
        };
        match opened {
            Opened::Once(file) => file.poll_read(cx, buffer).map_ok(Read::from_count),
            Opened::Followed(follower) => follower.poll_read(cx, buffer),
        }
    }
}

impl ByteSource for File {
    fn path(&self) -> Option<&Path> {
        Some(self.path.as_deref().unwrap_or(Path::new(STDIN)))
    }

    fn start_at(&mut self, offset: u64) {
        self.start = offset;
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        let read = self.poll_opened(cx, buffer);
        read.map_err(|error| {
            Error::io(format_args!("cannot read {}", name_of(self.path.as_deref())), error)
        })
    }
}

#[cfg(unix)]
mod os {
    use std::fs::{File, OpenOptions};
    use std::io::{self, Read, Seek, SeekFrom};
    use std::os::fd::AsFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;
    use std::task::{Context, Poll, ready};

    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    pub struct Opened {
        file: File,
        /// Waits for a pipe or a terminal. A regular file is always ready.
        readiness: Option<AsyncFd<File>>,
    }

    impl Opened {
        pub fn new(path: Option<&Path>, start: u64) -> io::Result<Self> {
            let file = match path {
                // Opening a named pipe would otherwise block until it has a writer.
                Some(path) => {
                    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?
                }
                None => io::stdin().as_fd().try_clone_to_owned()?.into(),
            };
            let mut opened = Self { file, readiness: None };
            if !opened.file.metadata()?.is_file() {
                opened.watch()?;
            } else if start > 0 {
                opened.file.seek(SeekFrom::Start(start))?;
            }
            Ok(opened)
        }

        /// Standard input must stay blocking, because other processes share that flag. So each
        /// read waits for a registration of its own, which reports data that is there already.
        #[allow(deprecated, reason = "sound for a `File`, which owns its descriptor")]
        fn watch(&mut self) -> io::Result<()> {
            self.readiness = None;
            // What cannot be watched, such as `/dev/null`, never blocks.
            self.readiness =
                AsyncFd::with_interest(self.file.try_clone()?, Interest::READABLE).ok();
            Ok(())
        }

        pub fn poll_read(
            &mut self,
            cx: &mut Context<'_>,
            buffer: &mut [u8],
        ) -> Poll<io::Result<usize>> {
            loop {
                if let Some(readiness) = &self.readiness {
                    drop(ready!(readiness.poll_read_ready(cx))?);
                }
                let read = self.file.read(buffer);
                if self.readiness.is_some() {
                    self.watch()?;
                }
                match read {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error)
                        if error.kind() == io::ErrorKind::WouldBlock
                            && self.readiness.is_some() => {}
                    read => return Poll::Ready(read),
                }
            }
        }
    }
}

#[cfg(not(unix))]
mod os {
    use std::io;
    use std::path::Path;

    pub use crate::connectors::reader::Blocking as Opened;

    impl Opened {
        pub fn new(path: Option<&Path>, start: u64) -> io::Result<Self> {
            Ok(match path {
                Some(path) => {
                    let mut file = std::fs::File::open(path)?;
                    io::Seek::seek(&mut file, io::SeekFrom::Start(start))?;
                    Self::from_reader(file)
                }
                None => Self::from_reader(io::stdin()),
            })
        }
    }
}
