//! Worker 0 decides when the stages take a snapshot, and has it saved, committed and acknowledged
//! beside the job. The last snapshot ends the job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use dataflow_core::{Ending, Error};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::acknowledging::{Marks, Positions};
use super::overwrite::refuse_overwriting;
#[cfg(feature = "checkpoint")]
use super::recovery::{StartState, Storage};
use super::{Prepared, Process, Stages, Upkeep, with_subscriber};
use crate::protocol::{Body, Event, Flow, Halt, Input, Phase, Result, Task};

use crate::time::Progress;

/// How often a job without checkpoints takes a snapshot, if a connector needs one.
const EVERY: Duration = Duration::from_secs(1);

/// The whole job between two epochs.
pub(crate) struct Snapshot {
    pub inputs: Vec<Input>,
    /// The progress of every node.
    pub progress: Vec<Progress>,
    /// How many tasks will deliver their state.
    pub deliveries: usize,
    pub prepared: Vec<Prepared>,
}

impl Snapshot {
    /// `task` has seen the snapshot's epoch, and none after it.
    pub fn new(task: &Task<'_>, deliveries: usize, prepared: Vec<Prepared>) -> Self {
        Self { inputs: task.inputs().to_vec(), progress: task.progress(), deliveries, prepared }
    }
}

/// Where a run starts from.
#[derive(Default)]
#[cfg_attr(feature = "parallel", derive(Serialize, Deserialize))]
pub(crate) struct Start {
    /// The events that bring the inputs to where the checkpoint has them.
    pub events: Vec<Event>,
    #[cfg(feature = "checkpoint")]
    pub state: StartState,
    pub is_finished: bool,
}

impl Start {
    /// Brings a task's inputs and state to where the checkpoint has them.
    pub fn restore(
        &self,
        _process: &Process<'_>,
        (task, _body): (&Task<'_>, &mut Body<'_>),
        _workers: usize,
    ) -> Flow<Upkeep> {
        self.events.iter().for_each(|event| task.apply(event));
        #[cfg(feature = "checkpoint")]
        if let Some(settings) = &_process.job.checkpoint {
            return self.state.restore((_process, settings), (task, _body), _workers);
        }
        Ok(Upkeep::default())
    }
}

/// The node that has failed, if any, and its error.
pub(super) type NodeError = (Option<usize>, Error);

/// What is done with a snapshot, beside the job.
struct Committer<'a> {
    process: &'a Process<'a>,
    #[cfg(feature = "checkpoint")]
    storage: Option<Storage>,
}

pub(super) struct Coordinator<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    process: &'env Process<'env>,
    /// `None` if only the last snapshot is needed.
    every: Option<Duration>,
    /// Here unless the thread `committing` has it.
    committer: Option<Committer<'env>>,
    committing: Option<ScopedJoinHandle<'scope, (Committer<'env>, Result<(), NodeError>)>>,
    /// Set by that thread before it wakes worker 0.
    has_committed: Arc<AtomicBool>,
    /// When the snapshot in progress was started.
    taking: Option<Instant>,
    /// That snapshot, while its state is being written.
    awaiting: Option<Snapshot>,
    is_last: bool,
    /// When the last snapshot was taken, or the job got going.
    waits_since: Option<Instant>,
    /// The stages' activity as of the last snapshot, so that an idle job saves nothing.
    activity: u64,
    is_stale: bool,
    marks: Marks,
    /// What is to be acknowledged once the sinks are closed.
    last_positions: Positions,
}

