//! Metrics, `tracing` events and the dashboard's server. `browser/` has the tests of the page.

mod events;
mod figures;
mod formats;
#[path = "../support/recorder.rs"]
mod recorder;
#[cfg(feature = "dashboard")]
mod server;
mod support;
