//! `postgres`, on a real server.

#[allow(dead_code, reason = "other targets use the rest")]
#[path = "../support/cluster.rs"]
mod cluster;
mod connecting;
#[path = "../support/kills.rs"]
mod kills;
mod once;
#[allow(dead_code, reason = "other targets use the rest")]
#[path = "../support/proxy.rs"]
mod proxy;
mod rows;
mod server;
mod speed;
