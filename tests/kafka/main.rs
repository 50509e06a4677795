//! `kafka` and `kafka_sink`: on the broker at `KAFKA_BROKERS` if that is set, else on librdkafka's
//! mock cluster. Outages always use the mock.

mod checkpoints;
mod commits;
mod failures;
mod reading;
mod support;
mod time;
mod writing;
