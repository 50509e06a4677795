//! `kafka` and `kafka_sink`, on librdkafka.
//!
//! A [`Topic`] is read as Flink reads one: the job takes every partition, and its group only
//! stores offsets. Whatever may block on a broker is left to an [`agent`] thread. The engine makes
//! each [`partition`] an input, and copies a batch of its [`messages`] into one buffer, from which the
//! records borrow. [`commits`] decides which offsets are safe to give the group.

mod agent;
mod client;
mod commits;
mod messages;
mod partition;
mod producer;
mod sink;
mod topic;

pub(crate) use agent::Found;
pub use messages::KafkaMessage;
pub(crate) use messages::Messages;
pub(crate) use partition::{Client, Partition};
pub(crate) use topic::Topic;

/// What an expansion calls.
pub(crate) mod setup {
    pub use super::messages::Yields;
    pub use super::sink::{AsBytes, NotBytes, kafka_sink};
    pub use super::topic::kafka;
    pub use crate::__bytes as bytes;
}

/// The client's complaints are text, and have no `io::Error` behind them.
pub(crate) fn error(cause: String) -> crate::Error {
    crate::Error::new(crate::ErrorKind::Io, cause)
}
