//! How a task waits within a batch, and when it gives up.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use dataflow_core::{Error, ErrorKind};

use super::{Control, Flow, Halt, STOP_GRACE, Task};
use crate::metrics::Activity;

impl Task<'_> {
    /// Waits for a user's `future` on behalf of `node`, unless the job is cancelled. No input is
    /// read meanwhile, which is how a slow step slows the sources.
    pub fn block_on<F: Future>(&self, node: usize, future: F) -> Flow<F::Output> {
        let (mut future, control) = (pin!(future), self.control());
        let future = poll_fn(|cx| {
            let _entered = control.driven_service().map(|service| service.enter());
            future.as_mut().poll(cx)
        });
        self.block(node, race(future, control.until(Control::is_cancelled)))?.ok_or(Halt::Job)
    }

    /// Flushes the writers first, so that what they have taken does not wait too.
    pub(super) fn block<F: Future>(&self, node: usize, future: F) -> Flow<F::Output> {
        self.flush()?;
        Ok(self.recorder().during(Activity::Blocked(node), || self.runtime().block_on(future)))
    }

    /// Ends the job without what a sink has not taken. That is no failure of one that is cancelled.
    #[cold]
    pub fn give_up(&self, node: usize, undelivered: impl Display) -> Halt {
        if self.control().is_cancelled() || self.is_halted() {
            let step = &self.graph().nodes[node];
            let (kind, at) = (step.kind, step.location());
            dataflow_core::warn(format_args!("`{kind}` at {at} was blocked: {undelivered}"));
            return self.fail(node, Error::output_closed());
        }
        let message = format!(
            "the job was stopped, and this sink took nothing for {STOP_GRACE:?}: {undelivered}"
        );
        self.fail(node, Error::new(ErrorKind::Undelivered, message))
    }
}

/// Completes once the job has been cancelled for `patience`, or stopped or abandoned for
/// [`STOP_GRACE`].
pub(super) async fn giving_up(control: &Control, patience: Duration) {
    control.until(|control| control.is_interrupted() || control.is_abandoned()).await;
    let cancelled = tokio::time::timeout(STOP_GRACE, control.until(Control::is_cancelled)).await;
    if cancelled.is_ok() && !patience.is_zero() {
        tokio::time::sleep(patience).await;
    }
}

/// The output of `future`, unless `limit` completes first.
pub(crate) async fn race<F: Future>(
    future: F,
    limit: impl Future<Output = ()>,
) -> Option<F::Output> {
    let (mut future, mut limit) = (pin!(future), pin!(limit));
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => limit.as_mut().poll(cx).map(|()| None),
    })
    .await
}
