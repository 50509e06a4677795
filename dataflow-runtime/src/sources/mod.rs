//! Where records come from.
//!
//! The engine reads sources of [`lines`] itself. Sources of other [`values`] are polled inside the
//! job's closure, which alone knows their type.

#[cfg(feature = "csv")]
pub(crate) mod csv;
mod file;
mod follow;
pub(crate) mod lines;
pub(crate) mod listen;
mod members;
mod reader;
mod socket;
pub(crate) mod values;

/// What an expansion makes sources with.
pub(crate) mod setup {
    #[cfg(feature = "csv")]
    pub use super::csv::csv;
    pub use super::file::{file, stdin};
    pub use super::lines::{Invalid, Lines};
    pub use super::listen::listen;
    pub use super::members::{Copied, Lent, Members};
    pub use super::reader::reader;
    pub use super::socket::socket;
    pub use super::values::{channel, elements, interval, iter, stream};
}
