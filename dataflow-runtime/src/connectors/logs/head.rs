//! The first bytes of a log file, by which its copies are known.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use crate::connectors::disk::Contents;

const LENGTH: usize = 1024;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Head {
    /// How many zeros come before it. A writer that keeps its offset leaves them after a truncation.
    start: u64,
    /// The length and checksum of all of it, and of its first line.
    all: (usize, u32),
    first_line: (usize, u32),
}

/// How well a file agrees with a generation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    None,
    /// It is shorter, as a copy is if lines were added between copying and truncating.
    Short,
    Whole,
}

fn up_to(length: usize, contents: &mut Contents) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    contents.take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
}

fn summary(bytes: &[u8]) -> (usize, u32) {
    (bytes.len(), crc32fast::hash(bytes))
}

impl Head {
    /// `None` if the file has nothing but zeros.
    pub fn of(contents: &mut Contents) -> io::Result<Option<Self>> {
        let mut piece = LENGTH;
        let (start, mut bytes) = loop {
            let (start, mut bytes) = (contents.known.position, up_to(piece, contents)?);
            match bytes.iter().position(|&byte| byte != 0) {
                Some(zeros) => break (start + zeros as u64, bytes.split_off(zeros)),
                None if bytes.is_empty() => return Ok(None),
                None => piece = 1 << 20,
            }
        };
        bytes.truncate(LENGTH);
        bytes.extend(up_to(LENGTH - bytes.len(), contents)?);
        let first_line = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        Ok(Some(Self { start, all: summary(&bytes), first_line: summary(first_line) }))
    }

    /// Whether it is as long as it can be.
    pub fn is_full(&self) -> bool {
        self.all.0 == LENGTH
    }

    pub fn fit(&self, contents: &mut Contents) -> io::Result<Fit> {
        let bytes =
            if contents.skip_to(self.start)? { up_to(self.all.0, contents)? } else { Vec::new() };
        Ok(match bytes.get(..self.first_line.0).map(summary) {
            _ if summary(&bytes) == self.all => Fit::Whole,
            Some(line) if line == self.first_line && bytes.len() < self.all.0 => Fit::Short,
            _ => Fit::None,
        })
    }
}
