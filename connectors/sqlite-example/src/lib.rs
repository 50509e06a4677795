//! A SQLite table as a resumable source, and another as an exactly-once sink.
//!
//! `cargo test` takes each through a hundred kills. It needs SQLite's library, which Debian has in
//! `libsqlite3-dev`.

mod sink;
mod source;

pub use sink::Archive;
pub use source::Events;

/// A row's `id` and `body`.
pub type Row = (i64, String);
