//! The bytes of one file, pipe or terminal, read once. And `stdin`.

use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::task::{Context, Poll};

use dataflow_core::Error;

use super::disk::{Contents, Descriptors, Handle, KnownBytes};
use super::lines::{ByteSource, Mark, Read};
use super::text::{LineSource, Transport};
use crate::sys::is_same_file;

/// The lines of standard input.
pub fn stdin() -> LineSource<Stdin> {
    LineSource::new(Stdin)
}

pub struct Stdin;

const STDIN: &str = "/dev/stdin";

impl Transport for Stdin {
    fn name(&self) -> String {
        "standard input".into()
    }

    fn open(&mut self, _: &str) -> Box<dyn ByteSource> {
        let size = Path::new(STDIN).metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        Box::new(Stream { name: self.name(), path: None, opened: None, read: 0, size })
    }

    fn reads(&self, path: &Path) -> bool {
        is_same_file(path, Path::new(STDIN))
    }
}

/// Whether a path leads to something that can be read only once, such as a pipe.
pub(super) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_file())
}

pub(super) fn bytes_of(path: &Path, descriptors: &Descriptors) -> Box<dyn ByteSource> {
    let (name, path, descriptors) =
        (path.display().to_string(), path.to_owned(), descriptors.clone());
    match is_stream(&path) {
        true => Box::new(Stream { name, path: Some(path), opened: None, read: 0, size: None }),
        false => {
            Box::new(Regular { path, descriptors, start: 0, contents: None, size: 0, stored: None })
        }
    }
}

struct Regular {
    path: PathBuf,
    descriptors: Descriptors,
    start: u64,
    contents: Option<Contents>,
    size: u64,
    stored: Option<(u64, u32)>,
}

impl Regular {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(contents) = &mut self.contents {
            return contents.read(buffer);
        }
        let (handle, stat) = Handle::open(&self.path, &self.descriptors)?;
        let mut contents = Contents::open(handle)?;
        if contents.compression.is_some() {
            let stored = contents.handle.with(|file| KnownBytes::of(file, stat.length))?;
            self.stored = Some((stat.length, stored.checksum()));
        }
        contents.skip_to(self.start)?;
        self.size = stat.length;
        self.contents.insert(contents).read(buffer)
    }
}

impl ByteSource for Regular {
    fn poll_read(&mut self, _: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        let read = self.read(buffer).map(Read::from_count);
        Poll::Ready(
            read.map_err(|error| {
                Error::io(format_args!("cannot read {}", self.path.display()), error)
            }),
        )
    }

    fn start_at(&mut self, offset: u64) {
        self.start = offset;
    }

    fn mark(&self) -> Option<Mark> {
        Some(Mark { stored: self.stored, ..Mark::of(&self.contents.as_ref()?.known) })
    }

    fn progress(&self) -> Option<(u64, u64)> {
        let read = self.contents.as_ref()?.progress();
        Some((read, self.size.max(read)))
    }
}

struct Stream {
    name: String,
    /// `None` for standard input.
    path: Option<PathBuf>,
    opened: Option<os::Opened>,
    read: u64,
    size: Option<u64>,
}

impl ByteSource for Stream {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        let cannot_read = |error| Error::io(format_args!("cannot read {}", self.name), error);
        let opened = match &mut self.opened {
            Some(opened) => opened,
            None => self.opened.insert(os::Opened::new(self.path.as_deref()).map_err(cannot_read)?),
        };
        opened.poll_read(cx, buffer).map_err(cannot_read).map_ok(|count| {
            self.read += count as u64;
            Read::from_count(count)
        })
    }

    fn progress(&self) -> Option<(u64, u64)> {
        Some((self.read, self.size?.max(self.read)))
    }
}

#[cfg(unix)]
mod os {
    use std::fs::{File, OpenOptions};
    use std::io::{self, Read};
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
        pub fn new(path: Option<&Path>) -> io::Result<Self> {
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
        pub fn new(path: Option<&Path>) -> io::Result<Self> {
            Ok(match path {
                Some(path) => Self::from_reader(std::fs::File::open(path)?),
                None => Self::from_reader(io::stdin()),
            })
        }
    }
}
