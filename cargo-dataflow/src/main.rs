//! `cargo dataflow`: expands, draws and checks jobs without building them.

fn main() {}
