//! The language and the engine, end to end: through the macro, with real sockets and processes.

mod closures;
mod embedding;
mod errors;
mod failures;
mod jobs;
mod large;
mod lines;
mod processes;
#[path = "../support/recorder.rs"]
mod recorder;
mod runtimes;
mod skipping;
mod sockets;
mod steps;
mod stopping;
mod support;
mod text;
mod unions;
