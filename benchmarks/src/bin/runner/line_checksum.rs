//! A checksum of lines that ignores their order.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::{fmt, fs, io};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineChecksum {
    pub bytes: usize,
    lines: u64,
    hash_sum: u64,
}

impl LineChecksum {
    pub fn of_files(paths: &[PathBuf]) -> io::Result<Self> {
        paths.iter().try_fold(Self::default(), |sum, path| Ok(sum.with_lines(&fs::read(path)?)))
    }

    pub fn with_lines(mut self, text: &[u8]) -> Self {
        let hasher = foldhash::quality::FixedState::default();
        self.bytes += text.len();
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            self.lines += 1;
            self.hash_sum = self.hash_sum.wrapping_add(hasher.hash_one(line));
        }
        self
    }
}

impl fmt::Display for LineChecksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:016x}", self.lines, self.hash_sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checksum(text: &str) -> LineChecksum {
        LineChecksum::default().with_lines(text.as_bytes())
    }

    #[test]
    fn order_does_not_matter() {
        assert_eq!(checksum("cd\nab\n"), checksum("ab\ncd\n"));
    }

    #[test]
    fn lost_repeated_and_torn_lines_do() {
        for wrong in ["ab\n", "ab\nab\n", "ad\ncb\n", "ab\ncd"] {
            assert_ne!(checksum(wrong), checksum("ab\ncd\n"), "{wrong:?}");
        }
    }
}
