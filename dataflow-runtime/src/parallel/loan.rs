//! A source whose state the job's closure needs. Workers take turns with it: each borrows it to
//! draw a chunk, and gives it back before it runs the other steps on that chunk.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use super::hand::Hand;
use super::letters::ChunkId;
use super::lock;
use super::shift::{Duty, Shift};
use super::supply::Supply;
use crate::engine::{self, Batch, Phase};

/// The state of such a source.
pub struct Shared<S>(pub(super) Arc<Mutex<S>>);

impl<S> Shared<S> {
    /// Each worker gets a clone of the result.
    pub fn new(state: S) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }
}

impl<S> Clone for Shared<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

pub(super) struct Loan<'l> {
    pub waker: &'l Waker,
    pub is_first_chunk: bool,
    /// Takes the phase that the source is left in, and whether it should rest until the next round.
    pub give_back: &'l dyn Fn(Phase, bool),
}

impl Hand<'_> {
    /// Runs a batch whose source borrows `supply`. Returns how many records that has yielded.
    pub fn run_on_loan(
        &mut self,
        batch: &Batch<'_>,
        chunk: ChunkId,
        (shared, supply): (&Mutex<Supply>, MutexGuard<'_, Supply>),
    ) -> usize {
        let Some(turn) = batch.turn else { return 0 };
        let (waker, is_first_chunk) = (supply.waker.clone(), supply.chunks == 1);
        let held = RefCell::new(Some(supply));
        let give_back = |phase, rests| {
            let Some(mut supply) = held.take() else { return };
            supply.is_paused |= rests;
            if phase != Phase::Ready {
                supply.harvest.phase = phase;
            }
        };
        let loan = Loan { waker: &waker, is_first_chunk, give_back: &give_back };
        let emitted = &batch.worker.sheet.counters[turn.node].emitted;
        let before = emitted.get();
        self.desk.order.set(0);
        let shift = Shift { loan: Some(&loan), ..Shift::new(Duty::Draw, &self.desk) };
        let flow = engine::guarded(batch, || (self.body)(batch, shift));
        // Only a source that has failed keeps it so long.
        give_back(Phase::Ready, true);
        self.finish_call(batch.worker, flow, chunk);
        let records = emitted.get() - before;
        lock(shared).harvest.records += records;
        records as usize
    }
}
