//! `s3://` for the checkpoints and the files of `dataflow!`, on `object_store`. Programs get it
//! with the feature `s3` of `dataflow-dsl`, and configure it with the `AWS_*` variables.
//!
//! Every call blocks, may come from any thread, and rides out an outage of up to 15 minutes.

#![cfg(feature = "client")]

mod bucket;
mod client;
mod failure;
mod pattern;
mod place;
mod remote;

pub use bucket::{Bucket, Object};
pub use place::open;
pub use remote::open_remote;
