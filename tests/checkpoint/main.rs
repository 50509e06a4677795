//! `#![checkpoint]`: crashes, stops, and checkpoints that must be refused.

#![cfg(feature = "checkpoint")]

#[cfg(feature = "parallel")]
#[path = "../support/cluster.rs"]
#[allow(dead_code, reason = "it only borrows ports")]
mod cluster;
mod crashes;
#[cfg(feature = "csv")]
mod csv_crashes;
#[path = "../support/effort.rs"]
mod effort;

mod edits;
mod every_step;
mod growth;
mod many_keys;
mod refusals;
mod resuming;
mod support;
mod types;

use effort::effort;
use support::{Desk, Fuse, checkpoints};
