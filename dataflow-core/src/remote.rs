//! The contract of a server whose objects `files` reads.

use std::io::{self, Read, Seek};
use std::sync::Arc;

use crate::GiveUp;

/// The objects that one pattern names. Every call may block, and several threads call at once.
pub trait RemoteFiles: Send + Sync {
    /// Their URLs, in order.
    fn list(&self) -> io::Result<Vec<String>>;

    /// One that a listing has had, though perhaps in another process.
    fn open(&self, url: &str) -> io::Result<RemoteFile>;
}

/// One version of an object.
pub struct RemoteFile {
    /// Its length in bytes.
    pub size: u64,
    /// What changes with its contents.
    pub version: String,
    /// Its contents.
    pub bytes: Box<dyn RemoteBytes>,
}

/// The contents of a [`RemoteFile`].
pub trait RemoteBytes: Read + Seek + Send {}

impl<T: Read + Seek + Send> RemoteBytes for T {}

/// Opens the objects that a URL with a pattern names. It connects to nothing yet.
pub type OpenPattern = fn(url: &str, give_up: GiveUp) -> io::Result<Arc<dyn RemoteFiles>>;
