//! A file that stays open only while there are descriptors to spare.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Tells a file from others, whatever its name.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileId {
    device: u64,
    inode: u64,
    /// In nanoseconds, if the system tells. A new file often gets the inode of a deleted one.
    pub created: Option<u64>,
}

/// What shows that a file has changed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stat {
    pub id: FileId,
    pub length: u64,
    pub modified: Option<SystemTime>,
}

impl Stat {
    pub fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        let (device, inode) = {
            use std::os::unix::fs::MetadataExt;
            (file.dev(), file.ino())
        };
        #[cfg(not(unix))]
        let (device, inode) = (0, 0);
        let age = file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let id = FileId { device, inode, created: age.map(|age| age.as_nanos() as u64) };
        Self { id, length: file.len(), modified: file.modified().ok() }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

/// Limits how many files stay open between reads.
#[derive(Clone)]
pub(crate) struct Descriptors {
    open: Arc<AtomicUsize>,
    limit: usize,
}

impl Descriptors {
    /// For the files of one pattern.
    pub fn of_pattern() -> Self {
        Self { open: Arc::default(), limit: 128 }
    }

    /// For all sources that name one file, of which a `union(for …)` may make thousands.
    pub fn of_process() -> Self {
        static ALL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
        Self { open: Arc::clone(&ALL), limit: 384 }
    }

    pub fn are_used_up(&self) -> bool {
        self.open.load(Ordering::Relaxed) >= self.limit
    }

    fn keep(&self, file: File) -> Option<Arc<Kept>> {
        (!self.are_used_up()).then(|| {
            self.open.fetch_add(1, Ordering::Relaxed);
            Arc::new(Kept(file, Arc::clone(&self.open)))
        })
    }
}

struct Kept(File, Arc<AtomicUsize>);

impl Drop for Kept {
    fn drop(&mut self) {
        self.1.fetch_sub(1, Ordering::Relaxed);
    }
}

#[derive(Clone)]
pub(crate) struct Handle {
    path: Arc<Path>,
    pub id: FileId,
    /// Without it, the file is opened for each use.
    kept: Option<Arc<Kept>>,
}

impl Handle {
    pub fn open(path: &Path, descriptors: &Descriptors) -> io::Result<(Self, Stat)> {
        let file = File::open(path)?;
        let stat = Stat::of(&file.metadata()?);
        Ok((Self { path: path.into(), id: stat.id, kept: descriptors.keep(file) }, stat))
    }

    /// Whether it outlasts a rename or a deletion.
    pub fn is_kept_open(&self) -> bool {
        self.kept.is_some()
    }

    /// It fails with `NotFound` if the path no longer leads to this file.
    pub fn with<R>(&self, call: impl FnOnce(&File) -> io::Result<R>) -> io::Result<R> {
        if let Some(kept) = &self.kept {
            return call(&kept.0);
        }
        let file = File::open(&self.path)?;
        if Stat::of(&file.metadata()?).id != self.id {
            let cause = "it was replaced while it was being read";
            return Err(io::Error::new(io::ErrorKind::NotFound, cause));
        }
        call(&file)
    }

    pub fn length(&self) -> io::Result<u64> {
        self.with(|file| Ok(file.metadata()?.len()))
    }

    pub fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(|file| read_at(file, position, buffer))
    }
}

/// Fills `buffer`, unless the file ends first. Several threads may read one file at once.
pub(super) fn read_at(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let mut count = 0;
    while count < buffer.len() {
        let (rest, offset) = (&mut buffer[count..], position + count as u64);
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, rest, offset);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, rest, offset);
        match read {
            Ok(0) => break,
            Ok(more) => count += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(count)
}
