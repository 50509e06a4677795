//! The sources, operators, sinks and engine behind the `dataflow!` macro.
//!
//! Depend on `dataflow-dsl`, which re-exports what users need. [`wiring`] explains the protocol
//! between an expansion and this crate.

mod either;
mod engine;
mod error;
mod graph;
mod job;
mod keys;
mod metrics;
mod net;
mod operators;
mod sinks;
mod sources;
mod text;
mod time;
pub mod wiring;

pub use either::Either;
pub use error::{BadRecord, Error, Result};
pub use graph::{Graph, Role, Transformation};
pub use job::{Job, JobFuture, JobHandle};
pub use metrics::{Metrics, StepMetrics};
pub use operators::process::Context;
pub use time::Window;
