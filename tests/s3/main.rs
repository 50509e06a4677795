//! `s3://`, on a real server. Each test that is ignored is the client of another, which starts it.

mod files;
mod objects;
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/s3.rs"]
mod s3;
