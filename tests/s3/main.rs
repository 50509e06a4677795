//! `s3://`, on a real server. Each test that is ignored is the client of another, which starts it.

#[cfg(feature = "parquet")]
#[allow(dead_code, reason = "other targets use the rest")]
#[path = "../support/cluster.rs"]
mod cluster;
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
