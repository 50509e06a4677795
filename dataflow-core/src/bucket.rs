//! The contract of an object store that holds a job's input or output files.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::GiveUp;

/// A bucket. Every call may block, and several threads call at once.
pub trait Remote: Send + Sync {
    /// The keys that a key or a glob names, in their order.
    fn glob(&self, pattern: &str) -> io::Result<Vec<String>>;

    /// The key and the size of each object in a folder, at any depth.
    fn sizes(&self, folder: &str) -> io::Result<Vec<(String, u64)>>;

    /// The present version of an object.
    fn open(&self, key: &str) -> io::Result<Arc<dyn Ranges>>;

    /// A whole object.
    fn get(&self, key: &str) -> io::Result<Vec<u8>>;

    /// Writes an object, which appears whole or not at all.
    fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()>;

    /// Copies an object within the server.
    fn copy(&self, from: &str, to: &str) -> io::Result<()>;

    /// Removes an object, if it is there.
    fn remove(&self, key: &str) -> io::Result<()>;
}

/// A file or an object that is read in ranges.
pub trait Ranges: Send + Sync {
    /// Its length in bytes.
    fn size(&self) -> u64;

    /// What changes with an object's contents. If it is replaced, reads fail, and never mix the two.
    fn version(&self) -> Option<&str> {
        None
    }

    /// The bytes of a range within it.
    fn range(&self, range: Range<u64>) -> io::Result<Vec<u8>>;
}

/// The bucket of an `s3://` URL, and the rest of that URL. It connects to nothing yet.
pub type OpenRemote = fn(url: &str, give_up: GiveUp) -> io::Result<(Arc<dyn Remote>, &str)>;
