//! A prefix as the place of a job's checkpoints.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::{GiveUp, Objects};

use crate::bucket::{Bucket, path};

/// Opens the objects directly under `s3://bucket/prefix`. It connects to nothing yet.
pub fn open(url: &str, give_up: GiveUp) -> io::Result<Arc<dyn Objects>> {
    let (bucket, folder) = Bucket::open(url, give_up)?;
    let folder = path(folder)?.to_string();
    let prefix = if folder.is_empty() { folder } else { folder + "/" };
    Ok(Arc::new(Place { bucket, prefix }))
}

struct Place {
    bucket: Bucket,
    /// Empty, or ends in a slash.
    prefix: String,
}

impl Place {
    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl Objects for Place {
    fn list(&self) -> io::Result<Vec<String>> {
        let objects = self.bucket.list(&self.prefix)?;
        Ok(objects
            .iter()
            .filter_map(|it| Some(it.key.strip_prefix(&self.prefix)?.into()))
            .collect())
    }

    fn read(&self, name: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        self.bucket.read(&self.key(name), range)
    }

    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.bucket.create(&self.key(name), bytes)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.bucket.remove(&self.key(name))
    }
}
