//! One partition's messages, and the records that borrow from them.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::{BadRecord, Batch, Collector, Location, Severity, Stop};
use serde::{Deserialize, Serialize};

/// A chunk ends with the message that takes it past this size.
const CHUNK_BYTES: usize = 256 << 10;

/// A record of `kafka(…, yields = messages)`. It borrows from its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KafkaMessage<'a> {
    /// Its key, if it has one.
    #[serde(borrow, with = "serde_bytes")]
    pub key: Option<&'a [u8]>,
    /// `None` for a tombstone.
    #[serde(borrow, with = "serde_bytes")]
    pub payload: Option<&'a [u8]>,
    /// The partition that it is in.
    pub partition: i32,
    /// Its place in that partition.
    pub offset: i64,
    /// Milliseconds since the epoch, as its producer or broker has set them.
    pub timestamp: Option<i64>,
}

/// Consecutive messages, copied out of the client's buffers.
#[derive(Default)]
pub(super) struct Chunk {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    key: Option<Range<usize>>,
    payload: Option<Range<usize>>,
    offset: i64,
    timestamp: Option<i64>,
}

impl Chunk {
    /// What `message` adds to a chunk's [size](Self::size).
    pub fn size_of(message: &KafkaMessage<'_>) -> usize {
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        length(message.key) + length(message.payload) + size_of::<Entry>()
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.entries)
    }

    pub fn is_full(&self) -> bool {
        self.size() >= CHUNK_BYTES
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn offset(&self, index: usize) -> i64 {
        self.entries[index].offset
    }

    pub fn push(&mut self, message: &KafkaMessage<'_>) {
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        let (key, payload) = (message.key.map(&mut keep), message.payload.map(keep));
        let KafkaMessage { offset, timestamp, .. } = *message;
        self.entries.push(Entry { key, payload, offset, timestamp });
    }
}

/// A batch: some messages of a chunk.
pub struct Messages<R> {
    partition: i32,
    chunk: Option<Arc<Chunk>>,
    range: Range<usize>,
    last_fed: Cell<Option<i64>>,
    reading: PhantomData<fn() -> R>,
}

impl<R> Messages<R> {
    pub(super) fn set(&mut self, partition: i32, chunk: Arc<Chunk>, range: Range<usize>) {
        (self.partition, self.chunk, self.range) = (partition, Some(chunk), range);
    }

    /// The offset of the last message that the job has been given.
    pub(super) fn last_fed(&self) -> Option<i64> {
        self.last_fed.get()
    }
}

impl<R> Default for Messages<R> {
    fn default() -> Self {
        Self {
            partition: 0,
            chunk: None,
            range: 0..0,
            last_fed: Cell::new(None),
            reading: PhantomData,
        }
    }
}

impl<R: Reading> Batch for Messages<R> {
    type Record<'b> = R::Record<'b>;

    fn clear(&mut self) {
        *self = Self::default();
    }

    fn len(&self) -> usize {
        self.range.len()
    }

    fn bytes(&self) -> usize {
        self.chunk.as_ref().map_or(0, |chunk| chunk.size() * self.len() / chunk.len())
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let Some(chunk) = &self.chunk else { return Ok(()) };
        for entry in &chunk.entries[self.range.clone()] {
            let message = KafkaMessage {
                key: entry.key.clone().map(|range| &chunk.bytes[range]),
                payload: entry.payload.clone().map(|range| &chunk.bytes[range]),
                partition: self.partition,
                offset: entry.offset,
                timestamp: entry.timestamp,
            };
            self.last_fed.set(Some(entry.offset));
            collector.locate(Location::Offset(entry.offset.cast_unsigned()));
            match R::read(message) {
                Ok(record) => collector.collect(record)?,
                Err(cause) => {
                    let mut bad = BadRecord::new(cause);
                    bad.text = message.payload.map(|it| String::from_utf8_lossy(it).into_owned());
                    collector.reject(bad, Severity::Error)?;
                }
            }
        }
        Ok(())
    }
}

/// A way to make a record of a message.
pub trait Reading: 'static {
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
