//! Where the parts are staged and published: on a file system, or in a bucket.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use dataflow_core::{Context, OpenRemote, Result};

use super::local::Local;
use super::remote::Prefix;
use crate::sys::lock;

/// How many parts go to or from a bucket at once.
const TRANSFERS: usize = 8;
/// How often a job that is stopped is asked for more time, of which it grants 3 s at once.
const EXTENSIONS: usize = 10;

/// Staged files are known by a name that starts with their owner. Only the first `length` bytes of
/// one count, and an `append` has ended there.
pub(super) trait Store: Send + Sync {
    /// Fails if nothing could be written.
    fn open(&self) -> io::Result<()>;

    /// Adds to a staged file that is `offset` long, or at 0 starts one afresh.
    fn append(&self, name: &str, offset: u64, bytes: Vec<u8>) -> io::Result<()>;

    /// Makes staged files outlast a crash.
    fn sync(&self, names: &[&str]) -> io::Result<()>;

    fn has(&self, name: &str) -> io::Result<bool>;

    fn is_published(&self, target: &str) -> io::Result<bool>;

    fn read(&self, name: &str, length: u64) -> io::Result<Vec<u8>>;

    /// Durably moves a staged file, or its start, to `target`, where it appears whole.
    fn publish(&self, name: &str, length: Option<u64>, target: &str) -> io::Result<()>;

    fn remove(&self, name: &str) -> io::Result<()>;

    /// Removes all of an owner's staged files.
    fn discard(&self, owner: &str) -> io::Result<()>;
}

#[derive(Clone)]
pub(super) struct Folder {
    store: Arc<dyn Store>,
    name: String,
    /// For a bucket: ends the calls that wait for it.
    gives_up: Option<Arc<AtomicBool>>,
}

impl Folder {
    pub fn new(path: &Path, open_remote: OpenRemote) -> io::Result<Self> {
        let name = path.to_string_lossy().trim_end_matches('/').to_owned();
        match name.split_once("://") {
            Some(("s3", _)) => {
                let flag = Arc::new(AtomicBool::new(false));
                let gives_up = Some(Arc::clone(&flag));
                let (remote, key) =
                    open_remote(&name, Arc::new(move |_| flag.load(Ordering::Relaxed)))?;
                Ok(Self { store: Arc::new(Prefix::new(remote, key)), name, gives_up })
            }
            Some((scheme, _)) if scheme.chars().all(char::is_alphanumeric) => {
                Err(io::Error::other(format!(
                    "expected a folder or an s3:// URL, found a {scheme}:// URL"
                )))
            }
            _ => Ok(Self {
                store: Arc::new(Local(std::path::absolute(path)?)),
                name,
                gives_up: None,
            }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    /// Does `work` for each item. For a bucket that is on other threads, so the job can be stopped.
    pub fn each<T: Send>(
        &self,
        cx: &Context<'_>,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(&dyn Store, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let Some(gives_up) = &self.gives_up else {
            return items.into_iter().try_for_each(|item| work(self.store(), item));
        };
        let items = Vec::from_iter(items);
        let (threads, items) = (items.len().min(TRANSFERS), Mutex::new(items.into_iter()));
        if threads == 0 {
            return Ok(());
        }
        let (failure, mut failures) = tokio::sync::mpsc::unbounded_channel();
        thread::scope(|scope| {
            for failure in std::iter::repeat_n(failure, threads) {
                let (mut items, work) = (std::iter::from_fn(|| lock(&items).next()), &work);
                scope.spawn(move || {
                    let outcome = items.try_for_each(|item| work(self.store(), item));
                    let _nobody_waits = outcome.map_err(|error| failure.send(error));
                });
            }
            let mut wait = || cx.block_on(failures.recv());
            let outcome = match (0..EXTENSIONS).fold(wait(), |waited, _| waited.or_else(|_| wait()))
            {
                Ok(None) => return Ok(()),
                Ok(Some(failure)) => failure,
                Err(stopped) => stopped.into(),
            };
            gives_up.store(true, Ordering::Relaxed);
            Err(outcome)
        })
    }
}
