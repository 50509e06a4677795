//! What every engine shares: the command line, the per-record user logic and the keyed state.

mod cli;
pub mod input;
pub mod logic;
#[cfg(feature = "nexmark")]
pub mod nexmark;
pub mod state;
mod tally;

pub use cli::{Workload, plain, report, run, run_or_print, unbuffered_stdout};
pub use tally::Tally;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
