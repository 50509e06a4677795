//! The operators, workers and built-in connectors behind the `dataflow!` macro.
//!
//! Depend on `dataflow-dsl`, which re-exports what users need. `docs/architecture.md` explains the
//! terms.

// Code that only several workers or a checkpoint need is not marked piece by piece. The build with
// all features finds what is really unused.
#![cfg_attr(not(all(feature = "csv", feature = "parallel")), allow(dead_code, unused_imports))]

// The layers. Each uses only those above it, which `tests/layers.rs` checks.
mod sys;

mod text;

mod cbor;

mod time;

mod graph;

mod metrics;

mod protocol;

mod state;

mod typing;

mod operators;

#[cfg(feature = "checkpoint")]
mod checkpoint;

mod worker;

#[cfg(feature = "parallel")]
mod cluster;

#[cfg(feature = "parallel")]
mod parallel;

mod connectors;

mod job;

#[doc(hidden)]
pub mod wiring;

#[cfg(feature = "parallel")]
pub use cluster::Cluster;
pub use dataflow_core::{BadRecord, Error, ErrorKind};
pub use graph::{FlowCall, Graph, Role, Transformation};
pub use job::{DashboardAddress, Job, JobFuture, JobHandle};
pub use metrics::{
    Activity, CheckpointMetrics, EventTime, Failure, InputMetrics, InputState, InputTime, JobState,
    Metrics, ProcessMetrics, StateSize, StepMetrics, WorkerMetrics,
};
pub use operators::Context;
pub use operators::setup::{Timed, Untimed, WithTimers};
pub use protocol::{Either, Result};
pub use time::Window;
