//! Stream processing with Flink's results, as a macro that runs in your process.
//!
//! ```
//! use dataflow::dataflow;
//!
//! let counts = dataflow! {
//!     elements("to be or") | elements("not to be")
//!         -> words -> key_by(|word| *word) -> window(all) -> count -> collect
//! }
//! .run()?;
//! assert!(counts.contains(&("be".to_owned(), 2)));
//! # Ok::<(), dataflow::Error>(())
//! ```
//!
//! [`dataflow!`] yields a [`Job`], and [`expand!`] shows the code behind it. The [`reference`](mod@reference)
//! has every source, step and sink. The [`manual`] starts with [a first job](manual::first_job).
//!
//! | Feature | Adds |
//! |---|---|
//! | `csv`, `json` | `csv` and `write_csv`; `json_file`, `json` and `to_json` |
//! | `compression` | gzip and zstd files, in every source that reads files |
//! | `dashboard` | [`Job::dashboard`] |
//! | `parallel` | `#![parallel]`, and clusters |
//! | `checkpoint` | `#![checkpoint(folder)]` |
//! | `zones` | `calendar` windows |
//! | `full` | all of the above |
//! | `chrono`, `jiff`, `time` | that crate's instants, in `timestamps` |
//! | `kafka` | `kafka` and `kafka_sink` |
//! | `parquet` | `parquet`, and `format = parquet` in `write_files` |
//! | `postgres` | `postgres` |
//! | `s3` | `s3://` URLs, for checkpoints and files |

// Hidden but from rustdoc, or an editor would offer to import its `stdin` and `channel`.
#[cfg_attr(not(doc), doc(hidden))]
pub mod reference;

pub mod connector;
#[cfg(doc)]
pub mod manual;
pub mod testing;
#[doc(hidden)]
pub mod wiring;

pub use dataflow_core::{Aggregate, Timestamp};
#[cfg(feature = "kafka")]
pub use dataflow_kafka::KafkaMessage;
#[doc(hidden)]
pub use dataflow_macros::{expand as __expand, flow as __flow, job as __job};
#[cfg(feature = "parquet")]
pub use dataflow_parquet::Decimal;
#[cfg(feature = "parallel")]
pub use dataflow_runtime::Cluster;
pub use dataflow_runtime::{
    Activity, BadRecord, CheckpointMetrics, Context, DashboardAddress, Either, Error, ErrorKind,
    EventTime, Failure, FlowCall, Graph, InputMetrics, InputState, InputTime, Job, JobFuture,
    JobHandle, JobState, Metrics, ProcessMetrics, Result, Role, StateSize, StepMetrics, Timed,
    Transformation, Untimed, Window, WithTimers, WorkerMetrics,
};

/// Builds a [`Job`] from a graph of sources, steps and sinks.
///
/// `|` is union, `->` leads to the next step, and `let` names a stream so that it can be used twice.
/// The [`reference`](mod@reference) lists what may stand between them.
///
/// ```
/// let (doubled, odd) = dataflow::dataflow! {
///     let numbers = iter(1..=3);
///     numbers -> map(|n| n * 2) -> collect;
///     numbers -> filter(|n| n % 2 == 1) -> collect;
/// }
/// .run()?;
/// assert_eq!((doubled, odd), (vec![2, 4, 6], vec![1, 3]));
/// # Ok::<(), dataflow::Error>(())
/// ```
///
/// The body may also be one string literal, in which `∪` means union too.
///
/// ```
/// let all = dataflow::dataflow!("elements(1) ∪ elements(1) -> collect").run()?;
/// assert_eq!(all, [1, 1]);
/// # Ok::<(), dataflow::Error>(())
/// ```
#[macro_export]
macro_rules! dataflow {
    ($($body:tt)*) => {
        $crate::__job! { $crate $($body)* }
    };
}

/// Defines flows: pipelines that jobs and other flows call by their path, as functions.
///
/// A flow's parameters and results of the types `Stream<T>` and `Timed<T>` are streams, the latter
/// with event time. Its body is a job's body, whose last pipeline is its result.
///
/// ```
/// mod text {
///     dataflow::flow! {
///         /// The words of at least so many bytes.
///         pub fn long_words<'a>(lines: Stream<&'a str>, least: usize) -> Stream<&'a str> {
///             lines -> words -> filter(move |word| word.len() >= least)
///         }
///     }
/// }
///
/// let long = dataflow::dataflow! { elements("to be or not") -> text::long_words(3) -> collect };
/// assert_eq!(long.run()?, ["not"]);
/// # Ok::<(), dataflow::Error>(())
/// ```
#[macro_export]
macro_rules! flow {
    ($($functions:tt)*) => {
        $crate::__flow! { $crate $($functions)* }
    };
}

/// The code that [`dataflow!`] or [`flow!`] expands the same body to, formatted, as a `&'static str`.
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

#[cfg(all(doctest, feature = "full"))]
#[doc = include_str!("../README.md")]
struct Readme;
