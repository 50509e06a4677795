//! `kafka` and `kafka_sink`: on the broker at `KAFKA_BROKERS` if that is set, else on librdkafka's
//! mock cluster. Outages always use the mock.

mod checkpoints;
#[allow(dead_code, reason = "here the processes are threads")]
#[path = "../support/cluster.rs"]
mod cluster;
mod commits;
mod failures;
mod oauth;
mod proxy;
mod reading;
mod sharing;
mod support;
mod time;
mod tls;
mod writing;
