//! Where a running job writes its figures.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use dataflow_core::BadRecord;
use serde::{Deserialize, Serialize};

use super::cluster::Members;
use super::stopwatch::Stopwatch;
use super::{Activity, CheckpointMetrics, Counters, Failure, InputState, JobState, StateSize};
use crate::sys::lock;
use crate::text::secrets::public_message;

const RECENT_CHECKPOINTS: usize = 10;

/// The figures of one process.
pub(crate) struct Registry {
    pub id: String,
    /// One for each worker.
    pub recorders: Vec<Arc<Recorder>>,
    pub(super) started: Instant,
    pub(super) ended: OnceLock<(JobState, Instant)>,
    pub(super) failure: OnceLock<Failure>,
    /// For each source, how many records earlier runs have read. Set if the job is resumed.
    pub(super) earlier_records: OnceLock<Vec<u64>>,
    pub(super) is_suspended: AtomicBool,
    /// Newest first, each with when it was completed.
    pub(super) checkpoints: Mutex<VecDeque<(CheckpointMetrics, Instant)>>,
    /// By node.
    pub(super) state_sizes: Mutex<BTreeMap<usize, StateSize>>,
    pub(super) members: Mutex<Members>,
}

impl Registry {
    pub fn new(nodes: usize, workers: usize) -> Self {
        let random = RandomState::new();
        Self {
            id: format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1)),
            started: Instant::now(),
            recorders: (0..workers).map(|_| Arc::new(Recorder::new(nodes))).collect(),
            ended: OnceLock::new(),
            failure: OnceLock::new(),
            earlier_records: OnceLock::new(),
            is_suspended: AtomicBool::new(false),
            checkpoints: Mutex::default(),
            state_sizes: Mutex::default(),
            members: Mutex::default(),
        }
    }

    /// Notes why the job fails, unless that is known. `message` must not quote a record.
    pub fn note_failure(&self, step: Option<usize>, message: String) {
        self.failure.get_or_init(|| Failure { step, message: public_message(&message) });
    }

    /// Notes a failure whose cause may quote a record, by `what` it is and where it came from.
    pub fn note_private_failure(
        &self,
        step: Option<usize>,
        what: &str,
        record: Option<&BadRecord>,
    ) {
        let place = match record {
            Some(BadRecord { input: Some(input), line: Some(line), .. }) => {
                format!("{input}, line {line}: ")
            }
            Some(BadRecord { input: Some(input), .. }) => format!("{input}: "),
            _ => String::new(),
        };
        let why = "The cause may quote a record, so it is only in the error that the job returns.";
        self.note_failure(step, format!("{place}{what}. {why}"));
    }

    pub fn failed_step(&self) -> Option<usize> {
        self.failure.get()?.step
    }

    pub fn note_checkpoint(&self, number: u64, (bytes, written): (u64, u64), duration: Duration) {
        let checkpoint =
            CheckpointMetrics { number, age: Duration::ZERO, bytes, written, duration };
        let recent = &mut *lock(&self.checkpoints);
        recent.push_front((checkpoint, Instant::now()));
        recent.truncate(RECENT_CHECKPOINTS);
    }

    pub fn note_state_sizes(&self, by_node: BTreeMap<usize, StateSize>) {
        *lock(&self.state_sizes) = by_node;
    }

    /// Notes that the job goes on from a checkpoint, by which each source had read so many records.
    pub fn note_resumption(&self, earlier_records: Vec<u64>) {
        self.earlier_records.get_or_init(|| earlier_records);
    }

    pub fn note_suspension(&self) {
        self.is_suspended.store(true, Ordering::Relaxed);
    }

    /// Books the time that `wait` takes as every worker's waiting. None may have started.
    pub fn while_all_wait<R>(&self, wait: impl FnOnce() -> R) -> R {
        let switch = |activity| {
            self.recorders
                .iter()
                .for_each(|recorder| _ = lock(&recorder.stopwatch).switch(activity));
        };
        switch(Activity::Waiting);
        let result = wait();
        switch(Activity::Computing);
        result
    }

    /// Notes how the job has ended, unless that is known, and stops its clocks.
    pub fn close(&self, state: JobState) {
        self.ended.get_or_init(|| (state, Instant::now()));
    }
}

/// The figures of one worker, which alone writes them.
pub(crate) struct Recorder {
    /// One for each node.
    pub counters: Vec<Counters>,
    pub(super) stopwatch: Mutex<Stopwatch>,
    report: Mutex<Report>,
}

impl Recorder {
    fn new(nodes: usize) -> Self {
        Self {
            counters: (0..nodes).map(|_| Counters::default()).collect(),
            stopwatch: Mutex::new(Stopwatch::new(nodes)),
            report: Mutex::default(),
        }
    }

    /// Books the time that `work` takes to `activity`.
    pub fn during<R>(&self, activity: Activity, work: impl FnOnce() -> R) -> R {
        let interrupted = lock(&self.stopwatch).switch(activity);
        let result = work();
        lock(&self.stopwatch).switch(interrupted);
        result
    }

    pub fn report(&self) -> MutexGuard<'_, Report> {
        lock(&self.report)
    }
}

/// What a worker knew of its inputs and of event time in its last round.
#[derive(Clone, Default)]
pub(crate) struct Report {
    /// When that was.
    pub at: Option<Instant>,
    /// One for each place in the table of inputs. `None` for a split that has ended.
    pub inputs: Vec<Option<InputReport>>,
    /// By node, each with when it was first reported.
    pub times: BTreeMap<usize, (StepTime, Instant)>,
    /// The origins before each `timestamps` step, by node. Only worker 0 reports them.
    pub origins: BTreeMap<usize, Vec<OriginTime>>,
}

#[derive(Clone)]
pub(crate) struct InputReport {
    pub node: usize,
    /// If it is a split, the index of its source.
    pub source: Option<usize>,
    pub name: Arc<str>,
    /// Never `Idle`, which an input becomes while its worker sleeps.
    pub state: InputState,
    /// Whether it had nothing when it was last asked.
    pub is_waiting: bool,
    /// When it last yielded anything.
    pub heard_at: Instant,
    pub records: u64,
    pub volume: dataflow_core::Volume,
    /// `None` unless it is an enumerator.
    pub open_splits: Option<usize>,
    pub accepts_clients: bool,
}

/// Event time at a node that keeps track of it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct StepTime {
    pub watermark: i64,
    pub due: Option<i64>,
    pub follows_clock: bool,
    pub is_idle: bool,
}

/// Event time of one origin, as a `timestamps` step has it.
#[derive(Clone, Copy)]
pub(crate) struct OriginTime {
    pub origin: usize,
    pub watermark: i64,
    pub is_idle: bool,
}
