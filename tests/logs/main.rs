//! Files as they are in service: watched, rotated, compressed, and changed between runs.

#[cfg(feature = "checkpoint")]
mod resuming;
#[path = "../io/support.rs"]
#[allow(dead_code, reason = "it needs no sockets")]
mod support;

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

/// A folder for one job's inputs, outputs and checkpoints.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = File::options().create(true).append(true).open(self.path(name));
        file.unwrap().write_all(bytes.as_ref()).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}
