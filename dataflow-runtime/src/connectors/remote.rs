//! `files("s3://…")`: objects on a server, each a split. Every call to it is made on another thread.

use std::collections::HashSet;
use std::io::{self, BufReader, Read as _};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{self, Poll, ready};
use std::time::Duration;

use dataflow_core::{
    Context, Enumerator, Error, OpenRemote, Ranges, Remote, Result, Split, Splits, Status,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::disk::Compression;
use super::download::Download;
use super::lines::{Bookmark, ByteSource, Mark, Read};
use super::reader::Blocking;
use super::text::Position;
use crate::sys::lock;

/// How many objects are read at once. Each has a buffer of some megabytes.
const MOST_OPEN: usize = 16;
/// How often watched objects are listed. A server charges for that.
const EVERY: Duration = Duration::from_secs(10);

static S3: OnceLock<OpenRemote> = OnceLock::new();

/// Lets sources of files take `s3://`. The runtime cannot depend on the crate that does so.
pub fn use_s3(open: OpenRemote) {
    S3.get_or_init(|| open);
}

type Pending<T> = Pin<Box<dyn Future<Output = io::Result<T>> + Send>>;

/// A pattern of keys in a bucket. Its calls block.
struct Pattern {
    bucket: Arc<dyn Remote>,
    /// `s3://bucket/`.
    prefix: String,
    keys: String,
}

impl Pattern {
    fn new(url: &str, (bucket, keys): (Arc<dyn Remote>, &str)) -> Self {
        let prefix = format!("{}/", url[..url.len() - keys.len()].trim_end_matches('/'));
        Self { bucket, prefix, keys: keys.to_owned() }
    }

    /// The URLs of the objects that it names, in order.
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.bucket.glob(&self.keys)?.iter().map(|key| self.prefix.clone() + key).collect())
    }

    fn open(&self, url: &str) -> io::Result<Arc<dyn Ranges>> {
        let elsewhere = || io::Error::other(format!("it is not in {}", self.prefix));
        self.bucket.open(url.strip_prefix(&self.prefix).ok_or_else(elsewhere)?)
    }
}

pub(super) struct RemoteFiles {
    url: String,
    files: Arc<Pattern>,
    permits: Arc<Semaphore>,
    /// The splits that the job has, so that those whose objects are deleted can be removed.
    known: Arc<Mutex<HashSet<String>>>,
    /// Calls give up once this is dropped.
    _is_wanted: Arc<()>,
}

impl RemoteFiles {
    /// `None` for a path that is no URL.
    pub fn of(pattern: &std::path::Path) -> Option<Result<Self, String>> {
        let url = pattern.to_str().filter(|text| text.starts_with("s3://"))?;
        let Some(open) = S3.get() else {
            return Some(Err(
                "`s3://` needs a feature: run `cargo add dataflow-dsl --features s3`".into(),
            ));
        };
        let _is_wanted = Arc::new(());
        let wanted = Arc::downgrade(&_is_wanted);
        let opened = open(url, Arc::new(move |_| wanted.strong_count() == 0));
        let files = opened.map(|opened| Arc::new(Pattern::new(url, opened)));
        let (url, permits) = (url.to_owned(), Arc::new(Semaphore::new(MOST_OPEN)));
        let remote =
            files.map(|files| Self { url, files, permits, known: Arc::default(), _is_wanted });
        Some(remote.map_err(|error| error.to_string()))
    }

    pub fn list(&self) -> io::Result<Vec<String>> {
        self.files.list()
    }

    pub fn resume(&self, splits: &[Split<Position>]) {
        lock(&self.known).extend(splits.iter().map(|split| split.name.clone()));
    }

