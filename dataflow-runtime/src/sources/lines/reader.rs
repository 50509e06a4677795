//! Decodes a [`ByteSource`] and cuts it into batches of whole lines.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::task::{Context, Poll, ready};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use memchr::{memchr, memrchr};

use super::{ByteSource, Format, Invalid, Read};
use crate::engine::Turn;
use crate::{BadRecord, Error};

/// A quiet input, or one whose lines are slow to process, is read no less at a time.
pub(crate) const LEAST_READ_SIZE: usize = 4 * 1024;
/// Room for what the decoder has held back from the last read.
const SLACK: usize = 16;
/// Turns a limit in records into one in bytes.
pub(crate) const BYTES_PER_RECORD: usize = 16;

/// The cause of a line that `retries` has cut short.
pub(super) const TORN_LINE: &str = "the connection was lost within the line";

/// Where a batch's lines lie while it runs. One serves all the inputs that a worker reads.
#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    text: String,
}

#[cfg(feature = "parallel")]
impl Buffer {
    pub fn capacity(&self) -> usize {
        self.bytes.capacity() + self.text.capacity()
    }
}

/// Whole lines, each with its line break.
pub(crate) struct Chunk<'t> {
    pub text: &'t str,
    pub lines_before: u64,
}

/// Why a reader has no lines to give.
pub(crate) enum Snag {
    /// Only part of a line has come. More may be there already.
    Incomplete,
    /// One line cannot be read.
    Bad(BadRecord),
    /// The input cannot be read, for this cause.
    Broken(Error),
    End,
}

pub(crate) struct LineReader {
    pub(super) source: Box<dyn ByteSource>,
    format: Format,
    pub(super) decoder: Decoder,
    /// Decoded text. What stands before `start` has been handed out.
    text: String,
    start: usize,
    /// How many bytes from `start` on are known to hold no line break.
    searched: usize,
    /// Where in `text` invalid bytes stood, in order.
    damage: VecDeque<usize>,
    /// How many lines from `start` on are counted already: one that has been reported as bad, or
    /// those that an earlier run has read.
    pub(super) skipping: u64,
    pub(super) lines_read: u64,
    pub(super) bytes_read: u64,
    #[cfg(feature = "checkpoint")]
    pub(super) marker: Option<super::bookmark::Marker>,
    /// Whether the next read starts a new file.
    restarting: bool,
    /// Grows while reads fill it, so that a quiet input holds little memory.
    read_size: usize,
    ended: bool,
}

impl LineReader {
    pub fn new(source: impl ByteSource + 'static, format: Format) -> Self {
        Self {
            source: Box::new(source),
            format,
            decoder: format.encoding.new_decoder(),
            text: String::new(),
            start: 0,
            searched: 0,
            damage: VecDeque::new(),
            skipping: 0,
            #[cfg(feature = "checkpoint")]
            marker: None,
            lines_read: 0,
            bytes_read: 0,
            restarting: false,
            read_size: LEAST_READ_SIZE,
            ended: false,
        }
    }

    pub fn name(&self) -> String {
        self.source.name()
    }

    pub fn path(&self) -> Option<&Path> {
        self.source.path()
    }

