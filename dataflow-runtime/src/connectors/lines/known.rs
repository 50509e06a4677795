//! Knows a file again, by its first bytes and those read last.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// How many of each.
const COUNT: usize = 1024;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct KnownBytes {
    /// How many bytes have been read.
    pub position: u64,
    pub head: Vec<u8>,
    /// Those just before `position`.
    pub tail: Vec<u8>,
}

impl KnownBytes {
    /// Those of `file`, as if it had been read up to `position`. They are fewer if it ends before.
    pub fn of(file: &File, position: u64) -> io::Result<Self> {
        let count = position.min(COUNT as u64);
        let bytes_at = |offset| -> io::Result<Vec<u8>> {
            let (mut file, mut bytes) = (file, Vec::with_capacity(COUNT));
            file.seek(SeekFrom::Start(offset))?;
            file.take(count).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        Ok(Self { position, head: bytes_at(0)?, tail: bytes_at(position - count)? })
    }

    /// What a checkpoint holds of them.
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(&[&self.head[..], &self.tail].concat())
    }

    /// Adds the bytes that have just been read.
    pub fn note(&mut self, bytes: &[u8]) {
        self.position += bytes.len() as u64;
        self.head.extend(bytes.iter().take(COUNT - self.head.len()));
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(COUNT)..]);
        self.tail.drain(..self.tail.len().saturating_sub(COUNT));
    }
}
