//! A batch of one partition's messages, and the records that borrow from it.

use std::ops::Range;

use rdkafka::Message;

use crate::BadRecord;
use crate::engine::{Batch, Turn, Worker};
use crate::metrics::Tally;
use crate::operators::Rejects;
use crate::wiring::{Flow, Next, Step, Stream};

/// A batch ends with the message that takes it past this size.
const BATCH_BYTES: usize = 256 << 10;

/// A record of `kafka(…, yields = messages)`. It borrows from its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "parallel", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct KafkaMessage<'a> {
    /// Its key, if it has one.
    #[cfg_attr(feature = "parallel", serde(borrow, with = "serde_bytes"))]
    pub key: Option<&'a [u8]>,
    /// `None` for a tombstone.
    #[cfg_attr(feature = "parallel", serde(borrow, with = "serde_bytes"))]
    pub payload: Option<&'a [u8]>,
    /// The partition that it is in.
    pub partition: i32,
    /// Its place in that partition.
    pub offset: i64,
    /// Milliseconds since the epoch, as its producer or broker has set them.
    pub timestamp: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Messages {
    /// The input of their topic.
    topic: usize,
    partition: i32,
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    key: Option<Range<usize>>,
    payload: Option<Range<usize>>,
    offset: i64,
    timestamp: Option<i64>,
}

impl Messages {
    pub(super) fn clear(&mut self, topic: usize, partition: i32) {
        (self.topic, self.partition) = (topic, partition);
        self.entries.clear();
        self.bytes.clear();
        self.bytes.shrink_to(4 * BATCH_BYTES);
    }

    pub(super) fn is_full(&self, limit: usize) -> bool {
        self.entries.len() >= limit || self.bytes.len() >= BATCH_BYTES
    }

    pub(super) fn push(&mut self, message: &impl Message) {
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        let (key, payload) = (message.key().map(&mut keep), message.payload().map(keep));
        let (offset, timestamp) = (message.offset(), message.timestamp().to_millis());
        self.entries.push(Entry { key, payload, offset, timestamp });
    }

    #[cfg(feature = "parallel")]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Them as a batch, if there are any. Its line is the offset after the last that it has fed.
    pub fn batch<'b>(&'b self, worker: &'b Worker, turn: Turn) -> Option<Batch<'b>> {
        let (messages, partition) = (Some(self), Some((self.topic, self.partition)));
        let batch = Batch { messages, partition, ..Batch::of(worker, turn) };
        batch.line.set(self.entries.first()?.offset.cast_unsigned());
        Some(batch)
    }

    /// The offset after the last message, if there is one.
    pub fn end(&self) -> Option<i64> {
        self.entries.last().map(|entry| entry.offset + 1)
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = KafkaMessage<'_>> {
        self.entries.iter().map(|entry| KafkaMessage {
            key: entry.key.clone().map(|range| &self.bytes[range]),
            payload: entry.payload.clone().map(|range| &self.bytes[range]),
            partition: self.partition,
            offset: entry.offset,
            timestamp: entry.timestamp,
        })
    }
}

/// A way to make a record of a message.
pub trait Reading {
    type Record<'b>;

    /// An error says why the message is a bad record.
    fn read(message: KafkaMessage<'_>) -> Result<Self::Record<'_>, &'static str>;
}

/// The values of the option `yields`. Each is a type, because it decides that of the records.
#[allow(non_snake_case, reason = "an expansion names them as it does an enum's variants")]
pub mod Yields {
    /// Payloads as `&str`.
    #[derive(Clone)]
    pub struct Text;
    /// Payloads as `&[u8]`.
    #[derive(Clone)]
    pub struct Bytes;
    /// Whole messages.
    #[derive(Clone)]
    pub struct Messages;
}

impl Reading for Yields::Text {
    type Record<'b> = &'b str;

    #[inline]
    fn read(message: KafkaMessage<'_>) -> Result<&str, &'static str> {
        str::from_utf8(Yields::Bytes::read(message)?)
            .map_err(|_| "the payload is not UTF-8. Say `yields = bytes` to read it as it is")
    }
}

impl Reading for Yields::Bytes {
    type Record<'b> = &'b [u8];

    #[inline]
    fn read(message: KafkaMessage<'_>) -> Result<&[u8], &'static str> {
        message.payload.ok_or(
            "the message is a tombstone, which has no payload. Say `yields = messages` to read those, \
             or `errors = drop` to skip them",
        )
    }
}

impl Reading for Yields::Messages {
    type Record<'b> = KafkaMessage<'b>;

    #[inline]
    fn read(message: KafkaMessage<'_>) -> Result<KafkaMessage<'_>, &'static str> {
        Ok(message)
    }
}

impl<'b> Step<'b> {
    /// Declares `kafka`.
    #[inline(always)]
    pub fn messages<R: Reading>(
        self,
        reading: &'b mut R,
    ) -> (MessageSource<'b, R>, Stream<R::Record<'b>>) {
        (MessageSource { step: self, fed: self.tally(), _reading: reading }, self.yields())
    }
}

pub struct MessageSource<'b, R> {
    step: Step<'b>,
    fed: Tally<'b>,
    _reading: &'b R,
}

impl<R> Rejects for MessageSource<'_, R> {
    type Rejected = BadRecord;
}

impl<'b, R: Reading> MessageSource<'b, R> {
    /// Feeds the batch's messages to `next`.
    #[inline(always)]
    pub fn feed(
        &mut self,
        mut next: impl Next<R::Record<'b>>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow {
        let (step, batch) = (self.step, self.step.batch);
        let Some(messages) = batch.messages else { return Ok(()) };
        batch.feed(
            #[inline(always)]
            |_, stamp| {
                for message in messages.iter() {
                    batch.line.set(message.offset.cast_unsigned() + 1);
                    match R::read(message) {
                        Ok(record) => {
                            self.fed.add(1);
                            next(record, stamp)?;
                        }
                        Err(cause) => {
                            let text = message
                                .payload
                                .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
                            step.reject(
                                BadRecord { text, ..batch.bad_record(cause) },
                                stamp,
                                errors,
                            )?;
                        }
                    }
                }
                Ok(())
            },
        )
    }
}
