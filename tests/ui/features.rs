//! Steps and settings whose feature is off. Only the snapshot checks these: it builds with none.

#![allow(dead_code)]

use dataflow::dataflow;

fn step_without_its_feature() {
    let _ = dataflow! { stdin -> json::<u8> -> print }.run();
}

fn connectors_without_their_features() {
    let _ = dataflow! { parquet::<u8>("in") -> print }.run();
    let _ = dataflow! { stdin -> postgres("", "", |line| line) }.run();
    let _ = dataflow! { stdin -> write_files("out", format = csv) }.run();
    let _ = dataflow! { stdin -> write_files("out", format = parquet) }.run();
}

fn settings_without_their_features() {
    let _ = dataflow! { #![parallel] stdin -> print }.run();
    let _ = dataflow! { #![checkpoint("saved")] elements(1) -> print }.run();
}

fn main() {}
