//! What workers tell each other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::lock;
use super::runs::Run;
use super::shift::Reached;
use crate::checkpoint::Part;
use crate::engine::{Assignment, Phase, Position, Turn};
use crate::time::Progress;
use crate::{BadRecord, Error, ErrorKind};

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Letter {
    /// From the leader of a job with checkpoints, before the first round.
    Resume(Resume),
    /// From the leader, to start a round.
    Orders(Orders),
    /// From the leader, in place of orders.
    Dismissal,
    /// From each worker, after its part of a site.
    Report(Report),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Resume {
    /// The nodes that have state.
    pub stateful: Vec<usize>,
    pub parts: Vec<Part>,
    /// The partitions that the state may refer to, each with the input of its topic.
    pub partitions: Vec<(usize, Position)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Orders {
    /// The partitions that have been found since the last round.
    pub assignments: Vec<Assignment>,
    /// That of the sources and `Spread` steps, so that all workers see an input end at once.
    pub progress: Vec<(usize, Progress)>,
    /// The inputs of this worker's process to draw from, and for how long.
    pub offers: Vec<Offer>,
    pub time_to_draw: Duration,
    /// For a worker of another process: the lines that the leader has drawn for it.
    pub chunks: Vec<(Heading, String)>,
    /// Whether a checkpoint follows the round.
    pub saves: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Offer {
    pub input: usize,
    pub node: usize,
    pub member: usize,
    pub closing: bool,
    /// Whether it is ahead in event time, and yields only one record.
    pub is_ahead: bool,
}

impl Offer {
    pub fn turn(self, limit: usize) -> Turn {
        Turn {
            input: self.input,
            node: self.node,
            member: self.member,
            limit,
            closing: self.closing,
        }
    }
}

/// What the workers of a process have drawn from an input in one round.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Harvest {
    pub input: usize,
    pub phase: Phase,
    pub records: u64,
    /// For a partition that has had messages: the offset to read next.
    pub offset: Option<i64>,
}

impl Harvest {
    pub fn new(input: usize) -> Self {
        Self { input, phase: Phase::Ready, records: 0, offset: None }
    }
}

/// Names a batch. Those of one input are numbered in its order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum ChunkId {
    /// One of the embedded engine's.
    Led(u64),
    Drawn {
        input: usize,
        number: u64,
    },
    /// The results that the passing of time has released.
    Released,
}

/// What goes with a chunk of lines.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Heading {
    pub offer: Offer,
    pub id: ChunkId,
    pub lines_before: u64,
    /// A line that could not be read. The chunk then has no text.
    pub rejected: Option<BadRecord>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Report {
    /// The records for the worker that gets this report.
    pub runs: Vec<Run>,
    pub reached: Vec<(ChunkId, Reached)>,
    pub progress: Vec<(usize, Progress)>,
    /// How soon an operator needs another round.
    pub wake_in: Option<Duration>,
    /// How long the steps after an exchange have taken.
    pub busy: Duration,
    pub failure: Option<Failure>,
    /// From the first worker of each process.
    pub harvests: Vec<Harvest>,
    /// For a checkpoint: the state of this worker's keys.
    pub parts: Vec<Part>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Failure {
    pub cutoff: Cutoff,
    /// `None` if the job is over without an error.
    pub error: Option<(ErrorKind, String)>,
    /// The error itself, with its source, which only a worker of the same process gets.
    #[serde(skip)]
    pub original: Arc<Mutex<Option<Error>>>,
}

impl Failure {
    pub fn new(cutoff: Cutoff, original: Option<Error>) -> Self {
        let error = original.as_ref().map(|error| (error.kind(), error.to_string()));
        Self { cutoff, error, original: Arc::new(Mutex::new(original)) }
    }

    pub fn take_error(&self) -> Option<Error> {
        let (kind, message) = self.error.as_ref()?;
        lock(&self.original).take().or_else(|| Some(Error::new(*kind, message)))
    }
}

/// A place in the input. The records before a failure's still go through, as on one worker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Cutoff {
    pub chunk: ChunkId,
    pub order: i64,
}

impl Cutoff {
    /// The last place in `chunk` that does not come after this one, if any does not.
    pub fn last_order_in(self, chunk: ChunkId) -> Option<i64> {
        match (self.chunk, chunk) {
            _ if chunk == self.chunk => Some(self.order),
            (ChunkId::Drawn { input: own, .. }, ChunkId::Drawn { input, .. }) if own != input => {
                Some(i64::MAX)
            }
            _ => (chunk < self.chunk).then_some(i64::MAX),
        }
    }
}

/// Sends an instant as its age, since processes share no clock.
pub(crate) mod as_age {
    use super::{Deserialize, Duration, Instant, Serialize};

    pub fn serialize<S: serde::Serializer>(
        instant: &Instant,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        instant.elapsed().serialize(serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Instant, D::Error> {
        let now = Instant::now();
        Ok(now.checked_sub(Duration::deserialize(deserializer)?).unwrap_or(now))
    }
}
