//! The requests to one bucket.

use std::io::{self, ErrorKind};
use std::ops::Range;

use dataflow_core::GiveUp;
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutPayload};

use crate::client::Client;

/// A bucket. Its clones share their connections. Errors give the cause, and not the object's name.
#[derive(Clone)]
pub struct Bucket {
    name: String,
    client: Client,
}

/// An object, as a listing has found it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// Its name within the bucket.
    pub key: String,
    /// Its length in bytes.
    pub size: u64,
    /// Its ETag, which changes with its contents.
    pub version: Option<String>,
}

impl From<ObjectMeta> for Object {
    fn from(meta: ObjectMeta) -> Self {
        Self { key: meta.location.into(), size: meta.size, version: meta.e_tag }
    }
}

impl Bucket {
    /// The bucket of `s3://bucket/rest`, and that rest. It connects to nothing yet.
    pub fn open(url: &str, give_up: GiveUp) -> io::Result<(Self, &str)> {
        let address = url.strip_prefix("s3://").unwrap_or_default();
        let (name, rest) = address.split_once('/').unwrap_or((address, ""));
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if !name.starts_with(char::is_alphanumeric) || !name.bytes().all(is_allowed) {
            // The URL is not quoted, since it may hold a key.
            return Err(invalid(
                "expected s3://bucket/prefix. Keys and the endpoint go in the AWS_* variables",
            ));
        }
        Ok((Self { name: name.to_owned(), client: Client::new(name, give_up)? }, rest))
    }

    /// `s3://bucket/key`.
    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    /// The objects directly in a folder.
    pub fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let listing = self.call(folder, |store, path, _| async move {
            store.list_with_delimiter(Some(&path)).await
        })?;
        Ok(listing.objects.into_iter().map(Object::from).collect())
    }

    /// The objects in a folder, at any depth.
    pub fn list_all(&self, folder: &str) -> io::Result<Vec<Object>> {
        self.call(folder, |store, path, _| {
            store.list(Some(&path)).map_ok(Object::from).try_collect()
        })
    }

    /// The object with this key. One that is missing is [`ErrorKind::NotFound`].
    pub fn find(&self, key: &str) -> io::Result<Object> {
        self.call(key, |store, path, _| async move { store.head(&path).await.map(Object::from) })
    }

    /// An object, or a range of its bytes. One that is missing is [`ErrorKind::NotFound`].
    pub fn read(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        self.read_version(key, None, range)
    }

    pub(crate) fn read_version(
        &self,
        key: &str,
        version: Option<&str>,
        range: Option<Range<u64>>,
    ) -> io::Result<Vec<u8>> {
        // HTTP cannot ask for an empty range.
        if range.as_ref().is_some_and(Range::is_empty) {
            return Ok(Vec::new());
        }
        let options = GetOptions::new().with_range(range).with_if_match(version);
        let bytes = self.call(key, |store, path, _| {
            let options = options.clone();
            async move { store.get_opts(&path, options).await?.bytes().await }
        });
        bytes.map(Vec::from).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => io::Error::other("it was replaced while it was being read"),
            _ => error,
        })
    }

    /// Writes an object, in place of any with that key.
    pub fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()> {
        let payload = PutPayload::from(bytes);
        self.call(key, |store, path, _| {
            let payload = payload.clone();
            async move { store.put(&path, payload).await.map(drop) }
        })
    }

    /// Writes an object. If the key is taken, nothing changes: [`ErrorKind::AlreadyExists`].
    pub fn create(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let (payload, mut was_repeated) = (PutPayload::from(bytes.to_vec()), false);
        let outcome = self.call(key, |store, path, is_repeated| {
            was_repeated = is_repeated;
            let payload = payload.clone();
            async move { store.put_opts(&path, payload, PutMode::Create.into()).await.map(drop) }
        });
        match outcome {
            // An earlier attempt may have arrived, and only its answer been lost.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && was_repeated => {
                if self.read(key, None)? == bytes { Ok(()) } else { Err(error) }
            }
            outcome => outcome,
        }
    }

    /// Copies an object of up to 5 GB within the server.
    pub fn copy(&self, from: &str, to: &str) -> io::Result<()> {
        let from = path(from)?;
        self.call(to, |store, to, _| {
            let from = from.clone();
            async move { store.copy(&from, &to).await }
        })
    }

    /// Removes an object, if it is there.
    pub fn remove(&self, key: &str) -> io::Result<()> {
        match self.call(key, |store, path, _| async move { store.delete(&path).await }) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    fn call<T, F>(
        &self,
        key: &str,
        mut request: impl FnMut(object_store::aws::AmazonS3, Path, bool) -> F,
    ) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let path = path(key)?;
        self.client.call(&self.url(key), |store, again| request(store, path.clone(), again))
    }
}

pub(crate) fn path(key: &str) -> io::Result<Path> {
    Path::parse(key).map_err(invalid)
}

pub(crate) fn invalid(cause: impl Into<dataflow_core::BoxError>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, cause)
}
