//! Encoded entries, as they wait for a checkpoint or lie in a file.
//!
//! A row is the lengths of its key and its value as LEB128 numbers, and then both. An empty value
//! says that the key has been removed. A block is some whole rows, in the order of their keys.

use std::io;
use std::ops::Range;

use super::group_of;
use crate::cbor::{self, Decoder, Encoder};

/// A block is ended once it has so many bytes.
pub(crate) const BLOCK: usize = 32 << 10;

/// The blocks of one sorted run of rows, in which no key comes twice.
pub(crate) type Blocks = Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>;

#[inline]
pub(crate) fn put_row(bytes: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    for mut length in [key.len(), value.len()] {
        while length >= 0x80 {
            bytes.push(length as u8 | 0x80);
            length >>= 7;
        }
        bytes.push(length as u8);
    }
    bytes.extend_from_slice(key);
    bytes.extend_from_slice(value);
}

/// Where the key and the value are of the row that starts at `at`. `None` at the end.
#[inline]
pub(super) fn row_at(bytes: &[u8], mut at: usize) -> Option<(Range<usize>, Range<usize>)> {
    let mut length = || {
        let (mut length, mut shift) = (0, 0);
        loop {
            let byte = *bytes.get(at)?;
            (length, shift, at) = (length | usize::from(byte & 0x7f) << shift, shift + 7, at + 1);
            if byte < 0x80 {
                return Some(length);
            }
        }
    };
    let (key, value) = (length()?, length()?);
    Some((at..at + key, at + key..at + key + value))
}

/// The key and value of each row.
pub(super) fn rows_of(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let rows = std::iter::successors(row_at(bytes, 0), |(_, value)| row_at(bytes, value.end));
    rows.map(|(key, value)| (&bytes[key], &bytes[value]))
}

/// The start of a key, as a number that compares as the key does unless it is equal.
#[inline]
pub(super) fn prefix_of(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(start) => u64::from_be_bytes(*start),
        None => key.iter().zip((0..8).rev()).map(|(&byte, at)| u64::from(byte) << (8 * at)).sum(),
    }
}

/// Sorts rows. Of those with one key, the last counts.
pub(super) fn sorted(rows: Vec<u8>) -> Blocks {
    let (mut index, mut start) = (Vec::new(), 0);
    while let Some((key, value)) = row_at(&rows, start) {
        index.push((prefix_of(&rows[key]), start));
        start = value.end;
    }
    let key = |start| row_at(&rows, start).map(|(key, _)| &rows[key]);
    index.sort_unstable_by_key(|&(prefix, _)| prefix);
    for alike in index.chunk_by_mut(|a, b| a.0 == b.0) {
        alike.sort_unstable_by(|a, b| key(a.1).cmp(&key(b.1)).then(b.1.cmp(&a.1)));
    }
    index.dedup_by(|a, b| a.0 == b.0 && key(a.1) == key(b.1));

    let mut starts = index.into_iter().map(|(_, start)| start);
    Box::new(std::iter::from_fn(move || {
        let mut block = Vec::with_capacity(rows.len().min(BLOCK + 256));
        while block.len() < BLOCK
            && let Some(start) = starts.next()
        {
            block.extend_from_slice(&rows[start..row_at(&rows, start)?.1.end]);
        }
        (!block.is_empty()).then_some(Ok(block))
    }))
}

/// The key of a row in a checkpoint.
pub(crate) struct Address<'a> {
    pub group: u16,
    /// Entries leave a table in the order of this: a window's index, a record's time, or else 0.
    pub time: i64,
    /// Tells apart the entries of one key and time.
    pub number: i64,
    /// The user's key, encoded.
    pub key: &'a [u8],
}

impl<'a> Address<'a> {
    /// Writes all but the user's key, which is to follow.
    #[inline]
    pub(super) fn start(encoder: &mut Encoder, route: u64, (time, number): (i64, i64)) {
        encoder.bytes.extend(group_of(route).to_be_bytes());
        encoder.put_integer(time);
        encoder.put_integer(number);
    }

    #[inline]
    pub fn parse(bytes: &'a [u8]) -> cbor::Result<Self> {
        let (group, rest) =
            bytes.split_first_chunk().ok_or_else(|| cbor::Error::new("a row is too short"))?;
        let (group, mut rest) = (u16::from_be_bytes(*group), Decoder::new(rest));
        let (time, number) = (rest.next_integer()?, rest.next_integer()?);
        Ok(Self { group, time, number, key: rest.rest() })
    }
}
