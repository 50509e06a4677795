//! `#![checkpoint]`: crashes, stops, and checkpoints that must be refused.

#![cfg(feature = "checkpoint")]

#[cfg(feature = "parallel")]
#[path = "../support/cluster.rs"]
#[allow(dead_code, reason = "it only borrows ports")]
mod cluster;
mod crashes;
#[cfg(feature = "csv")]
mod csv_crashes;
#[path = "../support/effort.rs"]
mod effort;

mod every_step;
mod many_keys;
mod refusals;
mod resuming;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use effort::effort;

/// A folder for one job's inputs, outputs and checkpoints.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

/// The checkpoints in a folder, oldest first.
fn checkpoints(folder: &Path) -> Vec<PathBuf> {
    let number = |path: &PathBuf| {
        path.file_name()?.to_str()?.strip_prefix("checkpoint-")?.parse::<u64>().ok()
    };
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files.filter(|path| number(path).is_some()).collect();
    files.sort_by_key(number);
    files
}

/// Stops a job once it has seen so many records.
struct Fuse {
    left: AtomicUsize,
    blown: tokio::sync::Notify,
}

impl Fuse {
    fn after(records: usize) -> Self {
        Self { left: records.into(), blown: tokio::sync::Notify::new() }
    }

    fn burn(&self) {
        if self.left.fetch_sub(1, SeqCst) == 1 {
            self.blown.notify_one();
        }
    }
}
