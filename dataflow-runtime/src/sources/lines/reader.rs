//! Decodes a [`ByteSource`] and cuts it into batches of whole lines.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::task::{Context, Poll, ready};

use encoding_rs::{Decoder, DecoderResult};
use memchr::{memchr, memrchr};

use super::{ByteSource, Format, Invalid, Read};
use crate::BadRecord;
use crate::engine::Turn;

/// The most that one read takes: small enough to stay in the processor's cache while it is used.
pub(crate) const READ_SIZE: usize = 128 * 1024;
const FIRST_READ_SIZE: usize = 4 * 1024;
/// Turns a limit in records into one in bytes.
pub(crate) const BYTES_PER_RECORD: usize = 16;

pub(crate) enum Chunk<'t> {
    /// Whole lines, each with its line break.
    Lines {
        text: &'t str,
        lines_before: u64,
    },
    /// One line that cannot be read.
    Bad(BadRecord),
    /// Only part of a line has come. More may be there already.
    Incomplete,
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

enum Cut {
    Lines(Range<usize>),
    Bad(BadRecord),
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
            read_size: FIRST_READ_SIZE,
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

    /// The next batch. It reads at most once, into `bytes`, and only if no whole line is left.
    pub fn poll_chunk(
        &mut self,
        cx: &mut Context<'_>,
        bytes: &mut [u8],
        turn: Turn,
    ) -> Poll<Result<Chunk<'_>, String>> {
        // What has been read but not used will be read again.
        #[cfg(feature = "checkpoint")]
        if turn.closing && self.marker.is_some() {
            return Poll::Ready(Ok(Chunk::End));
        }
        let budget = (turn.limit - 1) * BYTES_PER_RECORD;
        let mut cut = self.cut(budget);
        if cut.is_none() {
            if self.ended || turn.closing {
                return Poll::Ready(Ok(Chunk::End));
            }
            ready!(self.poll_read(cx, bytes))?;
            cut = self.cut(budget);
        }
        Poll::Ready(Ok(match cut {
            Some(Cut::Lines(range)) => {
                Chunk::Lines { text: &self.text[range], lines_before: self.lines_read }
            }
            Some(Cut::Bad(bad)) => Chunk::Bad(bad),
            None => Chunk::Incomplete,
        }))
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, bytes: &mut [u8]) -> Poll<Result<(), String>> {
        self.text.drain(..self.start);
        self.damage.iter_mut().for_each(|position| *position -= self.start);
        self.start = 0;
        if self.text.len() < bytes.len() {
            self.text.shrink_to(4 * bytes.len());
        }
        if std::mem::take(&mut self.restarting) {
            (self.lines_read, self.bytes_read, self.skipping) = (0, 0, 0);
            #[cfg(feature = "checkpoint")]
            self.marker.iter_mut().for_each(|marker| *marker = Default::default());
        }
        self.read_size = self.read_size.min(bytes.len());
        match ready!(self.source.poll_read(cx, &mut bytes[..self.read_size]))? {
            Read::Bytes(count) => {
                self.bytes_read += count as u64;
                if count == self.read_size {
                    self.read_size = READ_SIZE.min(2 * count);
                }
                self.decode(&bytes[..count], false);
                #[cfg(feature = "checkpoint")]
                if let Some(marker) = &mut self.marker {
                    marker.note(
                        &bytes[..count],
                        self.lines_read - self.skipping,
                        self.decoder.encoding(),
                    );
                }
            }
            Read::Break => self.end_last_line(),
            Read::Restart => {
                self.end_last_line();
                self.restarting = true;
            }
            Read::End => {
                self.end_last_line();
                self.ended = true;
            }
        }
        Poll::Ready(Ok(()))
    }

    fn decode(&mut self, mut bytes: &[u8], last: bool) {
        // Room for what the decoder has held back from the last read.
        const SLACK: usize = 16;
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
    fn cut(&mut self, budget: usize) -> Option<Cut> {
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
            return Some(Cut::Lines(self.take(self.searched + index + 1)));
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
            Some(self.reject(length, cause))
        } else if length > self.format.max_line {
            let limit = self.format.max_line;
            Some(self.reject(
                length,
                format!("the line is longer than `max_line`, which is {limit} bytes"),
            ))
        } else if line_break.is_some() {
            Some(Cut::Lines(self.take(end + 1)))
        } else {
            self.searched = end;
            None
        }
    }

    fn take(&mut self, length: usize) -> Range<usize> {
        self.start += length;
        self.searched = 0;
        while self.damage.pop_front_if(|position| *position < self.start).is_some() {}
        self.start - length..self.start
    }

    /// Reports the line at `start`, of which `length` bytes have come, and skips it.
    fn reject(&mut self, length: usize, cause: String) -> Cut {
        let bad = self.bad_line(length, cause);
        self.skipping = 1;
        self.lines_read += 1;
        Cut::Bad(bad)
    }

    fn bad_line(&self, length: usize, cause: String) -> BadRecord {
        const KEPT_CHARS: usize = 4096;
        let text = crate::text::shorten(&self.text[self.start..][..length], KEPT_CHARS);
        let text = Some(text).filter(|text| !text.is_empty());
        BadRecord { input: Some(self.name()), line: Some(self.lines_read + 1), text, cause }
    }
}
