//! The one loop that every worker runs: read splits, run stages, and take snapshots.
//!
//! A job without `#![parallel]` is the case of one worker with one stage: see [`embedded`]. Worker 0
//! also runs the enumerators and the [`coordinator`].
//!
//! tokio only drives I/O and timers. The job's closure runs outside it, so users' code may block.

mod acknowledging;
mod coordinator;
mod embedded;
mod enumerating;
mod offloading;
mod overwrite;
mod process;
mod reading;
#[cfg(feature = "checkpoint")]
mod recovery;
mod report;
mod scheduler;
mod sinks;
mod sources;
mod splits;
mod stages;
mod threads;
mod upkeep;

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use coordinator::Coordinator;
pub(crate) use coordinator::{Snapshot, Start};
use dataflow_core::Ending;
pub(crate) use embedded::run_embedded;
use enumerating::Assigner;
pub(crate) use offloading::{LateControl, Offloaded};
pub(crate) use process::{Deployment, Process, drop_after_failure};
use reading::BatchPool;
pub(crate) use report::Reporter;
use scheduler::Turn;
pub(crate) use scheduler::{BYTES_PER_RECORD, Scheduler, Sizing};
pub(crate) use sinks::{PlannedSink, Prepared};
pub(crate) use sources::PlannedSource;
pub(crate) use splits::Split;
pub(crate) use stages::{ChunkId, Epoch, Stages};
pub(crate) use threads::{with_subscriber, worker_thread};
pub(crate) use upkeep::Upkeep;

use crate::protocol::Flow;

pub(crate) struct Worker<'w, 'a, S> {
    process: &'a Process<'a>,
    stages: &'w S,
    /// Those of the process's splits that this worker may read, as of `version`.
    splits: Vec<Arc<Split>>,
    version: u64,
    scheduler: Scheduler,
    /// What is left of this round.
    turns: VecDeque<Turn>,
    batches: BatchPool<'a>,
    assigner: Assigner,
}

impl<'w, 'a, S: Stages<'a>> Worker<'w, 'a, S> {
    /// Runs a worker to the end of the job. On worker 0, `share` is given where the job starts
    /// from; on every worker, it returns that.
    pub fn run(
        process: &'a Process<'a>,
        scheduler: Scheduler,
        stages: &'w mut S,
        share: impl FnOnce(&S, Option<Start>) -> Flow<Arc<Start>>,
    ) -> Flow {
        thread::scope(|scope| {
            let is_first = stages.reader().worker() == 0;
            let opened = is_first.then(|| Coordinator::open(scope, process, stages)).transpose()?;
            let (mut coordinator, start) = opened.unzip();
            let start = share(stages, start)?;
            // Of a job that has finished, only what `collect` has gathered is needed.
            if is_first || !start.is_finished {
                stages.restore(&start)?;
            }
            if start.is_finished {
                return Ok(());
            }
            if stages.is_first_in_process() {
                process.open_splits(stages.reader());
            }
            let flow = stages.open(&start).and_then(|()| {
                let mut worker = Worker {
                    process,
                    stages: &*stages,
                    splits: Vec::new(),
                    version: 0,
                    scheduler,
                    turns: VecDeque::new(),
                    batches: BatchPool::default(),
                    assigner: Assigner::new(stages.reader()),
                };
                drop(start);
                worker.work(coordinator.as_mut())
            });
            if flow.is_err() {
                process.control.end(Ending::Cancelled);
            }
            process.close_splits();
            flow.and(stages.close(flow.is_ok())).inspect_err(|_| process.control.abandon())?;
            coordinator.map_or(Ok(()), |coordinator| coordinator.finish(stages.reader()))
        })
    }

    fn work(&mut self, mut coordinator: Option<&mut Coordinator<'_, 'a>>) -> Flow {
        loop {
            self.stages.advance(&|| self.splits.iter().any(|split| self.is_due(split)))?;
            let is_over = match &mut coordinator {
                Some(coordinator) => coordinator.poll(self.stages)?,
                None => self.stages.has_taken_last_snapshot(),
            };
            if is_over {
                return Ok(());
            }
            self.assigner.free_places(self.stages.completed());
            self.wait(coordinator.as_ref().and_then(|coordinator| coordinator.deadline()));
            while self.stages.room() > 0
                && let Some(turn) = self.turns.pop_front()
            {
                self.take_turn(turn).or_else(|_| self.stages.pass_failure_on())?;
                if S::HAS_LATER_STAGES {
                    break;
                }
            }
        }
    }

    /// Sleeps until there is something to do, and starts a new round if the last is over.
    fn wait(&mut self, deadline: Option<tokio::time::Instant>) {
        let has_room = self.stages.room() > 0;
        if !self.turns.is_empty() {
            return self.stages.sleep(has_room, deadline);
        }
        self.process.poll_stop_signals();
        self.refresh_splits();
        self.stages.sleep(has_room && self.splits.iter().any(|split| self.is_due(split)), deadline);
        if self.stages.room() > 0 {
            let due = self.splits.iter().filter(|split| self.is_due(split));
            let due =
                due.map(|split| (Arc::clone(split), self.stages.watermark_of(split))).collect();
            self.scheduler.plan_round(due, &mut self.turns);
        }
    }

    fn refresh_splits(&mut self) {
        if let Some(mut splits) = self.process.splits.if_changed(&mut self.version) {
            splits.retain(|split| !split.is_pinned || self.stages.reader().worker() == 0);
            self.splits = splits;
        }
    }

    /// Whether a source is to yield only what it has already accepted, and end.
    fn is_closing(&self, split: &Split) -> bool {
        self.process.control.is_stopping() || !self.stages.reader().node(split.node).is_wanted()
    }

    fn is_due(&self, split: &Split) -> bool {
        split.is_due(self.is_closing(split), || self.stages.completed_epochs())
    }
}
