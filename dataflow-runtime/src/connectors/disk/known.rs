//! Knows a file again, by its first bytes and those read last.

use std::fs::File;
use std::io;

use super::handle::read_at;

/// How many of each.
const COUNT: usize = 1024;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct KnownBytes {
    /// How many bytes have been read.
    pub position: u64,
    head: Vec<u8>,
    /// Those just before `position`.
    tail: Vec<u8>,
}

impl KnownBytes {
    /// Those of `file`, as if it had been read up to `position`. They are fewer if it ends before.
    pub fn of(file: &File, position: u64) -> io::Result<Self> {
        let count = position.min(COUNT as u64);
        let bytes_at = |offset| {
            let mut bytes = vec![0; count as usize];
            read_at(file, offset, &mut bytes).map(|read| bytes.truncate(read)).map(|()| bytes)
        };
        Ok(Self { position, head: bytes_at(0)?, tail: bytes_at(position - count)? })
    }

    /// Whether the file was long enough.
    pub fn is_complete(&self) -> bool {
        self.tail.len() as u64 == self.position.min(COUNT as u64)
    }

    pub fn last(&self) -> Option<u8> {
        self.tail.last().copied()
    }

    /// What a checkpoint holds of them.
    pub fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&self.head);
        hasher.update(&self.tail);
        hasher.finalize()
    }

    /// Adds the bytes that have just been read.
    pub fn note(&mut self, bytes: &[u8]) {
        self.position += bytes.len() as u64;
        self.head.extend(bytes.iter().take(COUNT - self.head.len()));
        let kept = &bytes[bytes.len().saturating_sub(COUNT)..];
        self.tail.drain(..(self.tail.len() + kept.len()).saturating_sub(COUNT));
        self.tail.extend_from_slice(kept);
    }
}
