//! What a running job shares with other threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Wake;
use std::time::{Duration, Instant};

use memchr::memmem::Finder;
use tokio::runtime::Handle;
use tokio::sync::Notify;

use crate::metrics::Ledger;
use crate::sources::lines::Needles;
use crate::{Graph, Metrics};

/// How long a stopped job waits for a sink that takes nothing, or for a step that never ends.
pub(super) const STOP_GRACE: Duration = Duration::from_secs(3);

/// The tokio runtime in which a job was started, on which its closures spawn their tasks.
pub(crate) struct Host {
    pub runtime: Handle,
    /// Whether it is sure to run for as long as the job does, so that futures may rely on it.
    pub is_driven: bool,
}

pub(crate) struct Control {
    pub graph: Graph,
    pub ledger: Ledger,
    /// See [`Needles::into_sieves`].
    pub sieves: Vec<Option<Finder<'static>>>,
    pub host: Option<Host>,
    /// The job's own, once it runs.
    pub runtime: OnceLock<Handle>,
    stopped_at: OnceLock<Instant>,
    /// Whether it is stopped or cancelled, for loops that can afford only one test.
    interrupted: AtomicBool,
    cancelled: AtomicBool,
    bell: Notify,
}

impl Control {
    /// For a process that runs so many `workers`.
    pub fn new(graph: Graph, needles: Needles, workers: usize, host: Option<Host>) -> Arc<Self> {
        Arc::new(Self {
            ledger: Ledger::new(graph.nodes.len(), workers),
            sieves: needles.into_sieves(&graph),
            graph,
            host,
            runtime: OnceLock::new(),
            stopped_at: OnceLock::new(),
            interrupted: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            bell: Notify::new(),
        })
    }

    pub fn stop(&self) {
        self.stopped_at.get_or_init(Instant::now);
        self.interrupted.store(true, Ordering::Release);
        self.ring();
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Release);
        self.interrupted.store(true, Ordering::Release);
        self.ring();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopped_at.get().is_some()
    }

    /// Whether it was stopped so long ago that it should have ended.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.stopped_at.get().is_some_and(|stopped_at| stopped_at.elapsed() > STOP_GRACE)
    }

    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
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
