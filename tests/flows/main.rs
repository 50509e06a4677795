//! Flows and conditional operands.

mod calls;
mod conditions;
mod library;
#[cfg(feature = "parallel")]
mod settings;
