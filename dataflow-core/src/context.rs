//! What a connector may ask of the job that calls it.

use std::pin::pin;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind};

/// The job's side of a call to a connector.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    host: &'c dyn Host,
    records: usize,
    bytes: usize,
}

/// How a job ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// Every input has ended, or the job was stopped and has no checkpoint to go on from.
    Finished,
    /// It was stopped, and its next run goes on from its checkpoint.
    Suspended,
    /// It was cancelled, or its output was closed.
    Cancelled,
    /// It returns an error.
    Failed,
}

/// What the runtime implements for a [`Context`].
#[doc(hidden)]
pub trait Host {
    /// Blocks until `poll` is ready. Returns `false` if the job gives up first.
    fn wait(&self, patience: Duration, poll: &mut dyn FnMut(&Waker) -> Poll<()>) -> bool;
    fn waker(&self) -> &Waker;
    fn worker(&self) -> usize;
    fn is_checkpointed(&self) -> bool;
    fn interrupted_at(&self) -> Option<Instant>;
    fn ending(&self) -> Option<Ending>;
}

impl<'c> Context<'c> {
    #[doc(hidden)]
    #[inline]
    pub fn new(host: &'c dyn Host) -> Self {
        Self { host, records: 1, bytes: 1 }
    }

    #[doc(hidden)]
    pub fn with_limits(self, records: usize, bytes: usize) -> Self {
        Self { records, bytes, ..self }
    }

    /// The most records that this read should yield: at least 1. The job sizes its batches by
    /// how long they take, which keeps its latency low.
    pub fn limit(&self) -> usize {
        self.records
    }

    /// About the most bytes that this read should take, so that they stay in the processor's cache.
    pub fn byte_limit(&self) -> usize {
        self.bytes
    }

    /// Has the job call again: a reader or an enumerator that had nothing, or a writer's `flush`.
    pub fn waker(&self) -> &'c Waker {
        self.host.waker()
    }

    /// What to poll a future with, so that it wakes the job.
    pub fn task(&self) -> task::Context<'c> {
        task::Context::from_waker(self.waker())
    }

    /// Waits for `future`, which may use tokio.
    ///
    /// It fails if the job is cancelled, or has been stopped and has waited here for 3 seconds.
    /// A writer that waits slows the sources. A reader may wait only if its source
    /// [blocks](crate::Source::BLOCKS).
    pub fn block_on<F: Future>(&self, future: F) -> Result<F::Output, Error> {
        self.block_on_patiently(Duration::ZERO, future)
    }

    /// As [`Self::block_on`], but it goes on for `patience` after the job is cancelled.
    pub fn block_on_patiently<F: Future>(
        &self,
        patience: Duration,
        future: F,
    ) -> Result<F::Output, Error> {
        let (mut future, mut output) = (pin!(future), None);
        self.host.wait(patience, &mut |waker| {
            let polled = future.as_mut().poll(&mut task::Context::from_waker(waker));
            polled.map(|value| output = Some(value))
        });
        let undelivered = "its last records, and all after them, were not delivered";
        output.ok_or_else(|| Error::new(ErrorKind::Undelivered, undelivered))
    }

    /// The number of the worker that calls, from 0 and across all processes.
    pub fn worker(&self) -> usize {
        self.host.worker()
    }

    /// Whether the job saves this connector's positions, or what it prepares, in checkpoints.
    pub fn is_checkpointed(&self) -> bool {
        self.host.is_checkpointed()
    }

    /// When the job was stopped, was cancelled, failed or came to its end. Connectors that count
    /// their last wait from here share it, and do not add to each other's.
    pub fn interrupted_at(&self) -> Option<Instant> {
        self.host.interrupted_at()
    }

    /// How the job ends. It is known in a writer's last `prepare`, and in `close`.
    pub fn ending(&self) -> Option<Ending> {
        self.host.ending()
    }
}
