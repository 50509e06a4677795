//! A folder as a place for checkpoints.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use dataflow_core::Objects;

use super::store::MANIFEST;
use super::trace_saving;
use crate::sys::sync_folder;

pub(super) struct Folder {
    path: PathBuf,
    /// Locked for as long as the folder is written. The system frees it however the process ends.
    lock: Option<File>,
}

/// Closing is not enough: a child that another thread is just starting has a copy of the descriptor.
impl Drop for Folder {
    fn drop(&mut self) {
        let _freed_on_closing = self.lock.as_ref().map(File::unlock);
    }
}

impl Folder {
    pub fn for_reading(path: &Path) -> Self {
        Self { path: path.to_owned(), lock: None }
    }

    pub fn for_writing(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let path = path.canonicalize()?;
        path.parent().map_or(Ok(()), sync_folder)?;
        let lock = File::create(path.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another job is using that folder"),
            TryLockError::Error(error) => error,
        })?;
        Ok(Self { path, lock: Some(lock) })
    }
}

impl Objects for Folder {
    fn list(&self) -> io::Result<Vec<String>> {
        let names = fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name()));
        names.filter_map(|name| name.map(|name| name.into_string().ok()).transpose()).collect()
    }

    fn read(&self, name: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        let Some(range) = range else { return fs::read(self.path.join(name)) };
        let mut file = File::open(self.path.join(name))?;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }

    /// The lock keeps other jobs from taking the name.
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let is_manifest = name.starts_with(MANIFEST);
        let trace = if is_manifest { trace_saving } else { |_| {} };
        // Workers write at the same time, and one manifest is written at a time.
        let partial =
            self.path.join(if is_manifest { "partial".into() } else { format!("{name}-partial") });
        let write = || {
            let (mut file, (first, second)) =
                (File::create(&partial)?, bytes.split_at(bytes.len() / 2));
            file.write_all(first)?;
            trace("manifest half written");
            file.write_all(second)?;
            file.sync_all()
        };
        write().inspect_err(|_| drop(fs::remove_file(&partial)))?;
        trace("manifest written");
        fs::rename(&partial, self.path.join(name))?;
        trace("manifest in place");
        sync_folder(&self.path)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}