impl<'scope, 'env> Coordinator<'scope, 'env> {
    /// Opens the job's checkpoint, if it keeps any.
    pub fn open(
        scope: &'scope Scope<'scope, 'env>,
        process: &'env Process<'env>,
        stages: &impl Stages<'env>,
    ) -> Flow<(Self, Start)> {
        refuse_overwriting(process, stages.reader())?;
        let job = process.job;
        let is_needed =
            job.sources.iter().any(|it| it.acknowledges) || job.sinks.iter().any(|it| it.commits);
        let (every, start) = (is_needed.then_some(EVERY), Start::default());
        #[cfg(feature = "checkpoint")]
        let (storage, every, start) = match &job.checkpoint {
            Some(settings) => {
                let (storage, start) = Storage::open(settings, process, stages)?;
                let every = storage.as_ref().map_or(every, |_| Some(settings.every));
                (storage, every, start)
            }
            None => (None, every, start),
        };
        let coordinator = Self {
            scope,
            process,
            every,
            committer: Some(Committer {
                process,
                #[cfg(feature = "checkpoint")]
                storage,
            }),
            committing: None,
            has_committed: Arc::default(),
            taking: None,
            awaiting: None,
            is_last: false,
            waits_since: None,
            activity: 0,
            is_stale: false,
            marks: Marks::default(),
            last_positions: Positions::new(),
        };
        Ok((coordinator, start))
    }

    /// Does what is due, and returns whether the job is over.
    pub fn poll(&mut self, stages: &impl Stages<'env>) -> Flow<bool> {
        let task = stages.reader();
        if self.has_committed.load(Ordering::Acquire) {
            self.await_commit(task)?;
        }
        if let Some(snapshot) = stages.take_snapshot() {
            (self.awaiting, self.waits_since) = (Some(snapshot), Some(Instant::now()));
        }
        if let Some(snapshot) = self.take_delivered()? {
            self.commit(snapshot, task)?;
            if self.is_last {
                return Ok(true);
            }
        }
        if self.taking.is_some() {
            return Ok(false);
        }
        // The time that restoring has taken is no reason to save.
        self.waits_since.get_or_insert_with(Instant::now);
        self.is_stale = stages.activity() != self.activity;
        self.is_last = stages.completed().has_ended();
        if self.is_last {
            self.await_commit(task)?;
            let is_finished =
                stages.completed().inputs().iter().all(|input| input.phase == Phase::Ended);
            self.process.control.end(if is_finished {
                Ending::Finished
            } else {
                Ending::Suspended
            });
        }
        if self.is_last || self.deadline().is_some_and(|due| due <= Instant::now()) {
            (self.taking, self.activity) = (Some(Instant::now()), stages.activity());
            self.process.has_unsaved_start.store(false, Ordering::Relaxed);
            stages.start_snapshot();
        }
        Ok(false)
    }

    /// The snapshot, once all its state has been written. It waits for the last one's, since no
    /// step may run after that.
    fn take_delivered(&mut self) -> Flow<Option<Snapshot>> {
        let delivered = || self.committer.as_ref().map_or(0, Committer::delivered);
        while self.awaiting.as_ref().is_some_and(|snapshot| delivered() < snapshot.deliveries) {
            match self.is_last {
                false => return Ok(None),
                true if self.process.control.is_cancelled() => return Err(Halt::Job),
                true => thread::sleep(Duration::from_micros(100)),
            }
        }
        Ok(self.awaiting.take())
    }

    /// When the next snapshot is due, if there is anything to save.
    pub fn deadline(&self) -> Option<Instant> {
        let is_ready = self.is_stale && self.taking.is_none() && self.committer.is_some();
        let since = self.waits_since.filter(|_| is_ready)?;
        let is_urgent = self.committer.as_ref().is_some_and(Committer::is_urgent);
        since.checked_add(if is_urgent { Duration::ZERO } else { self.every? })
    }

