//! `s3://`, on a real server. Each test that is ignored is the client of another, which starts it.

mod checkpoints;
#[path = "../support/cluster.rs"]
#[allow(dead_code, reason = "other targets use the rest")]
mod cluster;
#[path = "../checkpoint/every_step.rs"]
mod every_step;
mod files;

#[cfg(feature = "parquet")]
#[path = "../support/kills.rs"]
mod kills;
mod objects;
#[cfg(feature = "parquet")]
mod parts;
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/s3.rs"]
mod s3;
#[path = "../checkpoint/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of folders")]
mod support;
