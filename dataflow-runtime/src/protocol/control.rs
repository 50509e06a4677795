//! What all the threads of a running job share.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Wake;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use dataflow_core::Ending;
use memchr::memmem::Finder;
use tokio::runtime::Handle;
use tokio::sync::Notify;

use super::Needles;
use crate::graph::Graph;
use crate::metrics::{Metrics, Registry, Scope};
use crate::sys::lock;

/// How long a stopped job waits for a sink that takes nothing, or for a step that never ends.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(3);

/// The tokio runtime in which a job was started, on which its closures spawn their tasks.
pub(crate) struct Service {
    pub runtime: Handle,
    /// Whether it is sure to run for as long as the job does, so that futures may rely on it.
    pub is_driven: bool,
}

pub(crate) struct Control {
    pub graph: Graph,
    pub registry: Registry,
    /// See [`Needles::into_prefilters`].
    pub prefilters: Vec<Option<Finder<'static>>>,
    pub service: Option<Service>,
    /// The job's own, once it runs.
    pub runtime: OnceLock<Handle>,
    /// One for each worker of this process.
    pub unparkers: Vec<Arc<Unparker>>,
    stopped_at: OnceLock<Instant>,
    /// Whether it is stopped or cancelled, for loops that can afford only one test.
    interrupted: AtomicBool,
    cancelled: AtomicBool,
    abandoned: AtomicBool,
    /// Notified when it is stopped, cancelled or abandoned.
    interruption: Notify,
    ending: Mutex<Option<Ending>>,
    ending_since: OnceLock<Instant>,
}

impl Control {
    /// For a process that runs so many `workers`.
    pub fn new(
        graph: Graph,
        needles: Needles,
        workers: usize,
        service: Option<Service>,
    ) -> Arc<Self> {
        Arc::new(Self {
            registry: Registry::new(graph.nodes.len(), workers),
            prefilters: needles.into_prefilters(&graph),
            graph,
            service,
            runtime: OnceLock::new(),
            unparkers: (0..workers).map(|_| Arc::default()).collect(),
            stopped_at: OnceLock::new(),
            interrupted: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            abandoned: AtomicBool::new(false),
            interruption: Notify::new(),
            ending: Mutex::new(None),
            ending_since: OnceLock::new(),
        })
    }

    pub fn stop(&self) {
        self.stopped_at.get_or_init(Instant::now);
        self.interrupt();
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Release);
        self.interrupt();
    }

    /// Says that a failed job has delivered what it can, so that connectors stop waiting.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Release);
        self.interruption.notify_waiters();
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Acquire)
    }

    fn interrupt(&self) {
        self.ending_since.get_or_init(Instant::now);
        self.interrupted.store(true, Ordering::Release);
        self.interruption.notify_waiters();
        self.unpark_all();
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

    /// Waits until `holds` does, which asks whether it is stopped, cancelled or abandoned.
    pub async fn until(&self, holds: fn(&Self) -> bool) {
        loop {
            let interruption = pin!(self.interruption.notified());
            if holds(self) {
                return;
            }
            interruption.await;
        }
    }

    /// Says how the job ends. A failure overrides what was said before.
    pub fn end(&self, ending: Ending) {
        self.ending_since.get_or_init(Instant::now);
        let known = &mut *lock(&self.ending);
        if known.is_none() || ending == Ending::Failed {
            *known = Some(ending);
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        *lock(&self.ending)
    }

    pub fn ending_since(&self) -> Option<Instant> {
        self.ending_since.get().copied()
    }

    /// The service's runtime, if futures may rely on it.
    #[inline]
    pub fn driven_service(&self) -> Option<&Handle> {
        self.service.as_ref().filter(|service| service.is_driven).map(|service| &service.runtime)
    }

    /// The runtime to enter within the job's closure before polling a user's future, if that is not
    /// the one that closures see: the service's may be blocked, or gone.
    #[inline]
    pub fn runtime_for_futures(&self) -> Option<&Handle> {
        self.service.as_ref().filter(|service| !service.is_driven).and(self.runtime.get())
    }

    pub fn metrics(&self) -> Metrics {
        self.registry.read(&self.graph, Scope::Process)
    }

    pub fn unpark_all(&self) {
        self.unparkers.iter().for_each(|unparker| unparker.unpark());
    }
}

/// Wakes one worker, whether it sleeps in tokio or is parked by timely.
#[derive(Default)]
pub(crate) struct Unparker {
    notify: Notify,
    parked: OnceLock<Thread>,
    is_unparked: AtomicBool,
    /// Whether an operator or a writer has asked to be advanced.
    wants_advance: AtomicBool,
}

impl Unparker {
    pub fn unpark(&self) {
        self.is_unparked.store(true, Ordering::Release);
        match self.parked.get() {
            Some(thread) => thread.unpark(),
            None => self.notify.notify_one(),
        }
    }

    pub async fn unparked(&self) {
        self.notify.notified().await;
    }

    /// Has it unpark this thread from now on.
    pub fn unpark_this_thread(&self) {
        self.parked.get_or_init(thread::current);
    }

    /// Whether it has been used since it was last asked.
    pub fn take_unpark(&self) -> bool {
        self.is_unparked.swap(false, Ordering::AcqRel)
    }

    pub fn take_advance_request(&self) -> bool {
        self.wants_advance.swap(false, Ordering::AcqRel)
    }
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.wants_advance.store(true, Ordering::Release);
        self.unpark();
    }
}
