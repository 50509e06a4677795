//! The contract of a place that keeps checkpoints.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Named byte strings that never change: the files of a folder, or the objects under a prefix.
///
/// Every call may block, and several threads call at once. Names hold only lower-case letters,
/// digits and `-`. An object has at most a few tens of megabytes.
pub trait Objects: Send + Sync {
    /// The names of all objects. It has every one whose `create` has returned.
    fn list(&self) -> io::Result<Vec<String>>;

    /// An object, or a range of its bytes. One that is missing is [`io::ErrorKind::NotFound`].
    fn read(&self, name: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>>;

    /// Adds an object durably. It appears whole or not at all. If the name is taken, nothing
    /// changes, and the error is [`io::ErrorKind::AlreadyExists`].
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()>;

    /// Removes an object, if it is there.
    fn remove(&self, name: &str) -> io::Result<()>;
}

/// Says whether a call that has been waiting for so long is to fail, since its job is ending.
pub type GiveUp = Arc<dyn Fn(Duration) -> bool + Send + Sync>;

/// Opens the objects under a URL. It connects to nothing yet.
pub type OpenUrl = fn(url: &str, give_up: GiveUp) -> io::Result<Arc<dyn Objects>>;
