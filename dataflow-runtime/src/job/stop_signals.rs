//! The futures of `stop_on`.
//!
//! A worker polls them before each round. A thread of their own polls them too, and drives their
//! timers and signals, so that they are heard while the job is blocked or busy.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use dataflow_core::{Error, ErrorKind};
use tokio::runtime::{Builder, Handle};
use tokio::sync::Notify;

use crate::protocol::{Control, Result};

pub(crate) type StopSignal<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

pub(crate) struct StopSignals<'a> {
    /// Empty once one of them has completed.
    futures: Mutex<Vec<StopSignal<'a>>>,
    runtime: Handle,
    waker: Arc<SignalWaker>,
}

struct SignalWaker {
    control: Arc<Control>,
    watcher: Notify,
    is_over: AtomicBool,
}

impl Wake for SignalWaker {
    fn wake(self: Arc<Self>) {
        self.watcher.notify_one();
    }
}

/// Ends the watcher, however the job ends.
struct Dismiss<'w>(&'w SignalWaker);

impl Drop for Dismiss<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Ordering::Release);
        self.0.watcher.notify_one();
    }
}

impl<'a> StopSignals<'a> {
    /// Runs `job` while `futures` are watched, and gives it a way to poll them too. This thread
    /// must not be driving a tokio runtime.
    pub fn watch<T>(
        futures: Vec<StopSignal<'a>>,
        control: Arc<Control>,
        job: impl FnOnce(Option<&(dyn Fn() + Sync)>) -> Result<T>,
    ) -> Result<T> {
        if futures.is_empty() {
            return job(None);
        }
        let cannot_watch = |error| Error::io("cannot watch for `stop_on`", error);
        let runtime = Builder::new_current_thread().enable_all().build().map_err(cannot_watch)?;
        let waker = SignalWaker { control, watcher: Notify::new(), is_over: false.into() };
        let (futures, waker) = (Mutex::new(futures), Arc::new(waker));
        let signals = Self { futures, runtime: runtime.handle().clone(), waker };
        thread::scope(|scope| {
            let watcher = thread::Builder::new().name("stop_on".into()).spawn_scoped(scope, || {
                // Without its watcher, as after a signal's panic, nothing could stop the job.
                let _stops = Stop(&signals.waker.control);
                runtime.block_on(signals.poll_until_over());
                runtime.shutdown_background();
            });
            let (watcher, dismiss) = (watcher.map_err(cannot_watch)?, Dismiss(&signals.waker));
            let outcome = job(Some(&|| signals.poll()));
            drop(dismiss);
            watcher.join().map_err(|panic| Error::panicked("`stop_on` panicked", &*panic))?;
            outcome
        })
    }

    async fn poll_until_over(&self) {
        while !self.waker.is_over.load(Ordering::Acquire) {
            self.poll();
            self.waker.watcher.notified().await;
        }
    }

    /// Stops the job if one has completed.
    pub fn poll(&self) {
        let (_entered, waker) = (self.runtime.enter(), Waker::from(Arc::clone(&self.waker)));
        let (mut futures, mut cx) = (self.lock(), Context::from_waker(&waker));
        if futures.iter_mut().any(|signal| signal.as_mut().poll(&mut cx).is_ready()) {
            futures.clear();
            self.waker.control.stop();
        }
    }

    /// One that has panicked is not polled again.
    fn lock(&self) -> MutexGuard<'_, Vec<StopSignal<'a>>> {
        self.futures.lock().unwrap_or_else(|poisoned| {
            let mut futures = PoisonError::into_inner(poisoned);
            futures.clear();
            futures
        })
    }
}

struct Stop<'c>(&'c Control);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// Fails if `run` has blocked the only thread of `host`, whose timers and tasks a signal may need.
pub(crate) fn refuse_if_blocked(host: &Handle) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(1);
    // `run` may also have been called in `spawn_blocking`, where it blocks nothing.
    let (answer, answered) = mpsc::channel();
    host.spawn(async move { answer.send(()) });
    if answered.recv_timeout(PATIENCE) != Err(mpsc::RecvTimeoutError::Timeout) {
        return Ok(());
    }
    let message = "`run` blocks the only thread of this tokio runtime, so the future of `stop_on` \
                   might never complete. `.await` the job instead, or run it in `spawn_blocking`";
    Err(Error::new(ErrorKind::Config, message))
}
