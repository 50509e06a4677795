//! A bucket as the home of a job's input or output files.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::{GiveUp, Ranges, Remote};

use crate::{Bucket, Object};

/// The bucket of `s3://bucket/rest`, and that rest. It connects to nothing yet.
pub fn open_remote(url: &str, give_up: GiveUp) -> io::Result<(Arc<dyn Remote>, &str)> {
    let (bucket, rest) = Bucket::open(url, give_up)?;
    Ok((Arc::new(bucket), rest))
}

impl Remote for Bucket {
    fn glob(&self, pattern: &str) -> io::Result<Vec<String>> {
        Ok(self.matching(pattern)?.into_iter().map(|object| object.key).collect())
    }

    fn sizes(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        Ok(self.list_all(folder)?.into_iter().map(|object| (object.key, object.size)).collect())
    }

    fn open(&self, key: &str) -> io::Result<Arc<dyn Ranges>> {
        Ok(Arc::new(Version { bucket: self.clone(), object: self.find(key)? }))
    }

    fn get(&self, key: &str) -> io::Result<Vec<u8>> {
        self.read(key, None)
    }

    fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()> {
        Bucket::put(self, key, bytes)
    }

    fn copy(&self, from: &str, to: &str) -> io::Result<()> {
        Bucket::copy(self, from, to)
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        Bucket::remove(self, key)
    }
}

/// One version of an object.
struct Version {
    bucket: Bucket,
    object: Object,
}

impl Ranges for Version {
    fn size(&self) -> u64 {
        self.object.size
    }

    fn version(&self) -> Option<&str> {
        self.object.version.as_deref()
    }

    fn range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        self.bucket.read_version(&self.object.key, self.version(), Some(range))
    }
}
