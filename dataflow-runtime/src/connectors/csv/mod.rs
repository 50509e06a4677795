//! `csv::<T>(path)`: rows, through serde.
//!
//! A [`LineReader`] reads and decodes the lines. [`split`] cuts them into cells, [`header`] finds the
//! header among the first of them, and a [`table`] turns the cells below it into a `T`.

mod candidate;
mod cells;
mod delimiter;
mod deserializer;
mod error;
mod flattened;
mod header;
mod needed;
mod shape;
mod split;
mod table;
mod untyped;

use std::marker::PhantomData;
use std::path::Path;
use std::sync::{Arc, Mutex};

use dataflow_core::{
    BadRecord, Batch, Collector, Context, Lines, Location, Reader, Result, Severity, Source, Split,
    Status, Stop, Volume,
};
use header::{Found, Search};
use serde::de::DeserializeOwned;
use split::{Line, Row, Rows};
use table::{Fault, Read, Table};

use super::eager::LazyBatch;
use super::file::{OneFile, file};
use super::lines::{Bookmark, Invalid, LineReader, LineSource};
use crate::sys::lock;
use crate::text::{Surroundings, positions};

#[diagnostic::on_unimplemented(
    message = "cannot read `{Self}` from the rows of a CSV file",
    label = "expected a type that implements `serde::Deserialize` and owns its fields",
    note = "add `#[derive(serde::Deserialize)]`, and use `String` for text"
)]
pub trait FromRow: DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> FromRow for T {}

/// Whether the job takes more rows.
type Flow<T = ()> = Result<T, Stop>;

/// The rows of a file.
pub fn csv<T>(path: &(impl AsRef<Path> + ?Sized)) -> CsvSource<T> {
    CsvSource { lines: file(path), delimiter: None, has_header: None, rows: PhantomData }
}

pub struct CsvSource<T> {
    lines: LineSource<OneFile>,
    delimiter: Option<u8>,
    has_header: Option<bool>,
    rows: PhantomData<fn() -> T>,
}

impl<T> CsvSource<T> {
    /// The byte between cells. Otherwise the header shows it.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Whether the file has a header. Otherwise it has one if `T` names its fields.
    pub fn header(self, header: bool) -> Self {
        Self { has_header: Some(header), ..self }
    }

    /// As for `file`.
    pub fn encoding(self, label: impl AsRef<str>) -> Self {
        Self { lines: self.lines.encoding(label), ..self }
    }

    /// As for `file`.
    pub fn invalid(self, invalid: Invalid) -> Self {
        Self { lines: self.lines.invalid(invalid), ..self }
    }

    /// As for `file`.
    pub fn max_line(self, max_line: usize) -> Self {
        Self { lines: self.lines.max_line(max_line), ..self }
    }
}

impl<T: FromRow> Source for CsvSource<T> {
    type Reader = CsvReader<T>;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = false;

    /// The header, and a row that spans lines, make a file readable only from its start.
    fn open(
        &mut self,
        split: &str,
        resumed: Option<Bookmark>,
        cx: &Context<'_>,
    ) -> Result<CsvReader<T>> {
        let mut search = Search::new(self.lines.max_line);
        (search.delimiter, search.has_header) = (self.delimiter, self.has_header);
        let parser = Csv {
            name: split.to_owned(),
            resumes_after: resumed.as_ref().map_or(0, |bookmark| bookmark.lines_read),
            stage: Stage::Searching(search),
            ends_at_cr: false,
            extra_lines: 0,
            rows: PhantomData,
        };
        let lines = self.lines.open(split, None, cx)?;
        Ok(CsvReader { lines, parser: Arc::new(Mutex::new(parser)), resumed, is_draining: false })
    }

    fn name(&self) -> Option<String> {
        self.lines.name()
    }

    fn validate(&self) -> Result<()> {
        self.lines.validate()
    }

    fn reads(&self, path: &Path) -> bool {
        self.lines.reads(path)
    }

