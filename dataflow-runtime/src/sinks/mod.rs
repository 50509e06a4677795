//! Where records go. Each sink takes the records of one input in their order.

mod collect;
mod destinations;
mod for_each;
mod lines;
mod send;
mod send_to;
mod sink;

/// What an expansion makes sinks' state with.
pub(crate) mod setup {
    pub use super::collect::collect;
    pub use super::lines::{eprint, print, write};
    pub use super::send::send;
    pub use super::send_to::send_to;
    pub use super::sink::sink;
}
