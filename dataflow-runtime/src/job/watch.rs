//! What goes on around a run: it serves the dashboard, and notes how the job ends.

use std::net::SocketAddr;
use std::sync::Arc;

use crate::metrics::{JobState, Metrics, Scope};
use crate::protocol::{Control, Result};

/// Where [`Job::dashboard`](crate::Job::dashboard) serves: `"127.0.0.1:8081"`, or a `SocketAddr`.
#[cfg_attr(
    not(feature = "dashboard"),
    diagnostic::on_unimplemented(
        message = "`dashboard` needs the feature `dashboard`",
        label = "run `cargo add dataflow-dsl --features dashboard`"
    )
)]
pub trait DashboardAddress: ToString {}

#[cfg(feature = "dashboard")]
impl<A: std::fmt::Display> DashboardAddress for A {}

/// Gives a job's figures as of now.
pub type ReadMetrics = Arc<dyn Fn(Scope) -> Metrics + Send + Sync>;

/// Starts a dashboard at an address. It returns where that is bound, and what serves until dropped.
pub type Serve = fn(&str, ReadMetrics) -> Result<(SocketAddr, Box<dyn Send>)>;

pub(super) struct Watch {
    control: Arc<Control>,
    /// Dropped after the job's end is noted, so that its last figures say so.
    dashboard: Result<Option<(SocketAddr, Box<dyn Send>)>>,
}

impl Watch {
    /// Starts the dashboard, if the job has an address for one.
    pub fn start(control: Arc<Control>, dashboard: Option<(Serve, String)>) -> Self {
        let own = Arc::clone(&control);
        let read: ReadMetrics = Arc::new(move |scope| own.registry.read(&own.graph, scope));
        let dashboard = dashboard.map(|(serve, address)| serve(&address, read));
        Self { control, dashboard: dashboard.transpose() }
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.dashboard.as_ref().ok()?.as_ref().map(|(address, _)| *address)
    }

    /// Runs `job`, unless its dashboard could not start.
    pub fn over<T>(mut self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let registry = &self.control.registry;
        let started = match &self.dashboard {
            Ok(_) => Ok(()),
            Err(_) => std::mem::replace(&mut self.dashboard, Ok(None)).map(drop),
        };
        let output =
            started.and_then(|()| job()).inspect_err(|error| match error.is_private() {
                true => registry.note_private_failure(None, "an error", None),
                false => registry.note_failure(None, error.message().to_owned()),
            })?;
        registry.close(if self.control.is_cancelled() {
            JobState::Cancelled
        } else {
            JobState::Finished
        });
        Ok(output)
    }
}

/// A job that has not ended otherwise has returned an error, or is panicking.
impl Drop for Watch {
    fn drop(&mut self) {
        self.control.registry.close(JobState::Failed);
    }
}
