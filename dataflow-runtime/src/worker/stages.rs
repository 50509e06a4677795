//! What a worker's loop asks of the stages that it runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Snapshot, Split, Start};
use crate::protocol::{AnyBatch, Event, Flow, Task};

/// A span of the input that the stages take as a whole. `generation` counts the snapshots before
/// it, and `number` the epochs since the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub generation: u64,
    pub number: u64,
}

/// Orders one read among all of the job. The reads of a split get rising ids.
#[derive(Clone, Copy, Default)]
pub(crate) struct ChunkId {
    pub epoch: Epoch,
    pub number: u64,
}

pub(crate) trait Stages<'a> {
    /// Whether there is other work between two reads, which should not wait for the end of a round.
    const HAS_LATER_STAGES: bool;

    /// The task of the first stage, which is fed what is read.
    fn reader(&self) -> &Task<'a>;

    /// The task whose inputs and progress are as of the last epoch that every stage has finished.
    fn completed(&self) -> &Task<'a>;

    /// The first epoch that some stage may not have finished.
    fn completed_epochs(&self) -> Epoch;

    fn is_first_in_process(&self) -> bool;

    /// Each step that has state: its node, and its setting.
    fn describe_state(&self) -> Flow<Vec<(usize, Option<String>)>>;

    /// Puts the inputs and the state where a checkpoint has them.
    fn restore(&mut self, start: &Start) -> Flow;

    /// Opens the writers, and advances every operator for the first time.
    fn open(&mut self, start: &Start) -> Flow;

    /// How many records may be read now. This is the backpressure.
    fn room(&self) -> usize;

    /// Must be taken while the split is locked.
    fn next_chunk_id(&self) -> ChunkId;

    /// Comes before the `feed` and the `note`s of a read.
    fn enter(&self, id: ChunkId);

    fn feed(&self, split: &Split, records: &Arc<dyn AnyBatch + 'a>) -> Flow;

    fn note(&self, split: &Split, event: Event) -> Flow;

    /// After a read has failed. Returns an error if the job is over at once, and not if records
    /// that came before the failure have yet to pass later stages.
    fn pass_failure_on(&self) -> Flow;

    /// Lets time pass, runs the stages that have work, and flushes their writers. `has_more` says
    /// whether there is more to read at once.
    fn advance(&self, has_more: &dyn Fn() -> bool) -> Flow;

    /// Waits for news, or until `deadline`, unless the worker `is_busy`.
    fn sleep(&self, is_busy: bool, deadline: Option<Instant>);

    /// The watermark of a split, if it holds event time back.
    fn watermark_of(&self, split: &Split) -> Option<i64>;

    /// Grows whenever something happens that a snapshot would save.
    fn activity(&self) -> u64;

    /// On worker 0: has every stage take a snapshot. It is the last if the job's ending is known.
    fn start_snapshot(&self);

    /// On worker 0: that snapshot, once it is complete.
    fn take_snapshot(&self) -> Option<Snapshot>;

    fn has_taken_last_snapshot(&self) -> bool;

    /// Closes the writers. `has_ended` says that nothing has halted the job.
    fn close(&self, has_ended: bool) -> Flow;
}
