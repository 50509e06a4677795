//! `#![parallel]`: the results, failures and memory of one worker, on any number.

#![cfg(feature = "parallel")]

#[path = "../support/cluster.rs"]
mod cluster;
mod control;
#[path = "../support/effort.rs"]
mod effort;
mod endings;
mod figures;
mod io;
mod memory;
mod order;
mod processes;
#[cfg(feature = "checkpoint")]
mod restarts;
mod results;
mod sources;
mod stages;
#[allow(dead_code, reason = "the tests of one worker use the rest")]
#[path = "../io/support.rs"]
mod support;
mod whole_records;

use std::io::Write;

use tempfile::NamedTempFile;

fn file_of(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    file.write_all(text.as_bytes()).unwrap();
    file
}
