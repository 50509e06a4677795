//! The parallel engine: the same closure and operators, on every worker of a timely dataflow.
//!
//! The compiler gives each node a [`Site`], and puts an exchange on every edge between two sites.
//! Work goes in rounds, each of three timely timestamps:
//!
//! 1. Worker 0, the leader, is the embedded engine. It waits for input, runs the `Head`, and
//!    offers the sources that can be shared. Every worker draws numbered chunks from them and runs
//!    the `Spread` steps. Other processes get chunks of lines from the leader, and fetch their
//!    own Kafka partitions.
//! 2. Every worker takes the records of its keys, chunk by chunk in their order, through the
//!    `Keyed` steps.
//! 3. The leader merges what is left back into the order of the input, and runs the `Tail`.
//!
//! So each operator sees its records as it would on one worker. Nothing is read during the last
//! two, which bounds memory, and between rounds no record is on its way.

mod appetite;
mod buffers;
mod combine;
mod crossing;
mod draw;
mod encoding;
mod exchange;
mod fingerprint;
mod hand;
mod header;
mod key_order;
mod leader;
mod letters;
mod loan;
mod moved;
mod on_leader;
mod post;
mod program;
mod runs;
mod saving;
#[cfg(feature = "csv")]
mod shared_rows;
mod shared_values;
mod shift;
mod supply;
mod team;
#[cfg(feature = "kafka")]
mod topics;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use letters::as_age;
pub use shift::{Shift, Site};

/// What an expansion with `#![parallel]` calls.
pub(crate) mod setup {
    pub use super::combine::{combine, combine_all};
    pub use super::crossing::{IsDebug, IsSend};
    pub use super::loan::Shared;
    pub use super::on_leader::{sink_on_leader, source_on_leader};
    pub use super::shared_values::Portions;
    pub use super::{Shift, Site};
    pub use crate::{__portions as portions, __transport as transport};
}

/// A panic under a lock has failed the job already, so the others only need to reach its end.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
