//! Decodes a [`ByteSource`] and cuts it into batches of whole lines.

use std::collections::VecDeque;
use std::ops::Range;
use std::task::{self, Poll, ready};

use dataflow_core::{
    BadRecord, Batch as _, Context, Error, Lines, Reader, Severity, Status, Volume,
};
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use memchr::{memchr, memrchr};

use super::bookmark::Marker;
use super::{Bookmark, ByteSource, Format, Invalid, Read};

/// A quiet input, or one whose lines are slow to process, is read no less at a time.
const LEAST_READ_SIZE: usize = 4 * 1024;
/// Room for what the decoder has held back from the last read.
const SLACK: usize = 16;
/// Why a reader has no lines to give.
enum NoLines {
    /// Only part of a line has come. More may be there already.
    Incomplete,
    /// One line cannot be read.
    Bad(BadRecord, Severity),
    /// The input cannot be read, for this cause.
    Broken(Error),
    End,
}

pub struct LineReader {
    name: String,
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
    /// The length of its file, as last asked.
    size: Option<u64>,
    /// Only if the job keeps checkpoints.
    pub(super) marker: Option<Marker>,
    /// Whether the next read starts a new file.
    restarting: bool,
    /// Grows while reads fill it, so that a quiet input holds little memory.
    read_size: usize,
    ended: bool,
}

impl Reader for LineReader {
    type Batch = Lines;
    type Position = Bookmark;

    fn read(&mut self, lines: &mut Lines, cx: &Context<'_>) -> dataflow_core::Result<Status> {
        let bytes_before = self.bytes_read;
        let polled = self.poll_lines(lines, cx);
        if self.size.is_none_or(|size| size < self.bytes_read) || self.bytes_read < bytes_before {
            let file = self.source.path().and_then(|path| path.metadata().ok());
            self.size =
                file.filter(|file| file.is_file()).map(|file| file.len().max(self.bytes_read));
        }
        let too_much = self.source.holds(self.unread(), self.format.max_line).err();
        let (bad, severity) = match polled {
            Poll::Pending => return Ok(Status::CaughtUp),
            Poll::Ready(Ok(())) => {
                lines.number_after(self.lines_read);
                self.lines_read += lines.len() as u64;
                return Ok(Status::More);
            }
            Poll::Ready(Err(NoLines::End)) => return Ok(Status::Ended),
            Poll::Ready(Err(NoLines::Incomplete)) => match too_much {
                Some(cause) => (self.bad_line(self.unread(), cause), Severity::Error),
                None => return Ok(Status::More),
            },
            Poll::Ready(Err(NoLines::Bad(bad, severity))) => (bad, severity),
            Poll::Ready(Err(NoLines::Broken(error))) if !self.source.is_client() => {
                return Err(error.into());
            }
            Poll::Ready(Err(NoLines::Broken(error))) => {
                (self.bad_line(self.unread(), error.to_string()), Severity::Error)
            }
        };
        let is_client = self.source.is_client();
        lines.reject(bad, if is_client { Severity::Warning("closed") } else { severity });
        Ok(if is_client { Status::Ended } else { Status::More })
    }

    fn position(&self) -> Bookmark {
        self.bookmark().unwrap_or_default()
    }

    /// It still gives the whole lines that it has read, unless the next run reads them again.
    fn drain(&mut self) -> bool {
        self.ended = true;
        self.marker.is_none()
    }

    fn volume(&self) -> Volume {
        let mut volume = Volume::default();
        (volume.bytes, volume.size) = (Some(self.bytes_read), self.size);
        volume.is_connecting = self.source.is_connecting();
        volume
    }
}

impl LineReader {
    pub(super) fn new(
        name: &str,
        source: Box<dyn ByteSource>,
        format: Format,
        keeps_bookmarks: bool,
    ) -> Self {
        Self {
            name: name.to_owned(),
            source,
            size: None,
            format,
            decoder: format.encoding.new_decoder(),
            text: String::new(),
            start: 0,
            searched: 0,
            damage: VecDeque::new(),
            skipping: 0,
            marker: keeps_bookmarks.then(Marker::default),
            lines_read: 0,
            bytes_read: 0,
            restarting: false,
            read_size: LEAST_READ_SIZE,
            ended: false,
        }
    }

    /// How many bytes of text have been read and not handed out.
    fn unread(&self) -> usize {
        self.text.len() - self.start
    }

