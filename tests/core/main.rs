//! The language and the engine, end to end: through the macro, with real sockets and processes.

mod closures;
mod embedding;
mod failures;
mod jobs;
mod large;
mod lines;
mod processes;
mod skipping;
mod sockets;
mod steps;
mod support;
mod text;
mod unions;
