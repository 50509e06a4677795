//! A batch of lines, which stay where they were read.
#![allow(unsafe_code, reason = "a `String` would have to copy the text, or to validate it slowly")]

use std::io::{self, BufRead, Read};
use std::ops::Range;

use crate::{BadRecord, Batch, Collector, Severity, Stop};

/// A batch of lines, each a `&str` that borrows from it. `file` and `socket` yield the same.
#[derive(Default)]
pub struct Lines {
    bytes: Vec<u8>,
    /// The lines, each with its line break. These bytes are valid UTF-8: only `push` and `accept`
    /// widen the range, and whatever else lends `bytes` mutably empties it first.
    valid: Range<usize>,
    count: usize,
    lines_before: Option<u64>,
    /// A line that could not be read. It comes after the others.
    rejected: Option<(BadRecord, Severity)>,
}

impl Lines {
    /// Adds one or more lines. The last gets a line break if it has none.
    pub fn push(&mut self, text: &str) {
        self.bytes.truncate(self.valid.end);
        self.bytes.extend_from_slice(text.as_bytes());
        if !text.ends_with('\n') {
            // With a CR of its own, so that one at the end of `text` stays in the line.
            self.bytes.extend_from_slice(b"\r\n");
        }
        self.count += count_lines(&self.bytes[self.valid.end..]);
        self.valid.end = self.bytes.len();
    }

    /// Replaces its lines with whole ones from `input`, of about `bytes` in all, and returns how
    /// many bytes they took there: 0 at the end. It fails if they are not UTF-8.
    pub fn read_from(&mut self, input: &mut impl BufRead, bytes: usize) -> io::Result<usize> {
        let buffer = self.buffer();
        buffer.clear();
        buffer.reserve(bytes + 1024);
        input.by_ref().take(bytes as u64).read_to_end(buffer)?;
        if !buffer.ends_with(b"\n") {
            input.read_until(b'\n', buffer)?;
        }
        let read = buffer.len();
        if buffer.last().is_some_and(|&last| last != b'\n') {
            buffer.extend_from_slice(b"\r\n");
        }
        let all = 0..buffer.len();
        let invalid = || io::Error::new(io::ErrorKind::InvalidData, "a line is not valid UTF-8");
        self.accept(all).then_some(read).ok_or_else(invalid)
    }

    /// Drops its lines, and lends its memory to read into. [`Self::accept`] follows.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        (self.valid, self.count) = (0..0, 0);
        &mut self.bytes
    }

    /// All of the buffer, of which the lines may be a part.
    pub fn read_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Makes this part of the buffer its lines, if that is UTF-8 and ends in a line break.
    pub fn accept(&mut self, range: Range<usize>) -> bool {
        let bytes = &self.bytes[range.clone()];
        let is_whole = bytes.last().is_none_or(|&last| last == b'\n');
        let is_text = is_whole && simdutf8::basic::from_utf8(bytes).is_ok();
        if is_text {
            (self.count, self.valid) = (count_lines(bytes), range);
        }
        is_text
    }

    /// Numbers its lines, by how many the split had before them.
    pub fn number_after(&mut self, lines_before: u64) {
        self.lines_before = Some(lines_before);
    }

    /// Adds a line that could not be read. It must be the last of this batch.
    pub fn reject(&mut self, line: BadRecord, severity: Severity) {
        self.rejected = Some((line, severity));
    }

    /// What [`Self::number_after`] was given.
    pub fn lines_before(&self) -> Option<u64> {
        self.lines_before
    }

    /// What [`Self::reject`] was given.
    pub fn rejected(&self) -> Option<&(BadRecord, Severity)> {
        self.rejected.as_ref()
    }
}

fn count_lines(bytes: &[u8]) -> usize {
    bytecount::count(bytes, b'\n')
}

impl Batch for Lines {
    type Record<'b> = &'b str;

    fn clear(&mut self) {
        self.buffer();
        (self.lines_before, self.rejected) = (None, None);
    }

    fn len(&self) -> usize {
        self.count + usize::from(self.rejected.is_some())
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        collector.collect_lines(self.text(), self.lines_before, self.count)?;
        match &self.rejected {
            Some((line, severity)) => collector.reject(line.clone(), *severity),
            None => Ok(()),
        }
    }

    #[inline]
    fn text(&self) -> &str {
        // SAFETY: see `valid`.
        unsafe { str::from_utf8_unchecked(&self.bytes[self.valid.clone()]) }
    }

    fn bytes(&self) -> usize {
        self.bytes.capacity()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whatever is done to it, its text is what the safe conversion gives, and has `len` lines.
    #[test]
    fn the_text_is_always_whole_lines_of_utf8() {
        let pieces: [&[u8]; 6] = [b"a", b"\n", b"\r", "é".as_bytes(), b"\xc3", b"\xff\n"];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut lines = Lines::default();
        for _ in 0..20_000 {
            let bytes = (0..rng.usize(..5)).flat_map(|_| pieces[rng.usize(..6)]);
            let bytes: Vec<u8> = bytes.copied().collect();
            match rng.u8(..5) {
                0 => lines.push(&String::from_utf8_lossy(&bytes)),
                1 => drop(lines.read_from(&mut &bytes[..], rng.usize(1..4))),
                2 => lines.buffer().extend(bytes),
                3 => _ = lines.accept(rng.usize(..=lines.bytes.len())..lines.bytes.len()),
                _ => lines.clear(),
            }
            let text = str::from_utf8(&lines.bytes[lines.valid.clone()]).unwrap();
            assert_eq!((lines.text(), lines.len()), (text, text.lines().count()));
        }
    }
}
