//! What a running job shares with other threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;
use std::time::Duration;

use memchr::memmem::Finder;
use tokio::sync::Notify;

use crate::metrics::Ledger;
use crate::sources::lines::Needles;
use crate::{Graph, Metrics};

pub(crate) struct Control {
    pub graph: Graph,
    pub ledger: Ledger,
    /// See [`Needles::into_sieves`].
    pub sieves: Vec<Option<Finder<'static>>>,
    stopping: AtomicBool,
    cancelled: AtomicBool,
    bell: Notify,
}

impl Control {
    /// For a process that runs so many `workers`.
    pub fn new(graph: Graph, needles: Needles, workers: usize) -> Arc<Self> {
        Arc::new(Self {
            ledger: Ledger::new(graph.nodes.len(), workers),
            sieves: needles.into_sieves(&graph),
            graph,
            stopping: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            bell: Notify::new(),
        })
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Release);
        self.ring();
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Release);
        self.ring();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Acquire)
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn metrics(&self) -> Metrics {
        self.ledger.read(&self.graph)
    }

    /// Notes, for the metrics, that a checkpoint of this size has just been completed.
    #[cfg_attr(not(feature = "checkpoint"), allow(dead_code))]
    pub fn checkpointed(&self, bytes: u64, duration: Duration) {
        self.ledger.note_checkpoint(bytes, duration);
    }

    /// Makes the engine run another round.
    pub fn ring(&self) {
        self.bell.notify_one();
    }

    pub async fn rung(&self) {
        self.bell.notified().await;
    }
}

impl Wake for Control {
    fn wake(self: Arc<Self>) {
        self.ring();
    }
}

/// The waker of one input, so that a round polls only the inputs that have news.
pub(crate) struct InputSignal {
    woken: AtomicBool,
    control: Arc<Control>,
}

impl InputSignal {
    pub fn new(control: Arc<Control>) -> Arc<Self> {
        Arc::new(Self { woken: AtomicBool::new(false), control })
    }

    pub fn take(&self) -> bool {
        self.woken.load(Ordering::Relaxed) && self.woken.swap(false, Ordering::Acquire)
    }
}

impl Wake for InputSignal {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        self.control.ring();
    }
}
