//! What workers tell each other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dataflow_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

use super::epochs::Time;
use super::runs::Run;
use crate::protocol::Event;

use crate::sys::lock;
use crate::time::Progress;
use crate::worker::{Epoch, Prepared, Start};

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Message {
    /// From worker 0, before anything else.
    Start(Arc<Start>),
    Report(Box<Report>),
}

/// What one task has made of an epoch, or of a part of it. Only what is new is sent.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub from: usize,
    pub stage: usize,
    pub epoch: Epoch,
    /// The records for the worker that gets this report.
    pub runs: Vec<Run>,
    /// Each with the chunk that orders it.
    pub events: Vec<(u64, Event)>,
    /// The inputs that have been woken since they were last read, and so are not idle.
    pub woken: Vec<usize>,
    pub reached: Vec<Reached>,
    pub progress: Vec<(usize, Progress)>,
    /// The origins that have records in a `map_async`, if they have changed.
    pub in_flight: Option<Vec<usize>>,
    /// How long the task took, if that may slow the job.
    pub busy: Option<Duration>,
    /// In the last epoch: whether the job has finished, and is not suspended.
    pub finishes: Option<bool>,
    pub failure: Option<TaskFailure>,
    /// For worker 0, after a barrier: whether the task will deliver state, and what it has prepared.
    pub delivers: bool,
    pub prepared: Vec<Prepared>,
}

impl Report {
    /// Whether every worker needs it, even with no records.
    pub fn has_news(&self) -> bool {
        !(self.events.is_empty()
            && self.woken.is_empty()
            && self.reached.is_empty()
            && self.progress.is_empty())
            || self.in_flight.is_some()
    }
}

/// The watermark to which a chunk has brought an origin, at a `timestamps` step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Reached {
    pub step: usize,
    pub origin: usize,
    pub chunk: u64,
    pub watermark: i64,
}

/// A task's failure, and its time. The records before that still go through, as on one worker.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TaskFailure {
    pub at: Time,
    pub node: Option<usize>,
    /// `None` if the job is over without an error.
    error: Option<(ErrorKind, String)>,
    /// The error itself, with its source, which only a worker of the same process gets.
    #[serde(skip)]
    original: Arc<Mutex<Option<Error>>>,
}

impl TaskFailure {
    pub fn new(at: Time, node: Option<usize>, original: Option<Error>, process: usize) -> Self {
        let error = original.as_ref().map(|error| match error.kind() {
            // It may be the only one that lacks a file, or cannot reach a server.
            ErrorKind::Io => (ErrorKind::Io, format!("process {process}: {error}")),
            kind => (kind, error.to_string()),
        });
        Self { at, node, error, original: Arc::new(Mutex::new(original)) }
    }

    /// The time from which on records are dropped. Those that leave a `map_async` after the failure
    /// came before it, and are ranked just below this.
    pub fn cutoff(&self) -> Time {
        Time { epoch: self.at.epoch, rank: [&self.at.rank[..], &[u64::MAX]].concat() }
    }

    /// Errors come before quiet ends, and then the earlier one.
    pub fn precedes(&self, other: &Self) -> bool {
        (self.error.is_none(), &self.at) < (other.error.is_none(), &other.at)
    }

    pub fn take_error(&self) -> Option<Error> {
        let (kind, message) = self.error.as_ref()?;
        lock(&self.original).take().or_else(|| Some(Error::new(*kind, message).private()))
    }
}
