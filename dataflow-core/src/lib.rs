//! What a connector of `dataflow!` is written against. The built-in ones use nothing else.
//!
//! - A [`Source`] has one or more *splits*, such as files or partitions. A [`Reader`] reads one
//!   split, a [`Batch`] at a time, and tells its position, which goes into checkpoints.
//! - A [`Sink`] opens a [`Writer`], or one for each worker. What a writer *prepares* goes into a
//!   checkpoint, and the sink *commits* it once that is durable.
//!
//! A job uses them with `read_from(source)` and `write_to(sink)`. Programs find this crate as
//! `dataflow::connector`, and the manual's page "Writing a connector" has examples.

mod aggregate;
mod batch;
mod bucket;
#[doc(hidden)]
pub mod calendar;
mod context;
mod error;
mod format;
mod lines;
mod objects;
#[doc(hidden)]
pub mod record;
mod sink;
mod source;
mod text;
mod timestamp;

pub use aggregate::Aggregate;
pub use batch::{Batch, Collector, Location, Severity, Stop, Values};
#[doc(hidden)]
pub use bucket::{OpenRemote, Ranges, Remote};
pub use context::{Context, Ending, Host};
pub use error::{BadRecord, BoxError, Error, ErrorKind};
#[doc(hidden)]
pub use format::{Convert, Encode, FileFormat};
pub use lines::Lines;
#[doc(hidden)]
pub use objects::{GiveUp, Objects, OpenUrl};
pub use sink::{Prepared, Route, Sink, Transaction, Write, Writer};
pub use source::{Enumerator, Position, Reader, Source, Split, Splits, Status, Volume};
pub use text::{shorten, warn};
pub use timestamp::Timestamp;

/// What a connector's methods return, so that `?` takes any client's error.
///
/// The job puts the connector's name before the error, and keeps it out of the metrics, since it
/// may quote a record. An [`Error`] is passed on as it is.
pub type Result<T, E = BoxError> = std::result::Result<T, E>;

/// What a connector can have saved in a checkpoint, or sent to another process.
///
/// It is saved with its field names, so a later version may add fields that have a default.
pub trait Value:
    serde::Serialize + serde::de::DeserializeOwned + Clone + Send + Sync + 'static
{
}

impl<T> Value for T where
    T: serde::Serialize + serde::de::DeserializeOwned + Clone + Send + Sync + 'static
{
}
