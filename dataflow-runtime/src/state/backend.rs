//! What the state of one process shares: the memory budget, and the disk for what exceeds it.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use dataflow_core::{Error, ErrorKind};

use super::Origins;
use super::filter::SpillFilter;
use crate::protocol::Unwinding;

pub(crate) struct Backend {
    /// Whether there are checkpoints. With no place for them, state may still be spilled.
    pub(super) saves: bool,
    /// `memory = …`, and where the rest goes.
    pub(super) budget: Option<(usize, Box<dyn Disk>)>,
    pub(super) origins: Origins,
    filter: OnceLock<SpillFilter>,
    used: AtomicUsize,
    meters: AtomicUsize,
    /// The bytes of changes that wait on disk for the next checkpoint.
    pub(super) spooled: AtomicU64,
}

/// Room for state that lasts only as long as the run.
pub(crate) trait Disk: Send + Sync {
    fn keyspace(&self) -> io::Result<Box<dyn Keyspace>>;

    /// A path at which there is no file yet.
    fn new_path(&self) -> io::Result<PathBuf>;

    /// What errors call it.
    fn name(&self) -> String;
}

/// Takes a key and its value, or an empty value to remove the key.
pub(crate) type Put<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> io::Result<()>;

pub(crate) type Scan = Box<dyn Iterator<Item = io::Result<(Vec<u8>, Vec<u8>)>> + Send>;

/// An ordered map of byte strings in the embedded store.
pub(crate) trait Keyspace: Send {
    /// Appends the value of `key`, if it has one.
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> io::Result<()>;

    /// Makes the changes that `fill` gives, in the order of their keys.
    fn write(&self, fill: &mut dyn FnMut(Put<'_>) -> io::Result<()>) -> io::Result<()>;

    /// The entries from `first` on, as they are now.
    fn scan(&self, first: &[u8]) -> Scan;
}

impl Backend {
    pub fn new(saves: bool, budget: Option<(usize, Box<dyn Disk>)>, origins: Origins) -> Arc<Self> {
        let (filter, used, meters, spooled) = Default::default();
        Arc::new(Self { saves, budget, origins, filter, used, meters, spooled })
    }

    pub fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    /// Whether so many changes wait on disk that a checkpoint should not wait for its time.
    pub fn wants_checkpoint(&self) -> bool {
        self.spooled.load(Relaxed) > 1 << 30
    }

    pub(super) fn disk(&self) -> io::Result<&dyn Disk> {
        self.budget.as_ref().map(|(_, disk)| &**disk).ok_or(io::ErrorKind::Unsupported.into())
    }

    /// It is made when it is first needed.
    pub(super) fn filter(&self) -> &SpillFilter {
        self.filter.get_or_init(|| SpillFilter::new(self.budget.as_ref().map_or(0, |it| it.0 / 4)))
    }

    /// How many bytes of rows are gathered before they are sorted.
    pub(super) fn run_bytes(&self) -> usize {
        self.budget.as_ref().map_or(8 << 20, |(limit, _)| (limit / 16).clamp(64 << 10, 8 << 20))
    }
}

/// One container's share of the budget.
pub(super) struct Meter {
    pub backend: Arc<Backend>,
    pub node: usize,
    bytes: AtomicUsize,
}

impl Meter {
    pub fn new(backend: &Arc<Backend>, node: usize) -> Arc<Self> {
        backend.meters.fetch_add(1, Relaxed);
        Arc::new(Self { backend: Arc::clone(backend), node, bytes: AtomicUsize::new(0) })
    }

    /// Notes that a part of the container has gone from `known` bytes to `bytes`.
    pub fn update(&self, known: &mut usize, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(known, bytes));
        self.bytes.fetch_add(change, Relaxed);
        self.backend.used.fetch_add(change, Relaxed);
    }

    /// Whether the container is to be spilled. Those that stay take less than half of the budget.
    pub fn is_over(&self) -> bool {
        let Backend { budget: Some((limit, _)), used, meters, .. } = &*self.backend else {
            return false;
        };
        // Once the store is in use, its cache and its filter take their share.
        let limit = if self.backend.filter.get().is_some() { limit / 2 } else { *limit };
        used.load(Relaxed) > limit && self.bytes.load(Relaxed) > limit / 2 / meters.load(Relaxed)
    }

    /// Whether that cannot wait for the end of the batch. A write to the store takes milliseconds,
    /// however little it holds.
    pub fn is_far_over(&self) -> bool {
        self.bytes.load(Relaxed) > 128 << 10 && self.is_over()
    }

    /// Fails the job if state could not be encoded or decoded. A look-up has no way to return that.
    #[inline]
    pub fn coded<T>(&self, outcome: crate::cbor::Result<T>) -> T {
        outcome.unwrap_or_else(|cause| self.fail(cannot_save(cause)))
    }

    /// Fails the job if the disk has.
    #[inline]
    pub fn stored<T>(&self, outcome: io::Result<T>) -> T {
        outcome.unwrap_or_else(|cause| {
            let disk = self.backend.disk().map_or_else(|_| String::new(), Disk::name);
            self.fail(Error::io(format_args!("cannot keep state in {disk}"), cause))
        })
    }

    #[cold]
    fn fail(&self, error: Error) -> ! {
        std::panic::resume_unwind(Box::new(Unwinding { node: self.node, error }))
    }
}

/// The cause may quote the state, so the metrics do not show it.
pub(crate) fn cannot_save(cause: impl Display) -> Error {
    Error::new(ErrorKind::Checkpoint, format_args!("cannot save this step's state: {cause}"))
        .private()
}
