//! The objects that `files("s3://…")` reads.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use dataflow_core::{GiveUp, RemoteFile, RemoteFiles};

use crate::{Bucket, Download, Object};

/// Opens the objects that `s3://bucket/pattern` names. It connects to nothing yet.
pub fn files(url: &str, give_up: GiveUp) -> io::Result<Arc<dyn RemoteFiles>> {
    let (bucket, pattern) = Bucket::open(url, give_up)?;
    Ok(Arc::new(Files { bucket, pattern: pattern.to_owned(), listed: Mutex::default() }))
}

struct Files {
    bucket: Bucket,
    pattern: String,
    /// The last listing, by URL.
    listed: Mutex<HashMap<String, Object>>,
}

impl RemoteFiles for Files {
    fn list(&self) -> io::Result<Vec<String>> {
        let objects = self.bucket.matching(&self.pattern)?;
        let urls = Vec::from_iter(objects.iter().map(|object| self.bucket.url(&object.key)));
        *self.listed.lock().unwrap_or_else(PoisonError::into_inner) =
            urls.iter().cloned().zip(objects).collect();
        Ok(urls)
    }

    fn open(&self, url: &str) -> io::Result<RemoteFile> {
        let listed =
            || self.listed.lock().unwrap_or_else(PoisonError::into_inner).get(url).cloned();
        if listed().is_none() {
            self.list()?;
        }
        let object =
            listed().ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is gone"))?;
        let (size, version) = (object.size, object.version.clone().unwrap_or_default());
        Ok(RemoteFile {
            size,
            version,
            bytes: Box::new(Download::new(self.bucket.clone(), object)),
        })
    }
}
