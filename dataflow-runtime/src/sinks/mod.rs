//! Where records go. Each sink takes the records of one input in their order.

mod collect;
mod destinations;
mod for_each;
mod lines;
mod send;

/// What an expansion makes sinks' state with.
pub(crate) mod setup {
    pub use super::collect::collect;
    pub use super::lines::{eprint, print, write};
    pub use super::send::send;
}
