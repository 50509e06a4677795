//! The names that rotation gives to the older files of a log.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// Sorts the files of one log, oldest first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Age {
    /// `app.log.2` is older than `app.log.1`.
    Numbered(Reverse<u32>),
    Dated(String),
    /// `app.log.old`, or `app.log.gz`.
    Previous,
    /// It has the log's own name, or one that says nothing.
    Current,
}

pub(super) fn without_compression(name: &str) -> &str {
    let endings = [".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4", ".zip"];
    endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// The ways to read `name` as another name with a number or a date after it.
fn stamped(name: &str) -> impl Iterator<Item = (&str, Age)> {
    let stamp_start = name.trim_end_matches(|c: char| c.is_ascii_digit() || "-_.:T".contains(c));
    let separators = name.match_indices(['.', '-', '_']);
    separators.filter(move |&(at, _)| at >= stamp_start.len().max(1)).filter_map(|(at, sign)| {
        let stamp = &name[at + 1..];
        let digits = stamp.chars().filter(char::is_ascii_digit).count();
        let age = match stamp.parse() {
            Ok(number) if sign == "." && digits < 5 => Age::Numbered(Reverse(number)),
            _ if digits >= 8 && stamp.starts_with(['1', '2']) => Age::Dated(stamp.to_owned()),
            _ => return None,
        };
        Some((&name[..at], age))
    })
}

/// The log of which a file with this name is an older generation, if there is one.
pub(super) fn rotated_from(name: &str, is_log: impl Fn(&str) -> bool) -> Option<(String, Age)> {
    let plain = without_compression(name);
    let at_the_end = || stamped(plain).map(|(log, age)| (log.to_owned(), age));
    let before_extension = plain.rsplit_once('.').into_iter().flat_map(|(stem, extension)| {
        stamped(stem).map(move |(stem, age)| (format!("{stem}.{extension}"), age))
    });
    let previous = plain.strip_suffix(".old").or((plain != name).then_some(plain));
    let previous = previous.map(|log| (log.to_owned(), Age::Previous));
    // `app.log.1` needs no `app.log` to be recognised, unlike `shard.1`.
    let has_extension = |(log, _): &(String, Age)| {
        log.rsplit_once('.')
            .is_some_and(|(_, end)| !end.is_empty() && end.chars().all(char::is_alphabetic))
    };
    let mut readings = at_the_end().chain(before_extension).chain(previous);
    readings.find(|(log, _)| is_log(log)).or_else(|| at_the_end().find(has_extension))
}

/// The files beside `log` whose names say that they are rotated from it.
pub(crate) fn rotated_copies(log: &Path) -> Vec<PathBuf> {
    let own = log.file_name().unwrap_or_default().to_string_lossy();
    let beside = std::path::absolute(log).ok().and_then(|log| log.parent()?.read_dir().ok());
    let is_copy = |entry: &std::fs::DirEntry| {
        let rotated = rotated_from(&entry.file_name().to_string_lossy(), |name| name == own);
        rotated.is_some_and(|(name, _)| name == own)
    };
    beside.into_iter().flatten().flatten().filter(is_copy).map(|entry| entry.path()).collect()
}
