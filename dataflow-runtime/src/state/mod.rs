//! What operators keep: tables by key, timers and buffers, and how a checkpoint saves them.

mod archive;
mod backlog;
mod containers;
mod growing;
mod keys;
mod long;
mod persist;
mod reorder;
mod shape;
mod table;
mod text;
mod timeline;
mod timers;
mod totals;

pub(crate) use archive::{Archive, Holding, Part};
pub(crate) use growing::GrowingTable;
pub use keys::{Key, KeyKind, Slot};
pub(crate) use keys::{Plain, owner, route_of};
pub(crate) use persist::*;
pub(crate) use reorder::{Buffered, ReorderBuffer};
pub(crate) use shape::struct_with_skipped_field;
pub(crate) use table::Table;
pub(crate) use text::Text;
pub(crate) use timeline::Timeline;
pub(crate) use timers::Timers;
pub(crate) use totals::{OpenTotals, Totals};
