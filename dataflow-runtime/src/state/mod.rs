//! What operators keep, and how it is saved and spilled.
//!
//! Operators use the containers: [`Keyed`], [`GrowingTable`], [`ReorderBuffer`] and [`Timers`].
//! Under `#![checkpoint]`, each follows its changes in a [`changelog`], and moves its entries to
//! disk when the process exceeds its [`backend`]'s budget. Otherwise that costs them one branch.
//!
//! | Files | Hold |
//! |---|---|
//! | `keys`, `text`, `long`, `groups` | the forms of keys, their stable hash, and key groups |
//! | `table`, `queue`, `timeline`, `bits` | plain data structures |
//! | `keyed`, `reorder`, `timers`, `totals`, `collected` | containers |
//! | `growing`, `backlog`, `draining`, `family` | the container of aggregates, a table for each pane |
//! | `archive`, `persist`, `opening`, `format1`, `shape` | how a step's state is visited and restored |
//! | `tracker`, `changelog`, `changes`, `codec`, `rows` | how changes become a snapshot's rows |
//! | `backend`, `spilled`, `filter`, `runs`, `timer_runs`, `merge` | the budget, and state on disk |
//!
//! | Term | Is |
//! |---|---|
//! | route | a key's stable hash, which picks its key group |
//! | place | a stable hash that orders keys on disk, and those that fire together |
//! | position | an entry's index in its hash table |
//! | arrival | a number that orders keys or records by when they came |
//! | pane | the time and number that all the entries of one table have in their [`Address`] |
//! | freeze, sweep | start a snapshot; encode a part of it between two batches |
//! | weigh, evict | estimate a container's memory; spill a whole table |

mod archive;
mod backend;
mod backlog;
mod bits;
mod changelog;
mod changes;
mod codec;
mod collected;
mod draining;
mod family;
mod filter;
mod format1;
mod groups;
mod growing;
mod keyed;
mod keys;
mod long;
mod merge;
mod opening;
mod persist;
mod queue;
mod reorder;
mod rows;
mod runs;
mod shape;
mod spilled;
mod table;
mod text;
mod timeline;
mod timer_runs;
mod timers;
mod totals;
mod tracker;

pub(crate) use archive::{Archive, StepSnapshot};
pub(crate) use backend::{Backend, Disk, Keyspace, Put, Scan, cannot_save};
pub(crate) use changelog::Upkeep;
pub(crate) use changes::{Changes, EVERYTHING, is_below};
pub(crate) use codec::{AsIs, Form, Items, Origins, Saved, SavedKey, TableKey};
pub use collected::Collected;
pub(crate) use family::Family;
pub(crate) use format1::{Format1, Format1State};
pub(crate) use groups::{Groups, group_of, owner, route_of};
pub(crate) use growing::GrowingTable;
pub(crate) use keyed::Keyed;
pub(crate) use keys::{At, Plain, Routed};
pub use keys::{Key, KeyKind, Slot};
pub(crate) use merge::{Filter, Merge};
pub(crate) use opening::{Cause, SavedState};
pub(crate) use persist::{Migrates, Outcome, Persist, StateVisitor, Visit};
pub(crate) use queue::Buffered;
pub(crate) use reorder::ReorderBuffer;
pub(crate) use rows::{Address, BLOCK, Blocks, put_row};
pub(crate) use shape::struct_with_skipped_field;
pub(crate) use table::Table;
pub(crate) use text::Text;
pub(crate) use timeline::Timeline;
pub(crate) use timers::Timers;
pub(crate) use totals::{OpenTotals, Totals};
