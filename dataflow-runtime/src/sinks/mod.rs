//! Where records go. Each sink takes the records of one input in their order.

mod collect;
#[cfg(feature = "csv")]
mod csv;
mod destinations;
mod for_each;
#[cfg(feature = "csv")]
mod formulas;
mod lines;
#[cfg(unix)]
mod pipe;
mod send;
mod send_to;
mod sink;

/// What an expansion makes sinks' state with.
pub(crate) mod setup {
    pub use super::collect::collect;
    #[cfg(feature = "csv")]
    pub use super::csv::write_csv;
    pub use super::lines::{eprint, print, write};
    pub use super::send::send;
    pub use super::send_to::send_to;
    pub use super::sink::sink;
}
