//! Checkpoints as they are kept: what one holds, its [`format`], and the [`store`] that puts it on
//! disk. `docs/checkpoints.md` describes the same for users.

mod format;
mod format1;
mod store;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use format::{Checkpoint, SavedInput, SavedOutput, SavedSplit};
pub use store::SavingStep;
pub(crate) use store::Store;

/// `#![checkpoint(folder, every = …)]`.
pub(crate) struct Settings {
    pub folder: PathBuf,
    pub every: Duration,
    pub on_step: fn(SavingStep),
}
