//! Decodes a [`ByteSource`] and cuts it into batches of whole lines.

use std::collections::VecDeque;
use std::ops::Range;
use std::task::{self, Poll, ready};

use dataflow_core::{
    BadRecord, Batch as _, Context, Error, Lines, Reader, Severity, Status, Volume,
};
use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE};
use memchr::{memchr, memrchr};

use super::bookmark::Marker;
use super::{Bookmark, ByteSource, Decoding, Mark, Read, SLACK, loss, not_text, quoted};
use crate::connectors::text::Input;

/// A quiet input, or one whose lines are slow to process, is read no less at a time.
const LEAST_READ_SIZE: usize = 4 * 1024;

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
    source: Box<dyn ByteSource>,
    format: Decoding,
    decoder: Decoder,
    /// Decoded text. What stands before `start` has been handed out.
    text: String,
    start: usize,
    /// How many bytes from `start` on are known to hold no line break.
    searched: usize,
    /// Where in `text` invalid bytes stood, in order.
    damage: VecDeque<usize>,
    /// How many lines from `start` on are counted already: one that has been reported as bad, or
    /// those that an earlier run has read.
    skipping: u64,
    lines_read: u64,
    marker: Marker,
    /// How far an earlier run has read.
    resumed: Mark,
    resumed_unread: u64,
    /// Whether a file has had only zeros so far, as it does after a truncation if its writer has
    /// kept its offset.
    in_hole: bool,
    /// Whether the input has no more, as opposed to being read no further.
    is_exhausted: bool,
    /// Grows while reads fill it, so that a quiet input holds little memory.
    read_size: usize,
    ended: bool,
}

impl Reader for LineReader {
    type Batch = Lines;
    type Position = Bookmark;

    fn read(&mut self, lines: &mut Lines, cx: &Context<'_>) -> dataflow_core::Result<Status> {
        let polled = self.poll_lines(lines, cx);
        let too_much = self.source.holds(self.unread(), self.format.max_line).err();
        let (bad, severity) = match polled {
            Poll::Pending if self.source.is_behind() => return Ok(Status::Pending),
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
        let mark = self.source.mark().filter(|mark| mark.bytes_read >= self.resumed.bytes_read);
        let (mark, encoding) = (mark.unwrap_or(self.resumed), self.decoder.encoding());
        if self.is_exhausted && self.unread() == 0 {
            // A last line without a line break has been handed out, so any more bytes start another.
            let end = Marker::at(mark.bytes_read, self.lines_read);
            let mut bookmark = end.bookmark(self.lines_read, encoding, mark);
            bookmark.is_at_end = true;
            return bookmark;
        }
        let mut bookmark = self.marker.bookmark(self.lines_read, encoding, mark);
        bookmark.unread = match self.marker.position < self.resumed.bytes_read {
            true => self.resumed_unread,
            false => self.unread() as u64,
        };
        bookmark
    }

    /// It still gives the whole lines that it has read.
    fn drain(&mut self) -> bool {
        self.ended = true;
        true
    }

    fn volume(&self) -> Volume {
        let (mut volume, (read, size)) = (Volume::default(), self.source.progress().unzip());
        (volume.bytes, volume.size) = (read.or(Some(self.marker.position)), size);
        volume.is_connecting = self.source.is_connecting();
        volume
    }
}

impl LineReader {
    pub(in crate::connectors) fn new(Input { name, mut bytes, decoding, bookmark }: Input) -> Self {
        let at = bookmark.unwrap_or_default();
        let shown = Encoding::for_label(at.encoding.as_bytes()).filter(|_| at.offset > 0);
        bytes.start_at(at.offset);
        Self {
            name,
            source: bytes,
            format: decoding,
            decoder: shown.map_or_else(
                || decoding.encoding.new_decoder(),
                Encoding::new_decoder_without_bom_handling,
            ),
            text: String::new(),
            start: 0,
            searched: 0,
            damage: VecDeque::new(),
            skipping: at.lines_read - at.lines_before,
            lines_read: at.lines_read,
            marker: Marker::at(at.offset, at.lines_before),
            resumed: at.mark(),
            resumed_unread: at.unread,
            in_hole: false,
            is_exhausted: false,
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
        let room = (self.text.len().min(size) + SLACK).next_multiple_of(64);
        bytes.resize(bytes.len().max(room + size), 0);
        let read = self.source.poll_read(cx, &mut bytes[room..room + size]);
        if read.is_pending() && self.text.len() < size {
            self.text.shrink_to(4 * size);
        }
        match ready!(read).map_err(NoLines::Broken)? {
            Read::Bytes(count) => {
                self.read_size = self.read_size.max(2 * count);
                let zeros = self.pass_hole(&bytes[room..room + count]);
                return Poll::Ready(Ok(room + zeros..room + count));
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
            Read::Gone(cause) => {
                let (loss, severity) = loss(&self.name, cause, &self.text);
                self.take(self.text.len());
                (self.ended, self.is_exhausted) = (true, true);
                return Poll::Ready(Err(NoLines::Bad(loss, severity)));
            }
            Read::End => (self.ended, self.is_exhausted) = (true, true),
        }
        self.end_last_line();
        Poll::Ready(Ok(0..0))
    }

    /// Returns how many of these bytes are zeros at the start of a file.
    fn pass_hole(&mut self, bytes: &[u8]) -> usize {
        // Text in UTF-16 may start with one zero.
        self.in_hole |=
            self.marker.position == 0 && bytes.starts_with(&[0, 0]) && self.source.mark().is_some();
        if !self.in_hole {
            return 0;
        }
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        self.in_hole = zeros == bytes.len();
        let zeros = if self.format.encoding == UTF_16BE { zeros & !1 } else { zeros };
        self.marker.position += zeros as u64;
        zeros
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

        self.marker.note(read, self.lines_read - self.skipping, self.decoder.encoding());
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

    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        self.format.decode(&mut self.decoder, bytes, is_last, &mut self.text, &mut self.damage);
    }

    fn end_last_line(&mut self) {
        self.decode(&[], true);
        self.decoder = match self.ended {
            // A bookmark names the encoding, in which a log may go on.
            true => self.decoder.encoding().new_decoder_without_bom_handling(),
            false => self.format.encoding.new_decoder(),
        };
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
            let cause = not_text("line", self.decoder.encoding());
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
        let mut bad = BadRecord::new(cause);
        (bad.input, bad.line) = (Some(self.name.clone()), Some(self.lines_read + 1));
        bad.text = quoted(&self.text[self.start..][..length]);
        bad
    }
}