    fn resume(&mut self, splits: &[Split<Bookmark>], cx: &Context<'_>) -> Result<()> {
        self.lines.resume(splits, cx)
    }
}

pub struct CsvReader<T> {
    lines: LineReader,
    parser: Arc<Mutex<Csv<T>>>,
    resumed: Option<Bookmark>,
    is_draining: bool,
}

impl<T: FromRow> Reader for CsvReader<T> {
    type Batch = CsvLines<T>;
    type Position = Bookmark;

    fn read(&mut self, batch: &mut CsvLines<T>, cx: &Context<'_>) -> Result<Status> {
        batch.parser = Some(Arc::clone(&self.parser));
        let status = self.lines.read(&mut batch.lines, cx)?;
        batch.is_last = status == Status::Ended && !self.is_draining;
        Ok(status)
    }

    fn position(&self) -> Bookmark {
        let here = self.lines.position();
        self.resumed.clone().filter(|resumed| resumed.lines_read > here.lines_read).unwrap_or(here)
    }

    fn drain(&mut self) -> bool {
        self.is_draining = true;
        self.lines.drain()
    }

    fn volume(&self) -> Volume {
        self.lines.volume()
    }
}

/// Lines that become rows as they are fed. A row may span batches, so the parser is its file's.
pub struct CsvLines<T> {
    lines: Lines,
    parser: Option<Arc<Mutex<Csv<T>>>>,
    is_last: bool,
}

impl<T> Default for CsvLines<T> {
    fn default() -> Self {
        Self { lines: Lines::default(), parser: None, is_last: false }
    }
}

impl<T: FromRow> Batch for CsvLines<T> {
    type Record<'b>
        = T
    where
        Self: 'b;

    const IS_LAZY: bool = true;

    fn clear(&mut self) {
        self.lines.clear();
        (self.parser, self.is_last) = (None, false);
    }

    fn len(&self) -> usize {
        self.lines.len() + usize::from(self.is_last)
    }

    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Flow {
        self.pull(collector)
    }

    fn text(&self) -> &str {
        self.lines.text()
    }
}

impl<T: FromRow> LazyBatch for CsvLines<T> {
    type Item = T;

    fn pull(&self, collector: &mut impl Collector<T>) -> Flow {
        let Some(parser) = &self.parser else { return Ok(()) };
        let (parser, text) = (&mut *lock(parser), self.lines.text());
        let name = parser.name.clone();
        let out = &mut Output { name: &name, text, is_muted: false, collector };
        let (mut start, mut number) = (0, self.lines.lines_before().unwrap_or(0));
        for end in positions(b'\n', text.as_bytes(), Surroundings::new(text)) {
            number += 1;
            let text = &text[std::mem::replace(&mut start, end + 1)..=end];
            parser.take(Line { text, number, is_damaged: false }, out)?;
        }
        if let Some((bad, severity)) = self.lines.rejected() {
            // Its quotes still say which of the next lines belong to its row.
            let text = format!("{}\n", bad.text.as_deref().unwrap_or_default());
            parser.take(
                Line { text: &text, number: bad.line.unwrap_or_default(), is_damaged: true },
                out,
            )?;
            if !out.is_muted {
                out.collector.reject(bad.clone(), *severity)?;
            }
        }
        if self.is_last { parser.finish(out) } else { Ok(()) }
    }
}

/// The parser of one file.
struct Csv<T> {
    name: String,
    /// The lines that an earlier run has read. They are split again, but yield nothing.
    resumes_after: u64,
    stage: Stage,
    /// Whether a CR alone ends a line, as in the files of Excel for Mac.
    ends_at_cr: bool,
    /// How many such lines the reader has not counted.
    extra_lines: u64,
    rows: PhantomData<fn() -> T>,
}

enum Stage {
    Searching(Search),
    Reading(Rows, Box<Table>),
}

