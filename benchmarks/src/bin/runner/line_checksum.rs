//! A checksum of lines that ignores their order, cheap enough to keep up with a pipe.

use std::fmt;
use std::fs::File;
use std::hash::{BuildHasher, Hasher};
use std::io::{self, Read};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineChecksum {
    lines: u64,
    hash_sum: u64,
}

impl LineChecksum {
    pub fn of_reader(reader: impl Read) -> io::Result<Self> {
        Self::default().add_all(reader)
    }

    pub fn of_files(paths: &[PathBuf]) -> io::Result<Self> {
        paths.iter().try_fold(Self::default(), |sum, path| sum.add_all(File::open(path)?))
    }

    fn add_all(mut self, mut reader: impl Read) -> io::Result<Self> {
        let mut buffer = vec![0; 256 << 10];
        let mut filled = 0;
        loop {
            if filled == buffer.len() {
                buffer.resize(2 * filled, 0);
            }
            match reader.read(&mut buffer[filled..])? {
                0 => break,
                read => filled += read,
            }
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &buffer[..filled]) {
                self.add(&buffer[start..=end]);
                start = end + 1;
            }
            buffer.copy_within(start..filled, 0);
            filled -= start;
        }
        if filled > 0 {
            self.add(&buffer[..filled]);
        }
        Ok(self)
    }

    #[inline]
    fn add(&mut self, line: &[u8]) {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        hasher.write(line);
        self.lines += 1;
        self.hash_sum = self.hash_sum.wrapping_add(hasher.finish());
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
        LineChecksum::of_reader(text.as_bytes()).unwrap()
    }

    #[test]
    fn order_and_read_boundaries_do_not_matter() {
        let split = b"cd\na".chain(&b"b\n"[..]);
        assert_eq!(LineChecksum::of_reader(split).unwrap(), checksum("ab\ncd\n"));
    }

    #[test]
    fn lost_repeated_and_torn_lines_do() {
        for wrong in ["ab\n", "ab\nab\n", "ad\ncb\n", "ab\ncd"] {
            assert_ne!(checksum(wrong), checksum("ab\ncd\n"), "{wrong:?}");
        }
    }
}
