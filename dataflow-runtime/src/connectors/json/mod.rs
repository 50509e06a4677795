//! `json_file::<T>(pattern)`: the values of JSON files, one at a time.
//!
//! It reads no lines, since a file of any size may be one array on one line.

mod batch;
mod scanner;

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::path::Path;
use std::task::Poll;

use batch::{JsonValues, takes_arrays};
use dataflow_core::record::RecordType;
use dataflow_core::{BadRecord, Batch as _, Context, Reader, Result, Severity, Status, Volume};
use encoding_rs::Decoder;
use scanner::{Scanner, Value};

use super::files::{Files, file_or_files};
use super::lines::{Bookmark, Read, Texts, loss, not_text, quoted};
use super::text::{Format, Input, LineSource};

/// The values of JSON files.
pub fn json_file<R>(pattern: &(impl AsRef<Path> + ?Sized)) -> LineSource<Files, Json<R>> {
    file_or_files(pattern.as_ref()).with_format(Json(PhantomData))
}

pub struct Json<R>(PhantomData<fn() -> R>);

impl<R> Clone for Json<R> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<R: RecordType> Format for Json<R> {
    type Reader = JsonReader<R>;

    /// A file is scanned from its start, since a value does not show whether it is in an array.
    fn open(&self, mut input: Input) -> JsonReader<R> {
        let mut scanner = Scanner::default();
        scanner.wants_arrays = takes_arrays::<R>();
        JsonReader {
            resumed: input.bookmark.take().unwrap_or_default(),
            decoder: input.decoding.encoding.new_decoder(),
            input,
            scanner,
            text: String::new(),
            damage: VecDeque::new(),
            too_long: None,
            count: 0,
            ending: None,
            records: PhantomData,
        }
    }
}

pub struct JsonReader<R> {
    input: Input,
    decoder: Decoder,
    scanner: Scanner,
    text: String,
    /// Where in `text` invalid bytes stood, in order.
    damage: VecDeque<usize>,
    /// The start of the open value, if it has outgrown `max_line`. The rest is not kept.
    too_long: Option<Option<String>>,
    /// How many values have been found. A bookmark has them as its lines.
    count: u64,
    resumed: Bookmark,
    ending: Option<Ending>,
    records: PhantomData<fn() -> R>,
}

#[derive(PartialEq)]
enum Ending {
    Exhausted,
    Stopped,
}

impl<R: RecordType> JsonReader<R> {
    /// Counts a value, and says whether it is new to the job.
    fn is_new(&mut self) -> bool {
        self.count += 1;
        self.count > self.resumed.lines_read
    }

    fn emit(&mut self, Value { range, line }: Value, batch: &mut Texts) {
        let (too_long, limit) = (self.too_long.take(), self.input.decoding.max_line);
        let is_damaged = self.damage.front().is_some_and(|&position| position < range.end);
        while self.damage.pop_front_if(|position| *position < range.end).is_some() {}
        if !self.is_new() {
            return;
        }
        let text = self.text[range].trim_ascii_end();
        let mut bad = match too_long.is_some() || text.len() > limit {
            true => BadRecord::new(format_args!(
                "the value is longer than `max_line`, which is {limit} bytes"
            )),
            false if is_damaged => BadRecord::new(not_text("value", self.decoder.encoding())),
            false => return batch.push(line, text),
        };
        (bad.line, bad.text) = (Some(line), too_long.unwrap_or_else(|| quoted(text)));
        batch.reject(bad, Severity::Error);
    }

    /// Where the text starts that has not been handed out.
    fn unread(&self) -> usize {
        self.scanner.open.map_or(self.scanner.at, |(start, _)| start)
    }

    /// Drops the text that is no longer needed. All of it must have been scanned.
    fn compact(&mut self) {
        let mut start = self.unread();
        if self.text.len() - start > self.input.decoding.max_line {
            self.too_long.get_or_insert_with(|| quoted(&self.text[start..]));
            start = self.text.len();
        }
        self.text.drain(..start);
        self.damage.retain_mut(|at| at.checked_sub(start).map(|moved| *at = moved).is_some());
        self.scanner.at -= start;
        self.scanner.open.iter_mut().for_each(|(start, _)| *start = 0);
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        self.input.decoding.decode(
            &mut self.decoder,
            bytes,
            is_last,
            &mut self.text,
            &mut self.damage,
        );
    }

    fn finish(&mut self, batch: &mut Texts) {
        self.decode(&[], true);
        let end = self.text.len();
        if let Some(value) =
            self.scanner.next(self.text.as_bytes()).or_else(|| self.scanner.close(end))
        {
            self.emit(value, batch);
        }
        if self.scanner.in_array && self.is_new() {
            let mut bad = BadRecord::new("the file ends before its array does");
            bad.line = Some(self.scanner.line_breaks + 1);
            batch.reject(bad, Severity::Error);
        }
    }
}

impl<R: RecordType> Reader for JsonReader<R> {
    type Batch = JsonValues<R>;
    type Position = Bookmark;

    fn read(
        &mut self,
        JsonValues(batch, ..): &mut JsonValues<R>,
        cx: &Context<'_>,
    ) -> Result<Status> {
        if self.scanner.at == self.text.len() {
            if self.ending.is_some() {
                return Ok(Status::Ended);
            }
            self.compact();
            let mut bytes = vec![0; cx.byte_limit().max(4096)];
            match self.input.bytes.poll_read(&mut cx.task(), &mut bytes)? {
                Poll::Pending if self.input.bytes.is_behind() => return Ok(Status::Pending),
                Poll::Pending => return Ok(Status::CaughtUp),
                Poll::Ready(Read::Bytes(count)) => self.decode(&bytes[..count], false),
                Poll::Ready(end) => {
                    match end {
                        Read::Gone(cause) => {
                            let (loss, severity) = loss(&self.input.name, cause, &self.text);
                            batch.reject(loss, severity);
                        }
                        _ => self.finish(batch),
                    }
                    self.ending = Some(Ending::Exhausted);
                    return Ok(Status::Ended);
                }
            }
        }
        while batch.len() < cx.limit()
            && let Some(value) = self.scanner.next(self.text.as_bytes())
        {
            self.emit(value, batch);
        }
        Ok(Status::More)
    }

    fn position(&self) -> Bookmark {
        let mark = self.input.bytes.mark().filter(|it| it.bytes_read >= self.resumed.bytes_read);
        let mut bookmark = mark.map_or_else(|| self.resumed.clone(), Bookmark::at);
        bookmark.lines_read = self.count.max(self.resumed.lines_read);
        bookmark.is_at_end = self.ending == Some(Ending::Exhausted);
        if mark.is_some() && !bookmark.is_at_end {
            bookmark.unread = (self.text.len() - self.unread()) as u64;
        }
        bookmark
    }

    fn drain(&mut self) -> bool {
        self.ending = Some(Ending::Stopped);
        true
    }

    fn volume(&self) -> Volume {
        let mut volume = Volume::default();
        (volume.bytes, volume.size) = self.input.bytes.progress().unzip();
        volume
    }
}
