//! The traits on which sources and sinks are written, for `read_from` and `write_to`.
//!
//! They are those of `dataflow-core`, on which a crate of connectors can depend alone.

pub use dataflow_core::*;
