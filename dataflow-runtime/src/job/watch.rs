//! What goes on around a run: it serves the dashboard, and notes how the job ends.

use std::net::SocketAddr;
use std::sync::Arc;

#[cfg(feature = "dashboard")]
use crate::dashboard::Dashboard;
use crate::engine::Control;
use crate::{JobState, Result};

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

pub(super) struct Watch {
    control: Arc<Control>,
    /// Dropped after the job's end is noted, so that its last figures say so.
    dashboard: Result<Option<Dashboard>>,
}

impl Watch {
    /// Starts the dashboard, if the job has an address for one.
    pub fn start(control: Arc<Control>, address: Option<String>) -> Self {
        let dashboard = address.map(|address| Dashboard::start(&address, &control)).transpose();
        Self { control, dashboard }
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.dashboard.as_ref().ok()?.as_ref().map(Dashboard::address)
    }

    /// Runs `job`, unless its dashboard could not start.
    pub fn over<T>(mut self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Err(error) = &self.dashboard {
            self.control.ledger.note_failure(None, error.to_string());
            std::mem::replace(&mut self.dashboard, Ok(None))?;
        }
        let output = job()?;
        let is_cancelled = self.control.is_cancelled();
        self.control.ledger.close(if is_cancelled {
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
        self.control.ledger.close(JobState::Failed);
    }
}

#[cfg(not(feature = "dashboard"))]
enum Dashboard {}

#[cfg(not(feature = "dashboard"))]
impl Dashboard {
    fn start(_: &str, _: &Control) -> Result<Self> {
        Err(crate::Error::new(
            crate::ErrorKind::Config,
            "`dashboard` needs the feature `dashboard`",
        ))
    }

    fn address(&self) -> SocketAddr {
        match *self {}
    }
}
