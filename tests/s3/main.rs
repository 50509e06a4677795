//! `s3://`, on a real server. Each test that is ignored is the client of another, which starts it.

mod checkpoints;
#[path = "../support/cluster.rs"]
#[allow(dead_code, reason = "it only borrows ports")]
mod cluster;
#[path = "../checkpoint/every_step.rs"]
mod every_step;
mod objects;
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/s3.rs"]
mod s3;
#[path = "../checkpoint/support.rs"]
#[allow(dead_code, reason = "it is shared with the tests of folders")]
mod support;
