//! How a worker waits within a batch, and when it gives up.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::Worker;
use super::control::STOP_GRACE;
use crate::warning::warn;
use crate::wiring::{Flow, Halt};
use crate::{Activity, Error, ErrorKind, Transformation};

impl Worker {
    /// Waits for `future` on behalf of `node`, unless the job is cancelled. No input is read
    /// meanwhile, which is how a slow step slows the sources.
    pub fn block_on<F: Future>(&self, node: usize, future: F) -> Flow<F::Output> {
        let future = pin!(future);
        self.blocked(node, || self.wait_for(self.on_host(future)))?.ok_or(Halt::Job)
    }

    /// As [`Self::block_on`], but leaves the outlets as they are.
    pub fn wait_for<F: Future>(&self, future: F) -> Option<F::Output> {
        self.race(future, self.until_cancelled())
    }

    /// As [`Self::block_on`], for a sink. If the job gives up on it, it says what is `undelivered`.
    pub fn deliver<F: Future>(&self, node: usize, undelivered: &str, future: F) -> Flow<F::Output> {
        let future = pin!(future);
        let wait = || self.wait_for_sink(Duration::ZERO, self.on_host(future));
        let delivered = self.blocked(node, wait)?;
        delivered.ok_or_else(|| self.give_up(node, undelivered))
    }

    /// Waits for a sink to take something. It gives up once the job has been cancelled for
    /// `patience`, or stopped for [`STOP_GRACE`].
    pub fn wait_for_sink<F: Future>(&self, patience: Duration, future: F) -> Option<F::Output> {
        let gives_up = async {
            while !self.control.is_interrupted() {
                self.control.rung().await;
            }
            let cancelled = tokio::time::timeout(STOP_GRACE, self.until_cancelled()).await;
            if cancelled.is_ok() && !patience.is_zero() {
                tokio::time::sleep(patience).await;
            }
        };
        self.race(future, gives_up)
    }

    /// Ends the job without what a sink has not taken. That is no failure of one that is cancelled.
    #[cold]
    pub fn give_up(&self, node: usize, undelivered: impl Display) -> Halt {
        if self.control.is_cancelled() || self.failure.borrow().is_some() {
            let step = &self.graph().nodes[node];
            warn(format_args!("`{}` at {} was blocked: {undelivered}", step.kind, step.location()));
            return Halt::Job;
        }
        let message = format!(
            "the job was stopped, and this sink took nothing for {STOP_GRACE:?}: {undelivered}"
        );
        self.fail_openly(node, Error::new(ErrorKind::Undelivered, message))
    }

    /// The runtime to enter before polling a user's future, if that is not the one that closures
    /// see: the caller's may be blocked, or gone.
    #[inline]
    pub fn runtime_for_futures(&self) -> Option<&Handle> {
        let host = self.control.host.as_ref();
        host.filter(|host| !host.is_driven).and(self.control.runtime.get())
    }

    /// Has `future` see the caller's runtime, if it may, though the job's own waits for it.
    fn on_host<F: Future>(&self, future: Pin<&mut F>) -> impl Future<Output = F::Output> {
        let (host, mut future) = (self.control.host.as_ref().filter(|host| host.is_driven), future);
        poll_fn(move |cx| {
            let _entered = host.map(|host| host.runtime.enter());
            future.as_mut().poll(cx)
        })
    }

    /// Outside a tokio service, the tasks that closures spawn run on the job's runtime, and would
    /// die with it. Those of an async step are left, since a client's connections never end.
    pub(super) fn await_tasks(&self) -> Flow {
        let alive = || self.runtime().metrics().num_alive_tasks();
        let is_async = |node: &Transformation| matches!(node.kind, "map_async" | "sink" | "stream");
        if alive() == 0 || self.graph().nodes.iter().any(is_async) {
            return Ok(());
        }
        let (mut fewest, mut since) = (alive(), Instant::now());
        while alive() > 0 && !self.control.is_cancelled() {
            if alive() < fewest {
                (fewest, since) = (alive(), Instant::now());
            } else if since.elapsed() > STOP_GRACE {
                let message = format!(
                    "{fewest} tasks that closures have spawned were still running {STOP_GRACE:?} \
                     after the job. Run it inside a tokio runtime, which keeps them, or use `map_async`"
                );
                return Err(self.fail_openly(None, Error::new(ErrorKind::Undelivered, message)));
            }
            self.runtime().block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        }
        Ok(())
    }

    fn blocked<R>(&self, node: usize, wait: impl FnOnce() -> R) -> Flow<R> {
        self.flush()?;
        Ok(self.sheet.during(Activity::Blocked(node), wait))
    }

    async fn until_cancelled(&self) {
        while !self.control.is_cancelled() {
            self.control.rung().await;
        }
    }

    fn race<F: Future>(&self, future: F, limit: impl Future<Output = ()>) -> Option<F::Output> {
        let (mut future, mut limit) = (pin!(future), pin!(limit));
        let output = self.runtime().block_on(poll_fn(|cx| match future.as_mut().poll(cx) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => limit.as_mut().poll(cx).map(|()| None),
        }));
        // The wait may have swallowed a ring that was meant for the engine.
        self.control.ring();
        output
    }
}
