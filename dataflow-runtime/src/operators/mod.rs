//! What steps do. [`crate::protocol`] explains how they are called.
//!
//! An operator has one of three forms:
//!
//! - A closure, if it yields at most one record for each and cannot fail.
//! - `stamp(&record, stamp)`, if it changes only what travels beside the record. One that may
//!   refuse the record returns a `Result`, and has `reject(refused, stamp, errors)`.
//! - `push(record, stamp, next)` otherwise, and `advance(next)` if it holds records back. Both
//!   take a second consumer if it finds records late or bad.

#![allow(clippy::type_complexity, reason = "each declaration returns an operator and a stream")]

mod aggregates;
mod arrival_time;
mod clock;
mod collect;
#[cfg(feature = "parallel")]
mod combine;
mod contains;
mod convert;
mod dedup;
mod expiry;
mod fields;
mod firing;
mod flat_map;
mod for_each;
mod gate;
mod in_time_order;
mod joins;
#[cfg(feature = "json")]
mod json;
mod key_by;
mod map;
mod map_async;
mod members;
mod offset;
mod ordered_futures;
mod process;
mod running;
mod sum;
mod summaries;
mod take;
mod timestamps;
mod windows;
mod with_latest;
mod words;
mod write;
#[cfg(feature = "csv")]
mod write_csv;

pub use process::Context;

/// What an expansion makes operators' state with.
pub(crate) mod setup {
    pub use super::arrival_time::arrival_time;
    pub use super::collect::{collect, collected};
    #[cfg(feature = "parallel")]
    pub use super::combine::{combine, combine_all};
    pub use super::contains::contains;
    pub use super::dedup::dedup;
    pub use super::fields::fields;
    pub use super::in_time_order::in_time_order;
    pub use super::joins::{Outer, interval_join, latest_join, window_join};
    pub use super::key_by::key_by;
    pub use super::map_async::map_async;
    pub use super::members::{Copied, Lent, Members};
    pub use super::offset::{after, before};
    pub use super::process::{Timed, Untimed, WithTimers, process};
    pub use super::running::{expiring, running};
    pub use super::summaries::quantile::fraction;
    pub use super::take::take;
    pub use super::timestamps::{AllIdle, timestamps};
    pub use super::windows::setup::*;
    pub use super::with_latest::with_latest;
    pub use super::write::LineSink;
    #[cfg(feature = "csv")]
    pub use super::write_csv::{CsvFormat, RowSink};
}
