//! Where a running job writes its figures.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use dataflow_core::BadRecord;

use super::stopwatch::Stopwatch;
use super::{Activity, CheckpointMetrics, Counters, Failure, InputState, JobState, Skew};
use crate::sys::lock;
use crate::text::secrets::public_message;

/// The figures of one process.
pub(crate) struct Registry {
    pub id: String,
    /// One for each worker.
    pub recorders: Vec<Arc<Recorder>>,
    pub(super) started: Instant,
    pub(super) ended: OnceLock<(JobState, Instant)>,
    pub(super) failure: OnceLock<Failure>,
    pub(super) checkpoint: Mutex<Option<(CheckpointMetrics, Instant)>>,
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
            checkpoint: Mutex::new(None),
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

    pub fn note_checkpoint(&self, (bytes, written): (u64, u64), duration: Duration) {
        let checkpoint = CheckpointMetrics { age: Duration::ZERO, bytes, written, duration };
        *lock(&self.checkpoint) = Some((checkpoint, Instant::now()));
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
    pub inputs: Vec<InputReport>,
    /// By node.
    pub times: BTreeMap<usize, TimeReport>,
}

#[derive(Clone)]
pub(crate) struct InputReport {
    pub node: usize,

    pub name: Arc<str>,
    /// Never `Idle`, which an input becomes while its worker sleeps.
    pub state: InputState,
    /// Whether it had nothing when it was last asked.
    pub is_waiting: bool,
    /// When it last yielded anything.
    pub heard_at: Instant,
    pub records: u64,
    pub volume: dataflow_core::Volume,
    pub clients: Option<usize>,
}

/// Event time at a node that keeps track of it.
#[derive(Clone)]
pub(crate) struct TimeReport {
    pub watermark: i64,
    pub due: Option<i64>,
    /// The inputs that hold time back, if the node is a `timestamps` step.
    pub skew: Option<Skew<Arc<str>>>,
}
