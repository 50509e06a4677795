//! Flows and conditional operands.

mod calls;
#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[path = "../support/cluster.rs"]
mod cluster;
mod conditions;
mod library;
#[cfg(all(feature = "checkpoint", feature = "parallel"))]
mod settings;
