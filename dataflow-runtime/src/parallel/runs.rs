//! A run: the records that one task sends one worker through one exchange, in order of rank.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::header::Entry;
use super::message::Reached;
use super::moved::{Backing, Moved};
use crate::graph::{Graph, Transformation};
use crate::sys::lock;
use crate::time::BEGINNING;

/// A run that is being written.
#[derive(Default)]
pub(super) struct Outbox {
    /// Each entry's header, followed by its key and its record unless they are moved.
    pub bytes: Vec<u8>,
    /// Where the last whole entry ends. More follows only if encoding one has failed.
    pub whole: usize,
    pub moved: Option<Moved>,
    /// What a moved record has been found to point to, in bytes.
    pub pointed_to: usize,
    pub last: Entry,
    /// The length of the run before it, so that `bytes` need not grow.
    expected: usize,
    spares: Spares,
}

/// The queues of runs that have been taken to their end. New ones would cost page faults.
type Spares = Arc<Mutex<Vec<Moved>>>;

impl Outbox {
    /// Comes before its first entry.
    #[cold]
    pub fn start(&mut self) {
        self.moved = lock(&self.spares).pop();
        self.bytes.reserve(self.expected);
    }
}

/// A run on its way.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    pub exchange: usize,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// Only a run that stays in its process has any. The cell is for timely, which asks for `Clone`.
    #[serde(skip)]
    moved: Option<Arc<Mutex<Option<Moved>>>>,
    #[serde(skip)]
    spares: Option<Spares>,
    /// After `moved`, so that it is dropped later.
    #[serde(skip)]
    _backing: Vec<Arc<Backing>>,
}

/// All that one task has yet to send.
#[derive(Default)]
pub(super) struct Outboxes {
    /// For each node, one for each worker if it is an exchange.
    pub by_node: Vec<Vec<RefCell<Outbox>>>,
    /// For each node that is an exchange, how its keys and records are encoded.
    pub encodings: Vec<OnceCell<(Encoding, Encoding)>>,
    /// The workers of this process.
    pub local_workers: std::ops::Range<usize>,
    /// An estimate of the memory that the outboxes take, and the amount at which they are sent.
    pub bytes: Cell<usize>,
    pub portion: usize,
    /// What the records of this call may borrow from, and whether any that may has been moved.
    current_backing: RefCell<Option<Arc<Backing>>>,
    pub has_borrower: Cell<bool>,
    /// What the moved records of earlier calls may borrow from.
    backing: RefCell<Vec<Arc<Backing>>>,
}

impl Outboxes {
    pub fn new(
        graph: &Graph,
        workers: usize,
        local_workers: std::ops::Range<usize>,
        portion: usize,
    ) -> Self {
        let outboxes = |node: &Transformation| {
            (0..if node.behavior.is_exchange { workers } else { 0 })
                .map(|_| RefCell::default())
                .collect()
        };
        let (by_node, encodings) = (
            graph.nodes.iter().map(outboxes).collect(),
            graph.nodes.iter().map(|_| OnceCell::new()).collect(),
        );
        Self { by_node, encodings, local_workers, portion, ..Self::default() }
    }

    /// Runs `call`, whose records may borrow so many `bytes` from `current_backing`.
    pub fn with_backing<R>(
        &self,
        current_backing: Arc<Backing>,
        bytes: usize,
        call: impl FnOnce() -> R,
    ) -> R {
        self.current_backing.replace(Some(current_backing));
        let (result, current_backing) = (call(), self.current_backing.take());
        if self.has_borrower.take() {
            self.backing.borrow_mut().extend(current_backing);
            self.bytes.update(|total| total + bytes);
        }
        result
    }

    /// Counts the entry that has just been written, with the bytes that it takes `elsewhere`.
    #[inline(always)]
    pub fn finish_entry(&self, outbox: &mut Outbox, elsewhere: usize) {
        self.bytes.update(|bytes| bytes + outbox.bytes.len() - outbox.whole + elsewhere);
        outbox.whole = outbox.bytes.len();
    }

    pub fn is_full(&self) -> bool {
        self.bytes.get() >= self.portion
    }

    /// The runs for each of so many workers, and their bytes.
    pub fn take(&self, workers: usize) -> (Vec<Vec<Run>>, usize) {
        let (mut runs, mut backing) = (vec![Vec::new(); workers], self.backing.take());
        backing.extend(self.current_backing.borrow().clone().filter(|_| self.has_borrower.get()));
        for (exchange, outboxes) in self.by_node.iter().enumerate() {
            for (runs, outbox) in
                runs.iter_mut().zip(outboxes).filter(|(_, it)| it.borrow().whole > 0)
            {
                let (expected, spares) =
                    (outbox.borrow().whole, Arc::clone(&outbox.borrow().spares));
                let Outbox { mut bytes, whole, moved, spares, .. } =
                    outbox.replace(Outbox { expected, spares, ..Outbox::default() });
                bytes.truncate(whole);
                let _backing = if moved.is_some() { backing.clone() } else { Vec::new() };
                runs.push(Run {
                    exchange,
                    bytes,
                    moved: moved.map(|it| Arc::new(Mutex::new(Some(it)))),
                    spares: Some(spares),
                    _backing,
                });
            }
        }
        (runs, self.bytes.take())
    }
}

/// The runs of one epoch that a task has yet to take.
#[derive(Default)]
pub(super) struct Inbox {
    /// Before `runs`, which keep alive what its records borrow.
    pub merge: RefCell<Merge>,
    pub runs: Vec<Arc<Run>>,
    /// The rank from which on entries have to wait, if any.
    pub until: Option<Vec<u64>>,
    /// The watermarks that origins have reached at steps: in earlier epochs, and in order in this one.
    pub reached_before: HashMap<(usize, usize), i64>,
    pub reached: Vec<Reached>,
}

