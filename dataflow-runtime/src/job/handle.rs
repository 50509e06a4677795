//! A job on a thread of its own.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, io, thread};

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::{Job, cannot_start, joined};
use crate::metrics::{Metrics, Scope};
use crate::protocol::{Control, Result};
use crate::worker::{with_subscriber, worker_thread};

/// A running job, from [`Job::spawn`]. [`join`](Self::join) it or await it.
///
/// Dropping the handle leaves the job running, as with a thread.
pub struct JobHandle<T = ()> {
    control: Arc<Control>,
    dashboard: Option<SocketAddr>,
    /// `None` once joined.
    thread: Option<io::Result<thread::JoinHandle<Result<T>>>>,
    /// Closes when the thread is about to end.
    ended: oneshot::Receiver<()>,
}

impl<T: Send + 'static> Job<'static, T> {
    /// Starts the job on a thread of its own.
    pub fn spawn(self) -> JobHandle<T> {
        // The handle may be joined on the runtime's only thread, or outlive the runtime.
        self.start(|_| false)
    }

    fn start(self, is_host_driven: fn(&Handle) -> bool) -> JobHandle<T> {
        let thread = worker_thread(&self.plan.draft.graph);
        let launch = self.launch(is_host_driven);
        let (control, dashboard) = (Arc::clone(&launch.deployment.control), launch.watch.address());
        let (running, ended) = oneshot::channel();
        let thread = thread.spawn(with_subscriber(move || {
            let _running = running;
            launch.execute()
        }));
        JobHandle { control, dashboard, thread: Some(thread), ended }
    }
}

impl<T> JobHandle<T> {
    /// Blocks until the job ends.
    pub fn join(mut self) -> Result<T> {
        self.outcome()
    }

    /// Ends the job as if its inputs had ended: what it has read goes through, and open windows fire.
    pub fn stop(&self) {
        self.control.stop();
    }

    /// Ends the job at once. What was emitted is flushed and returned; open windows do not fire.
    pub fn cancel(&self) {
        self.control.cancel();
    }

    /// Whether the job has ended, so that [`join`](Self::join) will not block.
    pub fn is_finished(&self) -> bool {
        !matches!(&self.thread, Some(Ok(thread)) if !thread.is_finished())
    }

    /// The job's figures, as of its last batch. They stay as they are once it has ended.
    pub fn metrics(&self) -> Metrics {
        self.control.metrics()
    }

    /// As [`Self::metrics`], but in process 0 of a cluster they cover the workers of every process.
    pub fn cluster_metrics(&self) -> Metrics {
        self.control.registry.read(&self.control.graph, Scope::Cluster)
    }

    /// Where the job's [dashboard](Job::dashboard) was bound, which tells the port chosen for 0.
    pub fn dashboard_address(&self) -> Option<SocketAddr> {
        self.dashboard
    }

    fn outcome(&mut self) -> Result<T> {
        let thread = self.thread.take().expect("a job's result is taken once");
        joined(thread.map_err(cannot_start)?.join())
    }
}

impl<T> Future for JobHandle<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let _closed = ready!(Pin::new(&mut self.ended).poll(cx));
        Poll::Ready(self.outcome())
    }
}

impl<T> fmt::Debug for JobHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobHandle").field("finished", &self.is_finished()).finish_non_exhaustive()
    }
}

/// An awaited [`Job`]. Dropping it cancels the job.
#[derive(Debug)]
#[must_use = "dropping this future cancels the job"]
pub struct JobFuture<T = ()>(JobHandle<T>);

impl<T: Send + 'static> IntoFuture for Job<'static, T> {
    type Output = Result<T>;
    type IntoFuture = JobFuture<T>;

    fn into_future(self) -> JobFuture<T> {
        JobFuture(self.start(|_| true))
    }
}

impl<T> Future for JobFuture<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        Pin::new(&mut self.0).poll(cx)
    }
}

impl<T> Drop for JobFuture<T> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