    pub fn is_connecting(&self) -> bool {
        self.source.is_connecting()
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    pub fn max_line(&self) -> usize {
        self.format.max_line
    }

    /// How many bytes of text have been read and not handed out.
    pub fn unread(&self) -> usize {
        self.text.len() - self.start
    }

    /// Reports the unfinished line of an input that is read no further.
    pub fn abandon(&self, cause: String) -> BadRecord {
        self.bad_line(self.unread(), cause)
    }

    /// The lines of a batch are counted as they are fed, to save a pass over them.
    pub fn set_lines_read(&mut self, lines: u64) {
        self.lines_read = lines;
    }

    /// The next batch. It reads once, at most `most` bytes, and only if no whole line is left.
    pub fn poll_chunk<'t>(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &'t mut Buffer,
        most: usize,
        turn: Turn,
    ) -> Poll<Result<Chunk<'t>, Snag>> {
        // What has been read but not used will be read again.
        #[cfg(feature = "checkpoint")]
        if turn.closing && self.marker.is_some() {
            return Poll::Ready(Err(Snag::End));
        }
        let budget = (turn.limit - 1) * BYTES_PER_RECORD;
        let mut cut = self.cut(budget);
        if matches!(cut, Err(Snag::Incomplete)) {
            if self.ended || turn.closing {
                return Poll::Ready(Err(Snag::End));
            }
            // A line that is longer than the budget is read in growing steps.
            let size = self.read_size.min(budget.max(self.unread())).max(LEAST_READ_SIZE).min(most);
            let fresh = ready!(self.poll_read(cx, &mut buffer.bytes, size))?;
            if let Some(text) = self.take_in(&mut buffer.bytes, fresh, budget) {
                return Poll::Ready(Ok(Chunk { text, lines_before: self.lines_read }));
            }
            cut = self.cut(budget);
        }
        let lines = &self.text[cut?];
        lines.clone_into(&mut buffer.text);
        Poll::Ready(Ok(Chunk { text: &buffer.text, lines_before: self.lines_read }))
    }

    /// Returns where in `bytes` it has read to: after room for the unfinished line, if that is short.
    fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        bytes: &mut Vec<u8>,
        size: usize,
    ) -> Poll<Result<Range<usize>, Snag>> {
        self.text.drain(..self.start);
        self.damage.iter_mut().for_each(|position| *position -= self.start);
        self.start = 0;
        if std::mem::take(&mut self.restarting) {
            (self.lines_read, self.bytes_read, self.skipping) = (0, 0, 0);
            #[cfg(feature = "checkpoint")]
            self.marker.iter_mut().for_each(|marker| *marker = Default::default());
        }
        let room = (self.text.len().min(size) + SLACK).next_multiple_of(64);
        bytes.resize(bytes.len().max(room + size), 0);
        let read = self.source.poll_read(cx, &mut bytes[room..room + size]);
        if read.is_pending() && self.text.len() < size {
            self.text.shrink_to(4 * size);
        }
        match ready!(read).map_err(Snag::Broken)? {
            Read::Bytes(count) => {
                self.bytes_read += count as u64;
                self.read_size = self.read_size.max(2 * count);
                return Poll::Ready(Ok(room..room + count));
            }
            Read::Lost if !self.text.is_empty() => {
                let torn = self.reject(self.text.len(), TORN_LINE.into());
                self.end_last_line();
                return Poll::Ready(Err(torn));
            }
            Read::Break | Read::Lost => {}
            Read::Restart => self.restarting = true,
            Read::End => self.ended = true,
        }
        self.end_last_line();
        Poll::Ready(Ok(0..0))
    }

    /// Decodes the `fresh` bytes. Whole lines that are UTF-8 already stay where they are: they are
    /// returned, with the line that they finish put before them.
    fn take_in<'t>(
        &mut self,
        bytes: &'t mut [u8],
        fresh: Range<usize>,
        budget: usize,
    ) -> Option<&'t str> {
        if fresh.is_empty() {
            return None;
        }
        let read = &bytes[fresh.clone()];
        let [first_end, last_end] = [memchr(b'\n', read), memrchr(b'\n', read)]
            .map(|line_break| line_break.map_or(fresh.end, |index| fresh.start + index + 1));
        self.decode(&bytes[fresh.start..first_end], false);
        #[cfg(feature = "checkpoint")]
        if let Some(marker) = &mut self.marker {
            marker.note(read, self.lines_read - self.skipping, self.decoder.encoding());
        }
        let start = first_end.checked_sub(self.text.len()).filter(|&start| {
            self.decoder.encoding() == UTF_8
                && (self.skipping, self.damage.len()) == (0, 0)
                && self.text.ends_with('\n')
                && fresh.len() <= budget
                && last_end - start <= self.format.max_line
        });
        if let Some(start) = start {
            bytes[start..first_end].copy_from_slice(self.text.as_bytes());
        }
        let lines =
            start.and_then(|start| simdutf8::basic::from_utf8(&bytes[start..last_end]).ok());
        if lines.is_some() {
            self.take(self.text.len());
        }
        self.decode(&bytes[if lines.is_some() { last_end } else { first_end }..fresh.end], false);
        lines
    }

    fn decode(&mut self, mut bytes: &[u8], last: bool) {
        loop {
            self.text.reserve(bytes.len() + SLACK);
            let (result, read) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut self.text, last);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => {
                    if self.format.invalid == Invalid::Error {
                        self.damage.push_back(self.text.len());
                    }
                    self.text.push(char::REPLACEMENT_CHARACTER);
                }
            }
        }
    }

    fn end_last_line(&mut self) {
        self.decode(&[], true);
        self.decoder = self.format.encoding.new_decoder();
        if !self.text.is_empty() || self.skipping > 0 {
            // With a CR of its own, because one that ends the input is part of the line.
            self.text.push_str("\r\n");
        }
    }

    /// Takes whole lines of about `budget` bytes, or one bad line, from the text.
    fn cut(&mut self, budget: usize) -> Result<Range<usize>, Snag> {
        while self.skipping > 0 && self.start < self.text.len() {
            let line_break = memchr(b'\n', &self.text.as_bytes()[self.start..]);
            self.skipping -= u64::from(line_break.is_some());
            self.take(line_break.map_or(self.text.len() - self.start, |index| index + 1));
        }
        let rest = &self.text.as_bytes()[self.start..];
        let sound = self.damage.front().map_or(rest.len(), |position| position - self.start);
        // No line that ends within `max_line` bytes can be too long.
        let unchecked = rest[..sound.min(budget).min(self.format.max_line)].get(self.searched..);
        if let Some(index) = unchecked.and_then(|bytes| memrchr(b'\n', bytes)) {
            return Ok(self.take(self.searched + index + 1));
        }

        let line_break = memchr(b'\n', &rest[self.searched..]).map(|index| self.searched + index);
        let end = line_break.unwrap_or(rest.len());
        let length = end - usize::from(rest[..end].ends_with(b"\r"));
        if sound < end {
            let encoding = self.decoder.encoding().name();
            let cause = format!(
                "the line is not valid {encoding} (name the input's encoding, as in \
                 `encoding = \"windows-1252\"`, or say `invalid = replace`)"
            );
            Err(self.reject(length, cause))
        } else if length > self.format.max_line {
            let limit = self.format.max_line;
            Err(self.reject(
                length,
                format!("the line is longer than `max_line`, which is {limit} bytes"),
            ))
        } else if line_break.is_some() {
            Ok(self.take(end + 1))
        } else {
            self.searched = end;
            Err(Snag::Incomplete)
        }
    }

    fn take(&mut self, length: usize) -> Range<usize> {
        self.start += length;
        self.searched = 0;
        while self.damage.pop_front_if(|position| *position < self.start).is_some() {}
        self.start - length..self.start
    }

    /// Reports the line at `start`, of which `length` bytes have come, and skips it.
    fn reject(&mut self, length: usize, cause: String) -> Snag {
        let bad = self.bad_line(length, cause);
        self.skipping = 1;
        self.lines_read += 1;
        Snag::Bad(bad)
    }

    fn bad_line(&self, length: usize, cause: String) -> BadRecord {
        const KEPT_CHARS: usize = 4096;
        let text = crate::text::shorten(&self.text[self.start..][..length], KEPT_CHARS);
        let text = Some(text).filter(|text| !text.is_empty());
        BadRecord { input: Some(self.name()), line: Some(self.lines_read + 1), text, cause }
    }
}
