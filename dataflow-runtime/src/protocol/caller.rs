//! The job's side of a call to a connector.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use dataflow_core::{BoxError, Context, Ending, Error, ErrorKind, Host};
use tokio::runtime::Runtime;
use tokio::sync::watch;

use super::waiting::{giving_up, race};
use super::{Control, Result, Task};

#[derive(Clone, Copy)]
pub(crate) struct Caller<'c> {
    pub control: &'c Control,
    /// The task on whose thread it is called, and its node. Another thread has none.
    pub task: Option<(&'c Task<'c>, usize)>,
    /// The job's tokio runtime. `None` on one of its blocking threads, which may outlive it.
    pub runtime: Option<&'c Runtime>,
    /// For a call in the background: it closes once nobody wants the result, which ends a wait.
    pub awaited: Option<&'c watch::Sender<()>>,
    pub waker: &'c Waker,
    pub worker: usize,
    /// See [`dataflow_core::Source::SPAWNS`].
    pub spawns: bool,
    pub is_checkpointed: bool,
}

impl Caller<'_> {
    /// Runs a connector's code outside the job's closure. `what` words a failure, as in "cannot
    /// read a.txt".
    pub fn call<R>(
        &self,
        what: impl FnOnce() -> String,
        code: impl FnOnce(&Context<'_>) -> dataflow_core::Result<R>,
    ) -> Result<R> {
        let service = self.control.driven_service().filter(|_| self.spawns);
        let _entered = service.or(self.control.runtime.get()).map(|runtime| runtime.enter());
        match catch_unwind(AssertUnwindSafe(|| code(&Context::new(self)))) {
            Ok(result) => result.map_err(|error| Self::explain(what, error)),
            Err(panic) => Err(Error::panicked("panicked", &*panic)),
        }
    }

    #[cold]
    pub fn explain(what: impl FnOnce() -> String, error: BoxError) -> Error {
        error.downcast::<Error>().map_or_else(
            |error| {
                let message = format!("{}: {error}", what());
                Error::new(ErrorKind::Io, message).with_source(Some(error)).private()
            },
            |worded| *worded,
        )
    }
}

impl Host for Caller<'_> {
    fn wait(&self, patience: Duration, poll: &mut dyn FnMut(&Waker) -> Poll<()>) -> bool {
        let service = self.control.driven_service().filter(|_| self.spawns);
        let future = poll_fn(|cx| {
            let _entered = service.map(|service| service.enter());
            poll(cx.waker())
        });
        let future = race(future, giving_up(self.control, patience));
        let future = async {
            let Some(awaited) = self.awaited else { return future.await };
            // The closing is looked at first: the runtime may be shutting down, and a timer that is
            // polled then panics.
            let (mut future, mut closed) = (pin!(future), pin!(awaited.closed()));
            poll_fn(|cx| match closed.as_mut().poll(cx) {
                Poll::Ready(()) => Poll::Ready(None),
                Poll::Pending => future.as_mut().poll(cx),
            })
            .await
        };
        let output = match (self.task, self.runtime) {
            (Some((task, node)), _) => task.block(node, future).ok().flatten(),
            (None, Some(runtime)) => runtime.block_on(future),
            (None, None) => self.control.runtime.get().and_then(|runtime| runtime.block_on(future)),
        };
        output.is_some()
    }

    fn waker(&self) -> &Waker {
        self.waker
    }

    fn worker(&self) -> usize {
        self.worker
    }

    fn is_checkpointed(&self) -> bool {
        self.is_checkpointed
    }

    fn interrupted_at(&self) -> Option<Instant> {
        self.control.ending_since()
    }

    fn ending(&self) -> Option<Ending> {
        self.control.ending()
    }
}