impl<T: FromRow> Csv<T> {
    /// Takes a line as the reader cuts it.
    #[inline]
    fn take(&mut self, line: Line<'_>, out: &mut Output<'_, T>) -> Flow {
        out.is_muted = line.number <= self.resumes_after;
        if let Stage::Searching(_) = self.stage {
            self.ends_at_cr |= split::has_bare_cr(line.text);
        }
        if !self.ends_at_cr {
            return self.take_one(line, out);
        }
        let mut start = 0;
        for (cr, _) in split::without_break(line.text).match_indices('\r') {
            let (text, number) = (&line.text[start..=cr], line.number + self.extra_lines);
            (start, self.extra_lines) = (cr + 1, self.extra_lines + 1);
            self.take_one(Line { text, number, ..line }, out)?;
        }
        let (text, number) = (&line.text[start..], line.number + self.extra_lines);
        self.take_one(Line { text, number, ..line }, out)
    }

    #[inline]
    fn take_one(&mut self, line: Line<'_>, out: &mut Output<'_, T>) -> Flow {
        match &mut self.stage {
            Stage::Reading(rows, table) => rows.take(line, &mut |row| out.row(row, table)),
            Stage::Searching(search) => {
                let found = search.take::<T>(line);
                self.begin(found, out)
            }
        }
    }

    /// Reads the lines that the search has held, if it is over.
    #[cold]
    fn begin(&mut self, found: Result<Option<Found>, Fault>, out: &mut Output<'_, T>) -> Flow {
        let Some(Found { rows, table, above, below }) = found.map_err(|fault| out.fail(fault))?
        else {
            return Ok(());
        };
        self.stage = Stage::Reading(rows, Box::new(table));
        if !out.is_muted {
            above.into_iter().try_for_each(|fault| out.reject(fault))?;
        }
        below.iter().try_for_each(|held| self.take_one(held.line(), out))
    }

    fn finish(&mut self, out: &mut Output<'_, T>) -> Flow {
        out.is_muted = false;
        if let Stage::Searching(search) = &mut self.stage {
            let found = search.conclude::<T>();
            self.begin(found, out)?;
        }
        match &mut self.stage {
            Stage::Reading(rows, table) => {
                rows.finish(&mut |row| out.row(row, table))?;
                table.finish::<T>().map_err(|fault| out.fail(fault))
            }
            Stage::Searching(_) => Ok(()),
        }
    }
}

/// Where the rows of one batch go.
struct Output<'o, T> {
    name: &'o str,
    /// The batch's.
    text: &'o str,
    is_muted: bool,
    collector: &'o mut dyn Collector<T>,
}

impl<T: FromRow> Output<'_, T> {
    #[inline]
    fn row(&mut self, row: Row<'_>, table: &mut Table) -> Flow {
        if self.is_muted {
            return Ok(());
        }
        let (number, text) = (row.number, row.text);
        let start = Surroundings::new(self.text).offset_of(text.as_bytes());
        self.collector.locate(Location::Line(number, start.unwrap_or(usize::MAX)));
        match table.read(row) {
            Ok(Read::Nothing) => Ok(()),
            Ok(Read::FirstRepeatOfHeader) => {
                let cause = "skipping this and later repeats of the header".to_owned();
                let fault = Fault { row: Some((number, text.to_owned())), cause, is_fatal: false };
                dataflow_core::warn(self.locate(fault));
                Ok(())
            }
            Ok(Read::Record(record)) => self.collector.collect(record),
            Err(fault) if fault.is_fatal => Err(self.fail(fault)),
            Err(fault) => self.reject(fault),
        }
    }

    fn reject(&mut self, fault: Fault) -> Flow {
        self.collector.reject(self.locate(fault), Severity::Error)
    }

    fn locate(&self, fault: Fault) -> BadRecord {
        let mut bad = BadRecord::new(fault.cause);
        (bad.input, (bad.line, bad.text)) = (Some(self.name.to_owned()), fault.row.unzip());
        bad
    }

    fn fail(&mut self, fault: Fault) -> Stop {
        let _fails_the_job = self.collector.reject(self.locate(fault), Severity::Fatal);
        Stop
    }
}