    pub fn enumerator(&self, watches: bool) -> Box<dyn Enumerator<Position>> {
        let (url, files, known) =
            (self.url.clone(), Arc::clone(&self.files), Arc::clone(&self.known));
        let list_after = move |pause| -> Pending<Vec<String>> {
            let files = Arc::clone(&files);
            Box::pin(async move {
                tokio::time::sleep(pause).await;
                tokio::task::spawn_blocking(move || files.list()).await?
            })
        };
        let (mut listing, mut status) = (list_after(Duration::ZERO), Status::Pending);
        Box::new(move |splits: &mut Splits<Position>, cx: &Context<'_>| {
            while let Poll::Ready(urls) = listing.as_mut().poll(&mut cx.task()) {
                let urls = urls.and_then(|urls| match urls.is_empty() && !watches {
                    true => Err(io::Error::other("no file matches")),
                    false => Ok(urls),
                });
                let urls =
                    urls.map_err(|error| Error::io(format_args!("cannot read {url}"), error))?;
                urls.iter().for_each(|url| splits.add(url));
                if !watches {
                    return Ok(Status::Ended);
                }
                let known = &mut *lock(&known);
                let before = std::mem::replace(known, urls.into_iter().collect());
                before.difference(known).for_each(|url| splits.remove(url));
                (listing, status) = (list_after(EVERY), Status::CaughtUp);
            }
            Ok(status)
        })
    }

    pub fn bytes_of(&self, url: &str, bookmark: Option<&Bookmark>) -> Box<dyn ByteSource> {
        Box::new(Object {
            url: url.to_owned(),
            files: Arc::clone(&self.files),
            permits: Arc::clone(&self.permits),
            stored: bookmark.and_then(|bookmark| bookmark.mark().stored),
            position: 0,
            fetched: Arc::default(),
            opening: None,
            opened: None,
        })
    }
}

type Opened = (Blocking, OwnedSemaphorePermit);

struct Object {
    url: String,
    files: Arc<Pattern>,
    permits: Arc<Semaphore>,
    /// Its size, and the checksum of its version.
    stored: Option<(u64, u32)>,
    position: u64,
    /// How far the object itself has been read.
    fetched: Arc<AtomicU64>,
    opening: Option<Pending<(Opened, (u64, u32))>>,
    opened: Option<Opened>,
}

/// The contents from `position` on, decompressed.
fn contents(mut bytes: Download, position: u64) -> io::Result<Blocking> {
    let mut start = Vec::new();
    bytes.go_to(0);
    (&mut bytes).take(Compression::MAGIC as u64).read_to_end(&mut start)?;
    let compression = Compression::of(&start);
    bytes.go_to(compression.map_or(position, |_| 0));
    let Some(compression) = compression else { return Ok(Blocking::from_reader(bytes)) };
    let mut decoder = compression.decoder(Box::new(BufReader::new(bytes)))?;
    io::copy(&mut (&mut decoder).take(position), &mut io::sink())?;
    Ok(Blocking::from_reader(decoder))
}

impl Object {
    fn poll(&mut self, cx: &mut task::Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        if let Some((reader, _)) = &mut self.opened {
            return reader.poll_read(cx, buffer);
        }
        let opening = self.opening.get_or_insert_with(|| {
            let (url, files, fetched) =
                (self.url.clone(), Arc::clone(&self.files), Arc::clone(&self.fetched));
            let (permits, expected, position) =
                (Arc::clone(&self.permits), self.stored, self.position);
            Box::pin(async move {
                let permit = permits.acquire_owned().await.map_err(io::Error::other)?;
                let open = move || {
                    let object = files.open(&url)?;
                    let version = object.version().unwrap_or_default();
                    let stored = (object.size(), crc32fast::hash(version.as_bytes()));
                    if expected.is_some_and(|expected| expected != stored) {
                        return Err(io::Error::other("it has been replaced since the checkpoint"));
                    }
                    Ok(((contents(Download::new(object, fetched), position)?, permit), stored))
                };
                tokio::task::spawn_blocking(open).await?
            })
        });
        let (opened, stored) = ready!(opening.as_mut().poll(cx))?;
        (self.opened, self.stored, self.opening) = (Some(opened), Some(stored), None);
        self.poll(cx, buffer)
    }
}

impl ByteSource for Object {
    fn poll_read(
        &mut self,
        cx: &mut task::Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<Result<Read, Error>> {
        let count = ready!(self.poll(cx, buffer))
            .map_err(|error| Error::io(format_args!("cannot read {}", self.url), error))?;
        self.position += count as u64;
        Poll::Ready(Ok(Read::from_count(count)))
    }

    fn start_at(&mut self, offset: u64) {
        self.position = offset;
    }

    fn mark(&self) -> Option<Mark> {
        self.opened.as_ref().map(|_| Mark {
            bytes_read: self.position,
            identity: 0,
            stored: self.stored,
        })
    }

    fn progress(&self) -> Option<(u64, u64)> {
        Some((self.fetched.load(Ordering::Relaxed), self.stored?.0))
    }

    fn is_behind(&self) -> bool {
        true
    }
}
