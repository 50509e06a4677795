//! Metrics, `tracing` events and the dashboard's server. `browser/` has the tests of the page.

mod events;
mod figures;
mod formats;
#[cfg(feature = "dashboard")]
#[path = "../support/recorder.rs"]
mod recorder;
mod server;
mod support;