/// Merges runs by rank.
#[derive(Default)]
pub(super) struct Merge {
    /// One for each run.
    cursors: Vec<Cursor>,
    /// Those that have an entry, as a heap with the lowest rank first.
    heap: Vec<usize>,
}

pub(super) struct Cursor {
    pub exchange: usize,
    pub next: Entry,
    /// Where in its run that entry's record starts.
    pub offset: usize,
    pub moved: Option<Moved>,
}

impl Merge {
    /// There must be one with an entry.
    #[inline(always)]
    pub fn first(&mut self) -> &mut Cursor {
        &mut self.cursors[self.heap[0]]
    }
}

impl Inbox {
    /// Drops the runs that have been taken, and adds these.
    pub fn refill(&mut self, runs: Vec<Run>) {
        let Merge { cursors, heap } = self.merge.get_mut();
        heap.sort_unstable();
        let mut index = 0..;
        cursors.retain(|_| index.next().is_some_and(|index| heap.binary_search(&index).is_ok()));
        let mut index = 0..;
        self.runs.retain(|_| index.next().is_some_and(|index| heap.binary_search(&index).is_ok()));
        for run in runs {
            let (mut next, mut rest) = (Entry::default(), &run.bytes[..]);
            next.read(&mut rest).expect("a run holds only whole entries");
            let moved = run.moved.as_ref().and_then(|moved| lock(moved).take());
            cursors.push(Cursor {
                exchange: run.exchange,
                next,
                offset: run.bytes.len() - rest.len(),
                moved,
            });
            self.runs.push(Arc::new(run));
        }
        *heap = (0..cursors.len()).collect();
        heap.sort_by_key(|&index| &cursors[index].next.rank);
    }

    /// Drops all of an epoch that is over.
    pub fn clear(&mut self) {
        self.merge.take();
        self.runs.clear();
    }

    /// The cursor whose entry comes next, unless that has to wait, and the bytes from its record on.
    #[inline(always)]
    pub fn first<'m>(&self, merge: &'m mut Merge) -> Option<(&'m mut Cursor, &[u8])> {
        let &index = merge.heap.first()?;
        let cursor = &mut merge.cursors[index];
        let rest = &self.runs[index].bytes[cursor.offset..];
        self.until.as_ref().is_none_or(|until| cursor.next.rank < *until).then_some((cursor, rest))
    }

    /// How far the last place of the first cursor's rank may grow, until another cursor comes first
    /// or its entries have to wait.
    #[inline(never)]
    pub fn limit(&self, Merge { cursors, heap }: &Merge) -> u64 {
        let Some((_, prefix)) = cursors[heap[0]].next.rank.split_last() else { return 0 };
        let others = heap.iter().skip(1).take(2).map(|&index| &cursors[index].next.rank);
        let limits =
            others.chain(&self.until).filter_map(|bound| match bound.strip_prefix(prefix)? {
                [] => None,
                [last, deeper @ ..] => Some(last.saturating_add((!deeper.is_empty()).into())),
            });
        limits.min().unwrap_or(u64::MAX)
    }

    /// Moves the first cursor to the entry that starts `rest`.
    #[inline(always)]
    pub fn go_on(&self, Merge { cursors, heap }: &mut Merge, mut rest: &[u8]) {
        if rest.is_empty() {
            let index = heap.swap_remove(0);
            // Each entry has taken its record, so the queue is empty and borrows nothing.
            if let (Some(spares), Some(moved)) =
                (&self.runs[index].spares, cursors[index].moved.take())
            {
                lock(spares).push(moved);
            }
        } else {
            let cursor = &mut cursors[heap[0]];
            cursor.next.read(&mut rest).expect("a run holds only whole entries");
            cursor.offset = self.runs[heap[0]].bytes.len() - rest.len();
        }
        let (rank, mut parent) = (|index: usize| &cursors[index].next.rank[..], 0);
        while let Some(&left) = heap.get(2 * parent + 1) {
            let is_right = heap.get(2 * parent + 2).is_some_and(|&right| rank(right) < rank(left));
            let child = 2 * parent + 1 + usize::from(is_right);
            if rank(heap[parent]) <= rank(heap[child]) {
                break;
            }
            heap.swap(parent, child);
            parent = child;
        }
    }

    /// The watermark that an origin had reached at a step before this chunk. The worker that read
    /// the chunk knew only of its own.
    #[inline(never)]
    pub fn watermark_before(&self, step: usize, origin: usize, chunk: u64) -> i64 {
        let end = self
            .reached
            .partition_point(|it| (it.step, it.origin, it.chunk) < (step, origin, chunk));
        let last = self.reached[..end].last().filter(|it| (it.step, it.origin) == (step, origin));
        let before = self.reached_before.get(&(step, origin)).copied();
        before.max(last.map(|it| it.watermark)).unwrap_or(BEGINNING)
    }

    /// Notes the watermarks that this epoch's chunks have reached, as a running maximum for each origin.
    pub fn set_reached(&mut self, reached: &[Reached]) {
        reached.clone_into(&mut self.reached);
        self.reached.sort_unstable();
        for chunks in self.reached.chunk_by_mut(|a, b| (a.step, a.origin) == (b.step, b.origin)) {
            let mut highest = BEGINNING;
            for chunk in chunks {
                highest = highest.max(chunk.watermark);
                chunk.watermark = highest;
            }
        }
    }
}
