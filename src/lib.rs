//! Stream processing with Flink's results, as a macro that runs in your process.

#[cfg(feature = "parallel")]
pub use dataflow_runtime::Cluster;
pub use dataflow_runtime::{
    Activity, BadRecord, CheckpointMetrics, Context, DashboardAddress, Either, Error, EventTime,
    Failure, Graph, InputMetrics, InputState, Job, JobFuture, JobHandle, JobState, Metrics, Result,
    Role, StepMetrics, Transformation, Window, WorkerMetrics,
};
#[doc(hidden)]
pub use {
    dataflow_macros::{expand as __expand, job as __job},
    dataflow_runtime::wiring,
};

/// Builds a [`Job`] from a graph of sources, steps and sinks.
#[macro_export]
macro_rules! dataflow {
    ($($body:tt)*) => {
        $crate::__job! { $crate $($body)* }
    };
}

/// The code that [`dataflow!`] expands the same body to, formatted, as a `&'static str`.
///
/// The body is checked as far as `dataflow!` itself checks it. Its Rust is only printed, so the
/// variables that it names need not exist.
///
/// ```
/// let code = dataflow::expand! { socket(host, 8888) | socket(host, 9999) -> print };
/// assert!(code.contains("plan.union(&[socket_0, socket_1]"));
/// ```
#[macro_export]
macro_rules! expand {
    ($($body:tt)*) => {
        $crate::__expand! { $($body)* }
    };
}

/// Compiles and runs the code in the README and the docs.
#[cfg(all(doctest, feature = "full"))]
mod docs {
    macro_rules! pages {
        ($($page:ident = $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            struct $page;
        )*};
    }

    pages! {
        Readme = "../README.md",
        Checkpoints = "../docs/checkpoints.md",
        Dashboard = "../docs/dashboard.md",
        EventTime = "../docs/event-time.md",
        Inspection = "../docs/inspection.md",
        Language = "../docs/language.md",
        SourcesAndSinks = "../docs/sources-and-sinks.md",
    }
}
