//! `#![checkpoint(dir)]`: saves the whole job between two batches, and resumes from there.
//!
//! The [`Keeper`] decides when, and gathers the positions of inputs and outputs. The job's closure
//! hands it each step's state, through an [`Archive`]. The [`store`] puts the result on disk.
//! `docs/checkpoints.md` has the format.

mod archive;
mod containers;
mod keeper;
mod positions;
mod shape;
mod shelf;
mod store;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use archive::Archive;
pub(crate) use archive::{Holding, Part};
pub(crate) use keeper::Keeper;
#[cfg(feature = "parallel")]
pub(crate) use keeper::Resumed;

#[cfg(feature = "parallel")]
pub(crate) use shape::struct_with_skipped_field;
pub(crate) use shelf::Outcome;
pub use shelf::{Persist, Saved, SavedKey, Shelf};
pub use store::SavingStep;

use crate::Job;
use crate::wiring::{Batch, Flow, Node, Plan, Unblamed};

pub(crate) struct Settings {
    folder: PathBuf,
    every: Duration,
    /// The sources that say `replay = false`.
    fleeting: Vec<usize>,
    pub on_step: fn(SavingStep),
}

impl Plan {
    /// `#![checkpoint(folder, every = …)]`.
    pub fn checkpoint(
        &mut self,
        folder: &(impl AsRef<Path> + ?Sized),
        every: Duration,
        fleeting: &[Node],
    ) {
        let (folder, fleeting) =
            (folder.as_ref().to_owned(), fleeting.iter().map(|node| node.0).collect());
        self.blueprint.checkpoint = Some(Settings { folder, every, fleeting, on_step: |_| {} });
    }

    /// As [`Self::job`], for a closure that keeps no state which a checkpoint would miss.
    pub fn checkpointed_job<'a, S, T, F>(
        self,
        state: S,
        run: F,
        finish: fn(Unblamed<S>) -> T,
    ) -> Job<'a, T>
    where
        S: Send + 'a,
        T: 'a,
        F: for<'b> Fn(&'b Batch<'b>, &'b mut S) -> Flow + Send + 'a,
    {
        self.job(state, run, finish)
    }
}