    /// Fills `lines`. It reads once, and only if no whole line is left.
    fn poll_lines(&mut self, lines: &mut Lines, cx: &Context<'_>) -> Poll<Result<(), NoLines>> {
        let budget = if cx.limit() == 1 { 0 } else { cx.byte_limit() };
        let mut cut = self.cut(budget);
        if matches!(cut, Err(NoLines::Incomplete)) {
            if self.ended {
                return Poll::Ready(Err(NoLines::End));
            }
            // A line that is longer than the budget is read in growing steps.
            let size = self.read_size.min(budget.max(self.unread())).max(LEAST_READ_SIZE);
            let fresh = ready!(self.poll_read(&mut cx.task(), lines.buffer(), size))?;
            if self.take_in(lines, fresh, budget) {
                return Poll::Ready(Ok(()));
            }
            cut = self.cut(budget);
        }
        lines.push(&self.text[cut?]);
        Poll::Ready(Ok(()))
    }

    /// Returns where in `bytes` it has read to: after room for the unfinished line, if that is short.
    fn poll_read(
        &mut self,
        cx: &mut task::Context<'_>,
        bytes: &mut Vec<u8>,
        size: usize,
    ) -> Poll<Result<Range<usize>, NoLines>> {
        self.text.drain(..self.start);
        self.damage.iter_mut().for_each(|position| *position -= self.start);
        self.start = 0;
        if std::mem::take(&mut self.restarting) {
            (self.lines_read, self.bytes_read, self.skipping) = (0, 0, 0);

            self.marker.iter_mut().for_each(|marker| *marker = Default::default());
        }
        let room = (self.text.len().min(size) + SLACK).next_multiple_of(64);
        bytes.resize(bytes.len().max(room + size), 0);
        let read = self.source.poll_read(cx, &mut bytes[room..room + size]);
        if read.is_pending() && self.text.len() < size {
            self.text.shrink_to(4 * size);
        }
        match ready!(read).map_err(NoLines::Broken)? {
            Read::Bytes(count) => {
                self.bytes_read += count as u64;
                self.read_size = self.read_size.max(2 * count);
                return Poll::Ready(Ok(room..room + count));
            }
            Read::Lost if !self.text.is_empty() => {
                let cause = "the connection was lost within the line";
                let torn = NoLines::Bad(
                    self.reject(self.text.len(), cause.into()),
                    Severity::Warning("left out"),
                );
                self.end_last_line();
                return Poll::Ready(Err(torn));
            }
            Read::Break | Read::Lost => {}
            Read::Restart => self.restarting = true,
            Read::End => {
                self.ended = true;
                self.marker.iter_mut().for_each(|marker| marker.is_at_end = true);
            }
        }
        self.end_last_line();
        Poll::Ready(Ok(0..0))
    }

    /// Decodes the `fresh` bytes. Whole lines that are UTF-8 already stay where they are: `lines`
    /// gets them, with the line that they finish put before them. Returns whether it has.
    fn take_in(&mut self, lines: &mut Lines, fresh: Range<usize>, budget: usize) -> bool {
        if fresh.is_empty() {
            return false;
        }
        let bytes = lines.buffer();
        let read = &bytes[fresh.clone()];
        let [first_end, last_end] = [memchr(b'\n', read), memrchr(b'\n', read)]
            .map(|line_break| line_break.map_or(fresh.end, |index| fresh.start + index + 1));
        self.decode(&bytes[fresh.start..first_end], false);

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
        let is_taken = start.is_some_and(|start| lines.accept(start..last_end));
        if is_taken {
            self.take(self.text.len());
        }
        self.decode(
            &lines.read_bytes()[if is_taken { last_end } else { first_end }..fresh.end],
            false,
        );
        is_taken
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
    fn cut(&mut self, budget: usize) -> Result<Range<usize>, NoLines> {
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
            Err(NoLines::Bad(self.reject(length, cause), Severity::Error))
        } else if length > self.format.max_line {
            let limit = self.format.max_line;
            let cause = format!("the line is longer than `max_line`, which is {limit} bytes");
            Err(NoLines::Bad(self.reject(length, cause), Severity::Error))
        } else if line_break.is_some() {
            Ok(self.take(end + 1))
        } else {
            self.searched = end;
            Err(NoLines::Incomplete)
        }
    }

    fn take(&mut self, length: usize) -> Range<usize> {
        self.start += length;
        self.searched = 0;
        while self.damage.pop_front_if(|position| *position < self.start).is_some() {}
        self.start - length..self.start
    }

    /// Reports the line at `start`, of which `length` bytes have come, and skips it.
    fn reject(&mut self, length: usize, cause: String) -> BadRecord {
        let bad = self.bad_line(length, cause);
        self.skipping = 1;
        self.lines_read += 1;
        bad
    }

    fn bad_line(&self, length: usize, cause: String) -> BadRecord {
        const KEPT_CHARS: usize = 4096;
        let text = dataflow_core::shorten(&self.text[self.start..][..length], KEPT_CHARS);
        let mut bad = BadRecord::new(cause);
        (bad.input, bad.line) = (Some(self.name.clone()), Some(self.lines_read + 1));
        bad.text = Some(text).filter(|text| !text.is_empty());
        bad
    }
}
