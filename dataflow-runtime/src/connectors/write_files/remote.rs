//! Parts in a bucket. An object cannot grow, so a staged file is a folder of *segments*: one object
//! for each `append`, named by its offset.

use std::io;
use std::sync::Arc;

use dataflow_core::Remote;

use super::folder::Store;

pub(super) struct Prefix {
    remote: Arc<dyn Remote>,
    /// Empty, or ends in a slash.
    prefix: String,
}

impl Prefix {
    pub fn new(remote: Arc<dyn Remote>, folder: &str) -> Self {
        Self {
            remote,
            prefix: if folder.is_empty() { String::new() } else { format!("{folder}/") },
        }
    }

    fn staged(&self, name: &str) -> String {
        format!("{}.staged/{name}", self.prefix)
    }

    /// The keys sort by offset.
    fn segment(&self, name: &str, offset: u64) -> String {
        format!("{}/{offset:012}", self.staged(name))
    }

    fn segments(&self, name: &str) -> io::Result<Vec<(String, u64)>> {
        let mut segments = self.remote.sizes(&self.staged(name))?;
        segments.sort();
        Ok(segments)
    }

    /// The first segment goes first, so a file that is half removed counts as gone.
    fn remove_all(&self, segments: &[(String, u64)]) -> io::Result<()> {
        segments.iter().try_for_each(|(key, _)| self.remote.remove(key))
    }
}

impl Store for Prefix {
    fn open(&self) -> io::Result<()> {
        self.segments("none").map(drop)
    }

    fn append(&self, name: &str, offset: u64, bytes: Vec<u8>) -> io::Result<()> {
        self.remote.put(&self.segment(name, offset), bytes)
    }

    fn sync(&self, _: &[&str]) -> io::Result<()> {
        Ok(())
    }

    fn has(&self, name: &str) -> io::Result<bool> {
        Ok(self.segments(name)?.first().is_some_and(|(key, _)| *key == self.segment(name, 0)))
    }

    fn is_published(&self, target: &str) -> io::Result<bool> {
        match self.remote.open(&format!("{}{target}", self.prefix)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    fn read(&self, name: &str, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length as usize);
        while (bytes.len() as u64) < length {
            let key = self.segment(name, bytes.len() as u64);
            match self.remote.get(&key) {
                Ok(segment) if !segment.is_empty() => bytes.extend(segment),
                Ok(_) => return Err(io::Error::other(format!("{key} is empty"))),
                Err(error) => return Err(io::Error::new(error.kind(), format!("{key}: {error}"))),
            }
        }
        Ok(bytes)
    }

    fn publish(&self, name: &str, length: Option<u64>, target: &str) -> io::Result<()> {
        let (segments, target) = (self.segments(name)?, format!("{}{target}", self.prefix));
        match length.filter(|&length| segments.first().is_none_or(|first| first.1 != length)) {
            Some(length) => self.remote.put(&target, self.read(name, length)?)?,
            None => self.remote.copy(&self.segment(name, 0), &target)?,
        }
        self.remove_all(&segments)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.remove_all(&self.segments(name)?)
    }

    fn discard(&self, owner: &str) -> io::Result<()> {
        let (mut segments, own) = (self.segments("")?, self.staged(owner));
        segments.retain(|(key, _)| key.starts_with(&own));
        self.remove_all(&segments)
    }
}
