//! A run: the records that one worker sends another through one exchange, in their order.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::header::Header;
use super::letters::ChunkId;
use super::lock;
use super::moved::{Backing, Moved};

/// A run that is being written.
#[derive(Default)]
pub(super) struct Outbox {
    /// Each record's header, followed by its key and itself unless they are moved.
    pub bytes: Vec<u8>,
    /// Where the last whole record ends. More follows only if encoding one has failed.
    pub whole: usize,
    pub moved: Option<Moved>,
    /// An estimate of the memory that the moved records take.
    pub moved_bytes: usize,
    pub last: Header,
}

/// A run on its way.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    pub exchange: usize,
    pub chunk: ChunkId,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// Only a run that stays in its process has any. The cell is for timely, which asks for `Clone`.
    #[serde(skip)]
    moved: Option<Arc<Mutex<Option<Moved>>>>,
    /// After `moved`, so that it is dropped later.
    #[serde(skip)]
    _backing: Option<Backing>,
}

impl Outbox {
    /// Its run, if it has any records. `backing` is for those that may borrow.
    pub fn take(
        &mut self,
        exchange: usize,
        chunk: ChunkId,
        backing: Option<&Backing>,
    ) -> Option<Run> {
        if self.bytes.is_empty() {
            return None;
        }
        let Self { mut bytes, whole, moved, .. } = std::mem::take(self);
        bytes.truncate(whole);
        let backing = moved.as_ref().and(backing).cloned();
        let moved = moved.map(|moved| Arc::new(Mutex::new(Some(moved))));
        Some(Run { exchange, chunk, bytes, moved, _backing: backing })
    }
}

/// A run that is being read.
pub(super) struct Inbox {
    /// The order and time of the next record. `None` at the end.
    rank: Cell<Option<(i64, i64)>>,
    /// Before `run`, which keeps alive what its records borrow.
    pub position: RefCell<Position>,
    pub run: Run,
}

pub(super) struct Position {
    /// That of the next record.
    pub header: Header,
    /// How many bytes have been read.
    offset: usize,
    pub moved: Option<Moved>,
}

impl Inbox {
    pub fn new(run: Run) -> Self {
        let moved = run.moved.as_ref().and_then(|moved| lock(moved).take());
        let position = RefCell::new(Position { header: Header::default(), offset: 0, moved });
        let inbox = Self { rank: Cell::new(None), position, run };
        inbox.go_on(&mut inbox.position.borrow_mut(), &inbox.run.bytes);
        inbox
    }

    /// The one whose next record comes first.
    #[inline(always)]
    pub fn first_of<'i>(inboxes: impl Iterator<Item = &'i Self>) -> Option<&'i Self> {
        let ranked = inboxes.filter_map(|inbox| Some((inbox.rank.get()?, inbox)));
        ranked.min_by_key(|&(rank, _)| rank).map(|(_, inbox)| inbox)
    }

    /// The bytes from the next record's key on.
    #[inline(always)]
    pub fn rest(&self, position: &Position) -> &[u8] {
        &self.run.bytes[position.offset..]
    }

    /// Moves to the record whose header starts `rest`.
    #[inline(always)]
    pub fn go_on(&self, position: &mut Position, mut rest: &[u8]) {
        if rest.is_empty() {
            return self.rank.set(None);
        }
        position.header.read(&mut rest).expect("a run holds only whole records");
        position.offset = self.run.bytes.len() - rest.len();
        self.rank.set(Some((position.header.order, position.header.time)));
    }
}
