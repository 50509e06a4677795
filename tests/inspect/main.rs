//! `expand!`, and a job's graph in each format.

mod expansion;
mod graph;
mod pictures;
#[path = "../support/rustc.rs"]
mod rustc;

use std::process::Command;

/// What `command` prints, which must succeed.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
