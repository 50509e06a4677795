//! The sources, operators, sinks and engine behind the `dataflow!` macro.
//!
//! Depend on `dataflow-dsl`, which re-exports what users need. The source of the hidden module
//! `wiring` explains the protocol between an expansion and this crate.

#[cfg(feature = "checkpoint")]
mod checkpoint;
#[cfg(feature = "parallel")]
mod cluster;
#[cfg(feature = "dashboard")]
mod dashboard;
mod either;
mod engine;
mod error;
mod graph;
mod job;
mod json;
#[cfg(feature = "kafka")]
mod kafka;
mod keys;
mod metrics;
mod net;
mod operators;
#[cfg(feature = "parallel")]
mod parallel;
mod secrets;
mod sinks;
mod sources;
mod text;
mod time;
mod warning;
#[doc(hidden)]
pub mod wiring;

#[cfg(feature = "parallel")]
pub use cluster::Cluster;
pub use either::Either;
pub use error::{BadRecord, Error, ErrorKind, Result};
pub use graph::{Graph, Role, Transformation};
pub use job::{DashboardAddress, Job, JobFuture, JobHandle};
#[cfg(feature = "kafka")]
pub use kafka::KafkaMessage;
pub use metrics::{
    Activity, CheckpointMetrics, EventTime, Failure, InputMetrics, InputState, JobState, Metrics,
    StepMetrics, WorkerMetrics,
};
pub use operators::process::Context;
pub use time::Window;

/// Explains why a type may not read back as it was written.
#[cfg(feature = "checkpoint")]
const UNNAMED_FIELDS: &str = "Its encoding has no field names, so serde's `untagged`, `tag`, \
                              `flatten` and `skip_serializing_if` cannot be used";
