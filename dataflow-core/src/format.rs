//! The contract of a format of `write_files`.

use std::io;

use crate::Result;

/// Makes a file of what was staged for it.
pub type Convert = fn(staged: Vec<u8>) -> Result<Vec<u8>>;

/// How records become a file. Each writer has a value of its own.
///
/// Records are first *staged*, as bytes that may be cut off after any record. That lets a file stay
/// open across checkpoints.
pub trait FileFormat: Default + 'static {
    /// How the files' names end, after the dot.
    const EXTENSION: &'static str;

    /// `None` if the staged bytes are the file.
    const CONVERT: Option<Convert> = None;

    /// What must be staged before the last record that was encoded, and a number that grows when
    /// that changes. A file gets each version once.
    fn header(&self) -> (u64, &[u8]) {
        (0, &[])
    }
}

/// A [`FileFormat`] that takes records of type `T`.
pub trait Encode<T>: FileFormat {
    /// Appends a record to `staged`. After an error, what it has appended is dropped.
    fn encode(&mut self, record: &T, staged: &mut Vec<u8>) -> io::Result<()>;
}
