//! What the engine knows of each input.

use std::sync::Arc;
use std::task::Waker;

use tokio::time::Instant;

use super::control::{Control, InputSignal};
use crate::metrics::Volume;

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "parallel", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Phase {
    /// It may have records.
    Ready,
    /// It had none, and has not woken the engine since.
    Waiting,
    /// As `Waiting`, but its broker may have records, so it is not silent.
    #[cfg_attr(not(feature = "kafka"), allow(dead_code))]
    Behind,
    /// It is read no further in this run, but a checkpoint has it go on in the next.
    Suspended,
    Ended,
}

impl Phase {
    /// That of a source of values, which may have fallen short of a batch.
    #[inline]
    pub fn after_polling(is_pending: bool, fell_short: bool) -> Self {
        match (is_pending, fell_short) {
            (true, _) => Self::Waiting,
            (false, true) => Self::Ended,
            (false, false) => Self::Ready,
        }
    }
}

/// An input's part in a `listen` source. A Kafka topic is a listener too, and its partitions
/// are clients that keep their places.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Party {
    /// None: it belongs to another source.
    Alone,
    /// It yields no records, and stands for the clients that are yet to come.
    Listener { clients: usize },
    /// Its place among the inputs goes to a later client, once every operator has seen it end.
    Client { listener: usize },
}

pub(crate) struct Input {
    pub node: usize,
    /// Which member of a `union(for …)` it is; 0 outside one.
    pub member: usize,
    pub name: String,
    pub party: Party,
    pub phase: Phase,
    /// How often it has been polled, and when last. A `timestamps` step measures
    /// silence by these, so that an input which the engine was too busy to ask is never idle.
    pub polls: u64,
    pub polled_at: Instant,
    /// Its watermark, if it holds event time back.
    pub watermark: Option<i64>,
    pub volume: Volume,
    pub is_connecting: bool,
    /// How many records, or lines of a CSV file, an earlier run has read.
    pub resumes_after: u64,
    #[cfg(feature = "checkpoint")]
    pub bookmark: Option<crate::sources::lines::Bookmark>,
    /// If it is a topic.
    pub partitions: super::partitions::Partitions,
    /// If it is a partition, its place among those of its topic.
    #[cfg_attr(not(any(feature = "checkpoint", feature = "kafka")), allow(dead_code))]
    pub partition: Option<usize>,
    pub signal: Arc<InputSignal>,
}

impl Input {
    pub fn new(node: usize, member: usize, name: String, control: &Arc<Control>) -> Self {
        Self {
            node,
            member,
            name,
            party: Party::Alone,
            phase: Phase::Ready,
            polls: 0,
            polled_at: Instant::now(),
            watermark: None,
            volume: Volume::default(),
            is_connecting: true,
            resumes_after: 0,
            #[cfg(feature = "checkpoint")]
            bookmark: None,
            partitions: Default::default(),
            partition: None,
            signal: InputSignal::new(Arc::clone(control)),
        }
    }

    pub fn waker(&self) -> Waker {
        Waker::from(Arc::clone(&self.signal))
    }
}
