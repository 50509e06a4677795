//! The folder and the embedded store, fjall, for state that exceeds `memory`.
//!
//! Nothing in them outlasts the run. Tables are written as whole sorted files, so neither fjall's
//! journal nor its memtables are used. redb read no faster, and wrote such batches much slower.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use fjall::compaction::Leveled;
use fjall::config::{
    BlockSizePolicy, BloomConstructionPolicy, FilterPolicy, FilterPolicyEntry, PartitioningPolicy,
};
use fjall::{Database, KeyspaceCreateOptions};
use tempfile::TempDir;

use crate::state::{Disk, Keyspace, Put, Scan};
use crate::sys::lock;

const PREFIX: &str = "dataflow-state-";

/// It makes nothing until something is spilled.
pub(crate) struct Scratch {
    cache_bytes: u64,
    names: AtomicU64,
    database: Mutex<Option<Database>>,
    /// With its lock, which tells later jobs that it is in use.
    folder: Mutex<Option<(TempDir, File)>>,
}

impl Scratch {
    pub fn new(memory: usize) -> Self {
        let (names, database, folder) = Default::default();
        Self { cache_bytes: (memory as u64 / 4).max(1 << 20), names, database, folder }
    }

    fn new_name(&self) -> String {
        self.names.fetch_add(1, Ordering::Relaxed).to_string()
    }
}

fn new_folder() -> io::Result<(TempDir, File)> {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            let _is_in_use_or_not_ours = remove_if_abandoned(&entry.path());
        }
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix(PREFIX).tempdir()?;
    // It gets its name once it is locked.
    let lock = File::create(folder.path().join("new"))?;
    lock.lock()?;
    fs::rename(folder.path().join("new"), folder.path().join("lock"))?;
    Ok((folder, lock))
}

/// Removes what a job that was killed has left.
fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    let lock = folder.join("lock");
    if lock.symlink_metadata()?.is_file() && File::open(lock)?.try_lock().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

impl Disk for Scratch {
    fn keyspace(&self) -> io::Result<Box<dyn Keyspace>> {
        let mut database = lock(&self.database);
        let database = match &mut *database {
            Some(database) => database,
            none => {
                let builder = Database::builder(self.new_path()?).cache_size(self.cache_bytes);
                none.insert(
                    builder.worker_threads(1).max_cached_files(Some(128)).open().map_err(to_io)?,
                )
            }
        };
        Ok(Box::new(database.keyspace(&self.new_name(), options).map_err(to_io)?))
    }

    fn new_path(&self) -> io::Result<PathBuf> {
        let mut folder = lock(&self.folder);
        let (folder, _) = match &mut *folder {
            Some(folder) => folder,
            none => none.insert(new_folder()?),
        };
        Ok(folder.path().join(self.new_name()))
    }

    fn name(&self) -> String {
        std::env::temp_dir().display().to_string()
    }
}

/// Look-ups are at random and values are small, so blocks are small too. Indices and filters are
/// read in parts through the cache, which keeps them within the budget at any size.
fn options() -> KeyspaceCreateOptions {
    let filter = FilterPolicyEntry::Bloom(BloomConstructionPolicy::BitsPerKey(8.0));
    // A file's filter is built in memory, from eight bytes for each key.
    let compaction = Leveled::default().with_table_target_size(16 << 20);
    KeyspaceCreateOptions::default()
        .data_block_size_policy(BlockSizePolicy::all(2 << 10))
        .compaction_strategy(Arc::new(compaction))
        .filter_policy(FilterPolicy::all(filter))
        .filter_block_partitioning_policy(PartitioningPolicy::all(true))
        .index_block_partitioning_policy(PartitioningPolicy::all(true))
}

fn to_io(error: fjall::Error) -> io::Error {
    match error {
        fjall::Error::Io(error) | fjall::Error::Storage(fjall::LsmError::Io(error)) => error,
        other => io::Error::other(other),
    }
}

impl Keyspace for fjall::Keyspace {
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> io::Result<()> {
        value.extend_from_slice(self.get(key).map_err(to_io)?.as_deref().unwrap_or_default());
        Ok(())
    }

    fn write(&self, fill: &mut dyn FnMut(Put<'_>) -> io::Result<()>) -> io::Result<()> {
        let mut files = self.start_ingestion().map_err(to_io)?;
        fill(&mut |key, value| {
            if value.is_empty() { files.write_tombstone(key) } else { files.write(key, value) }
                .map_err(to_io)
        })?;
        files.finish().map_err(to_io)
    }

    fn scan(&self, first: &[u8]) -> Scan {
        let entries = self.range(first.to_vec()..).map(|entry| entry.into_inner().map_err(to_io));
        Box::new(entries.map(|entry| entry.map(|(key, value)| (key.to_vec(), value.to_vec()))))
    }
}
