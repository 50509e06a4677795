//! Checkpoints as they are kept. `docs/checkpoint-format.md` describes the same for users.
//!
//! A checkpoint is a manifest ([`format`]) in a [`store`]. It names the [`section`]s of rows that
//! make up each [`table`], most of which earlier checkpoints have written. Its steps, inputs and
//! outputs find theirs in a job by [`matching`].

mod disk;
mod folder;
mod format;
mod format1;
mod identity;
mod inspection;
mod matching;
mod parts;
mod place;
mod remote;
mod section;
mod store;
mod table;

use std::time::Duration;

pub use crate::cbor::from_slice as from_cbor;
pub(crate) use disk::Scratch;
pub(crate) use format::{Checkpoint, SavedInput, SavedOutput, SavedSplit, SavedStep};
pub(crate) use identity::{Identities, Identity};
pub use inspection::{Contents, Entry, Inspection, Item, TableSummary};
pub(crate) use matching::pair;
pub(crate) use parts::{Delivery, Inbox, Part, write_parts};
pub use place::IntoPlace;
pub(crate) use place::Place;
pub(crate) use remote::{Remote, serve};
pub(crate) use section::Files;
pub(crate) use store::Store;

/// `#![checkpoint(place, every = …, memory = …)]`.
pub(crate) struct Settings {
    pub place: Option<Place>,
    pub every: Duration,
    pub memory: Option<usize>,
}

/// Logs how far the saving of a checkpoint has come. `docs/dashboard.md` lists the stages, and the
/// test kit and the tests kill jobs at them.
pub(crate) fn trace_saving(stage: &'static str) {
    tracing::debug!(target: "dataflow", stage, "saving a checkpoint");
}
