//! Epochs, and timely's timestamp.
//!
//! The workers of a process share a clock, from which each read takes its epoch. Any of them may
//! close the epoch, and a process that hears of an epoch from another closes all up to that one. So
//! an idle process sends nothing, and a slow one only has less in each epoch.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use timely::order::{PartialOrder, TotalOrder};
use timely::progress::timestamp::Refines;
use timely::progress::{PathSummary, Timestamp};

use crate::protocol::Control;
use crate::sys::lock;
use crate::worker::{ChunkId, Epoch, Process};

/// The first number in the rank of what the first stage emits as an epoch ends. Chunks come before.
pub(super) const EPOCH_END: u64 = 1 << 62;

/// The first number in the rank of what a node of a later stage releases as time passes.
pub(super) fn release_of(stage: usize, node: usize) -> u64 {
    1 << 63 | (stage as u64) << 32 | node as u64
}

impl Epoch {
    /// The epoch that ends this one's generation. Nothing is read in it, and every task takes a
    /// snapshot after it. No process can be past it when worker 0 decides on it.
    pub(super) fn barrier(self) -> Self {
        Self { number: u64::MAX, ..self }
    }

    pub(super) fn is_barrier(self) -> bool {
        self == self.barrier()
    }

    pub(super) fn next(self) -> Self {
        match self.is_barrier() {
            true => Self { generation: self.generation + 1, number: 0 },
            false => Self { number: self.number + 1, ..self },
        }
    }
}

/// A task at this time sends nothing more of an earlier epoch, or of a lower rank in this one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Time {
    pub epoch: Epoch,
    pub rank: Vec<u64>,
}

impl Time {
    pub fn start_of(epoch: Epoch) -> Self {
        Self { epoch, rank: Vec::new() }
    }
}

impl PartialOrder for Time {
    fn less_equal(&self, other: &Self) -> bool {
        self <= other
    }
}

impl TotalOrder for Time {}

impl Timestamp for Time {
    type Summary = ();

    fn minimum() -> Self {
        Self::default()
    }
}

impl PathSummary<Time> for () {
    fn results_in(&self, time: &Time) -> Option<Time> {
        Some(time.clone())
    }

    fn followed_by(&self, (): &()) -> Option<()> {
        Some(())
    }
}

impl Refines<()> for Time {
    fn to_inner((): ()) -> Self {
        Self::default()
    }

    fn to_outer(self) {}

    fn summarize((): ()) {}
}

/// The open epoch of one process, and how many chunks it has read.
#[derive(Default)]
pub(super) struct EpochClock(Mutex<(Epoch, u64)>);

impl EpochClock {
    pub fn open(&self) -> Epoch {
        lock(&self.0).0
    }

    /// Chunks are numbered so that no two processes use the same number.
    pub fn next_chunk_id(&self, process: &Process<'_>) -> ChunkId {
        let (epoch, chunks) = &mut *lock(&self.0);
        *chunks += 1;
        ChunkId { epoch: *epoch, number: *chunks * process.count as u64 + process.index as u64 }
    }

    /// Closes all epochs up to this one, and has the workers finish them.
    pub fn close(&self, epoch: Epoch, control: &Control) {
        let mut clock = lock(&self.0);
        if clock.0 <= epoch {
            clock.0 = epoch.next();
            drop(clock);
            control.unpark_all();
        }
    }
}
