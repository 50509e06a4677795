//! `kafka_sink(brokers, topic)`: one message for each record, and a producer for each worker.

mod message;
mod writer;

use std::time::Duration;

use dataflow_core::{BoxError, Context, Result, Sink};
pub use message::{AsBytes, BytesTag, Message, NotBytes, kafka_message};

use self::writer::KafkaWriter;
use crate::address::{Address, Setting};

const QUEUE_KBYTES: &str = "queue.buffering.max.kbytes";
const DEFAULTS: [(&str, &str); 3] = [
    (QUEUE_KBYTES, "32768"),
    // Retries keep the order.
    ("enable.idempotence", "true"),
    // A key goes to the partition that Java's client would choose.
    ("partitioner", "murmur2_random"),
];
const RESERVED: [&str; 4] =
    ["delivery.report.only.error", "transactional.id", "message.timeout.ms", "delivery.timeout.ms"];

/// Messages to a topic.
pub struct KafkaSink(Address);

/// Declares `kafka_sink`.
pub fn kafka_sink(
    brokers: &(impl AsRef<str> + ?Sized),
    topic: &(impl AsRef<str> + ?Sized),
    settings: impl IntoIterator<Item = impl Setting>,
    timeout: Duration,
) -> KafkaSink {
    let mut address = Address::new(brokers.as_ref(), topic.as_ref(), timeout);
    address.config.set("message.timeout.ms", timeout.as_millis().min(i32::MAX as u128).to_string());
    address.configure(&DEFAULTS, settings, &RESERVED);
    if address.number("acks") == Some(0) {
        address.refuse("with `acks` at 0, no broker would confirm a record");
    }
    // A message that does not fit in the empty queue would wait for ever.
    let largest = address.number("message.max.bytes").unwrap_or_default().div_ceil(1024);
    let kbytes = address.number(QUEUE_KBYTES).unwrap_or_default().max(largest);
    address.config.set(QUEUE_KBYTES, kbytes.to_string());
    KafkaSink(address)
}

impl KafkaSink {
    /// Logs in with OAUTHBEARER. `token` returns a token and how long it is valid.
    pub fn token<E: Into<BoxError>>(
        mut self,
        token: impl Fn() -> Result<(String, Duration), E> + Send + Sync + 'static,
    ) -> Self {
        self.0.set_token(token);
        self
    }
}

impl Sink for KafkaSink {
    type Writer = KafkaWriter;

    const IS_PARALLEL: bool = true;
    const SPAWNS: bool = false;

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }

    fn open(&mut self, cx: &Context<'_>) -> Result<KafkaWriter> {
        KafkaWriter::open(&self.0, cx)
    }
}
