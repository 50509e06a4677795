//! Flows and conditional operands.

mod calls;
#[cfg(feature = "parallel")]
#[path = "../support/cluster.rs"]
mod cluster;
mod conditions;
mod library;
#[cfg(feature = "parallel")]
mod settings;
