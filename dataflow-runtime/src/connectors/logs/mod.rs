//! `follow = true` and `watch = true`: logs, through growth, rotation and compression.
//!
//! A *log* is a name that a program writes to, such as `app.log`, and is one split. Its
//! *generations* are the files that have stood at that name, oldest first. A generation is known by
//! its inode and its contents, and not by its name. When it is truncated or deleted, a copy of it
//! takes its place, and reading goes on there at the same byte.
//!
//! The [`tracker`] keeps that table. A thread looks for changes and updates it, so that an idle job
//! is never woken. Each log's [`reader`] takes its generations in turn, and notes how far it is.

mod bytes;
mod generation;
mod head;
mod listing;
mod matching;
mod names;
mod reader;
mod tracker;
mod watcher;

pub use generation::Generation;
pub(super) use listing::Watched;
pub(super) use names::rotated_copies;
pub(super) use reader::LogReader;
pub use watcher::Watcher;
