//! `kafka` and `kafka_sink` of `dataflow!`, on librdkafka. Programs get them with the feature
//! `kafka` of `dataflow-dsl`.
//!
//! A topic is read as Flink reads one: each partition is a split, and the group only stores
//! offsets.

#![cfg(feature = "client")]

mod address;
mod client;
#[allow(unsafe_code, reason = "the crate `rdkafka` does not wrap these calls of librdkafka")]
mod native;
mod sink;
mod source;

pub use source::KafkaMessage;

/// What an expansion calls.
#[doc(hidden)]
pub mod wiring {
    pub use crate::__bytes as bytes;
    pub use crate::sink::{
        AsBytes, BytesTag, KafkaSink, Message, NotBytes, kafka_message, kafka_sink,
    };
    pub use crate::source::{KafkaSource, Yields, kafka};
}
