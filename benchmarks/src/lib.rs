//! What the programs share: command lines, timing, the per-record user logic and the keyed state.

#[cfg(feature = "ours")]
pub mod cases;
mod cli;
pub mod figures;
pub mod input;
pub mod logic;
#[cfg(feature = "nexmark")]
pub mod nexmark;
pub mod state;
pub mod statistics;
mod tally;

pub use cli::{Workload, is_form, plain, report, run, run_or_print, unbuffered_stdout};
pub use tally::{Tally, fingerprint};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
