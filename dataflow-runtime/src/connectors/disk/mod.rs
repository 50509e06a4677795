//! Regular files: which one a path leads to, and its contents, decompressed.

mod compression;
mod contents;
mod handle;
mod known;

pub(super) use compression::Compression;
pub(super) use contents::Contents;
pub(super) use handle::{Descriptors, FileId, Handle, Stat};
pub(super) use known::KnownBytes;
