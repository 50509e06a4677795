//! Where a running job writes its figures.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::stopwatch::Stopwatch;
use super::{Activity, CheckpointMetrics, Counters, Failure, InputState, JobState, Spread};
use crate::BadRecord;
use crate::secrets::public_message;

/// The figures of one process.
pub(crate) struct Ledger {
    pub id: String,
    /// One for each worker.
    pub sheets: Vec<Arc<Sheet>>,
    pub(super) started: Instant,
    pub(super) ended: OnceLock<(JobState, Instant)>,
    pub(super) failure: OnceLock<Failure>,
    pub(super) checkpoint: Mutex<Option<(CheckpointMetrics, Instant)>>,
}

impl Ledger {
    pub fn new(nodes: usize, workers: usize) -> Self {
        let random = RandomState::new();
        Self {
            id: format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1)),
            started: Instant::now(),
            sheets: (0..workers).map(|_| Arc::new(Sheet::new(nodes))).collect(),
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

    pub fn note_checkpoint(&self, bytes: u64, duration: Duration) {
        let checkpoint = CheckpointMetrics { age: Duration::ZERO, bytes, duration };
        *locked(&self.checkpoint) = Some((checkpoint, Instant::now()));
    }

    /// Notes how the job has ended, unless that is known, and stops its clocks.
    pub fn close(&self, state: JobState) {
        self.ended.get_or_init(|| (state, Instant::now()));
    }
}

/// The figures of one worker, which alone writes them.
pub(crate) struct Sheet {
    /// One for each node.
    pub counters: Vec<Counters>,
    pub(super) stopwatch: Mutex<Stopwatch>,
    report: Mutex<Report>,
}

impl Sheet {
    fn new(nodes: usize) -> Self {
        Self {
            counters: (0..nodes).map(|_| Counters::default()).collect(),
            stopwatch: Mutex::new(Stopwatch::new(nodes)),
            report: Mutex::default(),
        }
    }

    /// Books the time that `work` takes to `activity`.
    pub fn during<R>(&self, activity: Activity, work: impl FnOnce() -> R) -> R {
        let interrupted = locked(&self.stopwatch).switch(activity);
        let result = work();
        locked(&self.stopwatch).switch(interrupted);
        result
    }

    pub fn report(&self) -> MutexGuard<'_, Report> {
        locked(&self.report)
    }
}

/// What a worker knew of its inputs and of event time in its last round.
#[derive(Clone, Default)]
pub(crate) struct Report {
    /// When that was.
    pub at: Option<Instant>,
    pub inputs: Vec<InputReport>,
    pub times: Vec<TimeReport>,
}

#[derive(Clone)]
pub(crate) struct InputReport {
    pub node: usize,
    /// Which round of a `union(for …)` loop made it.
    pub round: usize,
    pub name: Arc<str>,
    /// Never `Idle`, which an input becomes while its worker sleeps.
    pub state: InputState,
    /// Whether it had nothing when it was last asked.
    pub is_waiting: bool,
    /// When its volume last changed.
    pub heard_at: Instant,
    pub volume: Volume,
    pub clients: Option<usize>,
}

impl InputReport {
    pub fn new(node: usize, round: usize, name: &str, now: Instant) -> Self {
        Self {
            node,
            round,
            name: name.into(),
            state: InputState::Connecting,
            is_waiting: false,
            heard_at: now,
            volume: Volume::default(),
            clients: None,
        }
    }
}

/// How much an input has yielded, and has to yield.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Volume {
    pub records: u64,
    pub bytes: Option<u64>,
    pub size: Option<u64>,
}

/// Event time at a node that keeps track of it.
#[derive(Clone)]
pub(crate) struct TimeReport {
    pub node: usize,
    pub watermark: i64,
    pub due: Option<i64>,
    /// The inputs that hold time back, if the node is a `timestamps` step.
    pub spread: Option<Spread<Arc<str>>>,
}

/// A panic cannot leave figures in a state that is worse than stale.
pub(super) fn locked<T>(figures: &Mutex<T>) -> MutexGuard<'_, T> {
    figures.lock().unwrap_or_else(PoisonError::into_inner)
}
