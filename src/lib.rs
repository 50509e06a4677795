//! Stream processing with Flink's results, as a macro that runs in your process.

pub use dataflow_runtime::{
    BadRecord, Context, Either, Error, Graph, Job, JobFuture, JobHandle, Metrics, Result, Role,
    StepMetrics, Transformation, Window,
};
#[doc(hidden)]
pub use {dataflow_macros::job as __job, dataflow_runtime::wiring};

/// Builds a [`Job`] from a graph of sources, steps and sinks.
#[macro_export]
macro_rules! dataflow {
    ($($body:tt)*) => {
        $crate::__job! { $crate $($body)* }
    };
}