    fn commit(&mut self, snapshot: Snapshot, task: &Task<'_>) -> Flow {
        let (Some(started), Some(mut committer)) = (self.taking.take(), self.committer.take())
        else {
            unreachable!("one snapshot is taken at a time")
        };
        let mut safe = self.marks.safe_positions(self.process, task, &snapshot);
        if self.is_last {
            std::mem::swap(&mut self.last_positions, &mut safe);
            return committer
                .commit(snapshot, safe, started)
                .map_err(|(node, error)| task.fail(node, error));
        }
        let has_committed = Arc::clone(&self.has_committed);
        let commit = with_subscriber(move || {
            let outcome = committer.commit(snapshot, safe, started);
            has_committed.store(true, Ordering::Release);
            committer.process.control.unparkers[0].unpark();
            (committer, outcome)
        });
        let thread =
            thread::Builder::new().name("checkpoint".into()).spawn_scoped(self.scope, commit);
        let cannot_start =
            |error| task.fail(None, Error::io("cannot start the thread that commits", error));
        self.committing = Some(thread.map_err(cannot_start)?);
        Ok(())
    }

    fn await_commit(&mut self, task: &Task<'_>) -> Flow {
        let Some(thread) = self.committing.take() else { return Ok(()) };
        let panicked = |panic: Box<_>| {
            task.fail(None, Error::panicked("saving a checkpoint panicked", &*panic))
        };
        let (committer, outcome) = thread.join().map_err(panicked)?;
        self.has_committed.store(false, Ordering::Release);
        self.committer = Some(committer);
        outcome.map_err(|(node, error)| task.fail(node, error))
    }

    /// Acknowledges for the last time, once the sinks are closed.
    pub fn finish(self, task: &Task<'_>) -> Flow {
        acknowledge(self.process, self.last_positions)
            .map_err(|(node, error)| task.fail(node, error))
    }
}

impl Committer<'_> {
    fn delivered(&self) -> usize {
        #[cfg(feature = "checkpoint")]
        if let Some(storage) = &self.storage {
            return storage.inbox.len();
        }
        0
    }

    /// Whether a checkpoint should not wait for its time: many changes wait on disk, or a crash
    /// would move a source's start.
    fn is_urgent(&self) -> bool {
        #[cfg(feature = "checkpoint")]
        if let Some(Ok(shared)) = self.process.state.get() {
            let has_unsaved_start = self.process.has_unsaved_start.load(Ordering::Relaxed);
            return shared.backend.wants_checkpoint()
                || has_unsaved_start && self.storage.is_some();
        }
        false
    }
    fn commit(
        &mut self,
        mut snapshot: Snapshot,
        safe: Positions,
        _started: Instant,
    ) -> Result<(), NodeError> {
        let (process, prepared) = (self.process, std::mem::take(&mut snapshot.prepared));
        let call = |index: usize,
                    code: &mut dyn FnMut(
            &dyn super::sinks::AnySink,
            &dataflow_core::Context<'_>,
        ) -> _| {
            let sink = &process.job.sinks[index];
            let called = process
                .caller(sink.spawns, true)
                .call(|| sink.cannot_write(), |cx| code(&*sink.sink, cx));
            called.map_err(|error| (Some(sink.node), error))
        };
        prepared.iter().try_for_each(|it| call(it.sink, &mut |sink, cx| sink.sync(it, cx)))?;
        #[cfg(feature = "checkpoint")]
        if let Some(storage) = &mut self.storage {
            let number = storage.next_number();
            let sizes = storage.save(process, &snapshot, &prepared)?;
            process.control.registry.note_checkpoint(number, sizes, _started.elapsed());
        }
        prepared
            .iter()
            .try_for_each(|it| call(it.sink, &mut |sink, cx| sink.commit(it.clone(), cx)))?;
        acknowledge(process, safe)
    }
}

fn acknowledge(process: &Process<'_>, safe: Positions) -> Result<(), NodeError> {
    safe.into_iter().try_for_each(|(source, splits)| {
        let source = &process.job.sources[source];
        let what = || format!("cannot acknowledge the records of {}", source.name);
        let caller = process.caller(source.spawns, source.is_checkpointed);
        caller
            .call(what, |cx| source.source.acknowledge(splits, cx))
            .map_err(|error| (Some(source.node), error))
    })
}
