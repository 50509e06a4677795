//! The folder of checkpoints. Each is one file, which appears whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dataflow_core::warn;

use super::Checkpoint;
use crate::sys::sync_folder;

const MAGIC: &[u8; 8] = b"dataflow";

const PREFIX: &str = "checkpoint-";

/// The points in saving a checkpoint at which tests crash a job.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SavingStep {
    OutputsSynced,
    HalfWritten,
    Written,
    Renamed,
    Pruning,
}

pub(crate) struct Store {
    folder: PathBuf,
    /// Locked for as long as the job runs. The system frees it however the process ends.
    lock: File,
    /// The number of the last checkpoint that is known to be whole.
    good: Option<u64>,
    next: u64,
    pub on_step: fn(SavingStep),
}

/// Closing is not enough: a child that another thread is just starting has a copy of the descriptor.
impl Drop for Store {
    fn drop(&mut self) {
        let _freed_on_closing = self.lock.unlock();
    }
}

impl Store {
    pub fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        folder.parent().map_or(Ok(()), sync_folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another job is using that folder"),
            TryLockError::Error(error) => error,
        })?;
        Ok(Self { folder, lock, good: None, next: 1, on_step: |_| {} })
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{PREFIX}{number}"))
    }

    /// Newest first.
    fn numbers(&self) -> io::Result<Vec<u64>> {
        let mut numbers: Vec<u64> = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name();
            numbers.extend(
                name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.parse::<u64>().ok()),
            );
        }
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        Ok(numbers)
    }

    /// The newest checkpoint that is whole. `None` if there are no checkpoints. If a sink `commits`,
    /// only the newest of all will do.
    pub fn load(&mut self, commits: bool) -> io::Result<Option<Checkpoint>> {
        let numbers = self.numbers()?;
        let Some(newest) = numbers.first() else { return Ok(None) };
        self.next = newest + 1;
        for &number in &numbers {
            let path = self.path(number);
            let Some((version, contents)) = unwrap(fs::read(&path)?) else {
                if commits {
                    return Err(io::Error::other(format!(
                        "{} is damaged, and the one before it would write again what a sink has \
                         committed since. To accept that, delete the file",
                        path.display()
                    )));
                }
                warn(format_args!(
                    "{} is damaged; trying the checkpoint before it",
                    path.display()
                ));
                continue;
            };
            self.good = Some(number);
            return Checkpoint::decode(version, &contents).map(Some).map_err(io::Error::other);
        }
        Err(io::Error::other("every checkpoint in it is damaged"))
    }

    /// Adds a checkpoint, then removes all others but the good one before it. Returns its size.
    pub fn save(&mut self, checkpoint: &Checkpoint) -> io::Result<u64> {
        (self.on_step)(SavingStep::OutputsSynced);
        let contents = &checkpoint.encode().map_err(io::Error::other)?;
        let partial = self.folder.join("partial");
        if let Err(error) = self.write(&partial, contents) {
            let _left_for_the_next_run = fs::remove_file(&partial);
            return Err(error);
        }
        (self.on_step)(SavingStep::Written);
        fs::rename(&partial, self.path(self.next))?;
        (self.on_step)(SavingStep::Renamed);
        sync_folder(&self.folder)?;
        let kept = [Some(self.next), self.good.replace(self.next)];
        self.next += 1;
        for old in self.numbers()?.into_iter().filter(|&number| !kept.contains(&Some(number))) {
            (self.on_step)(SavingStep::Pruning);
            fs::remove_file(self.path(old))?;
        }
        Ok(contents.len() as u64)
    }

    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let (mut file, mut checksum) = (File::create(path)?, crc32fast::Hasher::new());
        for piece in [MAGIC, &Checkpoint::FORMAT.to_le_bytes()[..], contents] {
            file.write_all(piece)?;
            checksum.update(piece);
        }
        (self.on_step)(SavingStep::HalfWritten);
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.sync_all()
    }
}

/// The version and contents of a file whose checksum holds.
fn unwrap(mut file: Vec<u8>) -> Option<(u32, Vec<u8>)> {
    let (checked, checksum) = file.split_last_chunk()?;
    let (version, contents) = checked.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (version, start, end) =
        (u32::from_le_bytes(*version), checked.len() - contents.len(), checked.len());
    (crc32fast::hash(checked) == u32::from_le_bytes(*checksum)).then_some(())?;
    file.truncate(end);
    file.drain(..start);
    Some((version, file))
}
