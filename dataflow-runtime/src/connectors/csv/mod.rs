//! `csv::<R>(path)`: rows, through serde.
//!
//! A [`LineReader`] reads and decodes the lines, and [`header`] finds the header among the first.
//! [`runs`] finds the cells of ordinary rows, and [`split`] those of any row. As the [`batch`] is fed,
//! a [`table`] turns the cells into a `T`.

mod batch;
mod by_field;
mod candidate;
mod cells;
mod delimiter;
mod deserializer;
mod error;
mod flattened;
mod header;
mod needed;
mod runs;
mod shape;
mod single;
mod split;
mod table;
mod untyped;

use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use batch::{CsvRows, SplitRows};
use dataflow_core::record::RecordType;
use dataflow_core::{Batch as _, Context, Lines, Reader, Result, Status, Stop, Volume};
use header::{Found, Search};
pub(crate) use single::RowParser;
use split::{Line, Row, Rows};
use table::{Fault, Table};

use super::files::{Files, file_or_files};
use super::lines::{Bookmark, LineReader};
use super::text::{Format, Input, LineSource};

/// Whether more rows can be trusted.
type Flow<T = ()> = Result<T, Stop>;

/// The rows of files.
pub fn csv<R>(path: &(impl AsRef<Path> + ?Sized)) -> LineSource<Files, Csv<R>> {
    file_or_files(path.as_ref()).with_format(Csv(Options::default(), PhantomData))
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub delimiter: Option<u8>,
    pub has_header: Option<bool>,
    pub has_quotes: bool,
    pub decimal: u8,
}

impl Default for Options {
    fn default() -> Self {
        Self { delimiter: None, has_header: None, has_quotes: true, decimal: b'.' }
    }
}

impl Options {
    fn refusal(&self) -> Option<&'static str> {
        if self.delimiter.is_some_and(|byte| !byte.is_ascii() || b"\"\r\n".contains(&byte)) {
            return Some("`delimiter` must be an ASCII character, and no quote or line break");
        }
        (!b".,".contains(&self.decimal)).then_some("`decimal` must be `b'.'` or `b','`")
    }
}

pub struct Csv<R>(Options, PhantomData<fn() -> R>);

impl<R> Clone for Csv<R> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

impl<R> LineSource<Files, Csv<R>> {
    /// The byte between cells. Otherwise the header shows it.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.format.0.delimiter = Some(delimiter);
        self
    }

    /// Whether a file has a header. Otherwise it has one if the type names its fields.
    pub fn header(mut self, has_header: bool) -> Self {
        self.format.0.has_header = Some(has_header);
        self
    }

    /// Whether a `"` at the start of a cell quotes it.
    pub fn quotes(mut self, has_quotes: bool) -> Self {
        self.format.0.has_quotes = has_quotes;
        self
    }

    /// The byte before a number's decimals.
    pub fn decimal(mut self, mark: u8) -> Self {
        self.format.0.decimal = mark;
        self
    }
}

impl<R: RecordType> Format for Csv<R> {
    type Reader = CsvReader<R>;

    /// The header, and a row that spans lines, make a file readable only from its start.
    fn open(&self, mut input: Input) -> CsvReader<R> {
        let resumed = input.bookmark.take().unwrap_or_default();
        let parser = Parser {
            resumes_after: resumed.lines_read,
            header_by: resumed.header_by,
            stage: Stage::Searching(Search::new(self.0, &input.name, input.decoding.max_line)),
            ends_at_cr: false,
            extra_lines: 0,
            rows: PhantomData,
        };
        CsvReader { lines: LineReader::new(input), parser, resumed, is_draining: false }
    }

    fn refusal(&self) -> Option<String> {
        self.0.refusal().map(Into::into)
    }
}

pub struct CsvReader<R> {
    lines: LineReader,
    parser: Parser<R>,
    resumed: Bookmark,
    is_draining: bool,
}

impl<R: RecordType> Reader for CsvReader<R> {
    type Batch = CsvRows<R>;
    type Position = Bookmark;

    fn read(&mut self, batch: &mut CsvRows<R>, cx: &Context<'_>) -> Result<Status> {
        let status = self.lines.read(&mut batch.lines, cx)?;
        let (parser, lines) = (&mut self.parser, &batch.lines);
        let out = &mut Output { text: lines.text(), is_muted: false, rows: &mut batch.rows };
        let _a_fatal_row_says_why = parser.take_all(lines, out).and_then(|()| {
            let is_last = status == Status::Ended && !self.is_draining;
            // The rows of a quiet file must not wait for a hundred lines.
            if let Stage::Searching(search) = &parser.stage
                && (is_last || status == Status::CaughtUp && search.can_conclude())
            {
                parser.header_by = Some(self.lines.position().lines_read);
                parser.conclude(out)?;
            }
            if is_last { parser.finish(out) } else { Ok(()) }
        });
        if let Stage::Reading(_, table) = &parser.stage {
            batch.table = Some(Arc::clone(table));
        }
        Ok(status)
    }

    fn position(&self) -> Bookmark {
        let mut here = self.lines.position();
        if self.resumed.lines_read > here.lines_read || self.resumed.bytes_read > here.bytes_read {
            let lines_read = here.lines_read.max(self.resumed.lines_read);
            here = self.resumed.clone();
            here.lines_read = lines_read;
        }
        here.header_by = self.parser.header_by;
        here
    }

    fn drain(&mut self) -> bool {
        self.is_draining = true;
        self.lines.drain()
    }

    fn volume(&self) -> Volume {
        self.lines.volume()
    }
}

/// Cuts the lines of one file into rows.
struct Parser<R> {
    /// The lines that an earlier run has read. They are split again, but yield nothing.
    resumes_after: u64,
    /// The line at which the search for the header was cut short, as it must be again.
    header_by: Option<u64>,
    stage: Stage,
    /// Whether a CR alone ends a line, as in the files of Excel for Mac.
    ends_at_cr: bool,
    /// How many such lines the reader has not counted.
    extra_lines: u64,
    rows: PhantomData<fn() -> R>,
}

enum Stage {
    Searching(Search),
    Reading(Rows, Arc<Table>),
}

impl<R: RecordType> Parser<R> {
    fn take_all(&mut self, lines: &Lines, out: &mut Output<'_>) -> Flow {
        let (text, mut start, mut number) = (lines.text(), 0, lines.lines_before().unwrap_or(0));
        while let Some(length) = memchr::memchr(b'\n', &text.as_bytes()[start..]) {
            if let Some(rows) = self.rows_for_run(number + 1)
                && let Some((end, lines)) = out.rows.push_run(text, start, number + 1, rows)
            {
                (start, number, out.is_muted) = (end, number + lines, false);
                continue;
            }
            let end = start + length;
            number += 1;
            let text = &text[std::mem::replace(&mut start, end + 1)..=end];
            self.take(Line { text, number, is_damaged: false }, out)?;
            if self.header_by == Some(number) {
                self.conclude(out)?;
            }
        }
        let Some((bad, severity)) = lines.rejected() else { return Ok(()) };
        if let Some(number) = bad.line {
            // Its quotes still say which of the next lines belong to its row.
            let text = format!("{}\n", bad.text.as_deref().unwrap_or_default());
            self.take(Line { text: &text, number, is_damaged: true }, out)?;
            if self.header_by == Some(number) {
                self.conclude(out)?;
            }
        }
        if !out.is_muted {
            out.rows.reject(bad.clone(), *severity);
        }
        Ok(())
    }

    /// What splits the rows, if a run of ordinary ones may start at this line.
    fn rows_for_run(&self, number: u64) -> Option<&Rows> {
        let Stage::Reading(rows, table) = &self.stage else { return None };
        let is_ordinary = table.has_records && !self.ends_at_cr && number > self.resumes_after;
        (is_ordinary && rows.is_between_rows()).then_some(rows)
    }

    /// Takes a line as the reader cuts it.
    #[inline]
    fn take(&mut self, line: Line<'_>, out: &mut Output<'_>) -> Flow {
        out.is_muted = line.number <= self.resumes_after;
        if let Stage::Searching(search) = &self.stage {
            self.ends_at_cr |= split::has_bare_cr(line.text, search.options.has_quotes);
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
    fn take_one(&mut self, line: Line<'_>, out: &mut Output<'_>) -> Flow {
        match &mut self.stage {
            Stage::Reading(rows, table) => rows.take(line, &mut |row| out.row::<R>(row, table)),
            Stage::Searching(search) => {
                let found = search.take::<R>(line);
                self.begin(found, out)
            }
        }
    }

    /// Reads the lines that the search has held, if it is over.
    #[cold]
    fn begin(&mut self, found: Result<Option<Found>, Fault>, out: &mut Output<'_>) -> Flow {
        let Some(Found { rows, table, above, below }) =
            found.or_else(|fault| out.reject(fault).map(|()| None))?
        else {
            return Ok(());
        };
        self.stage = Stage::Reading(rows, Arc::new(table));
        if !out.is_muted {
            above.into_iter().try_for_each(|fault| out.reject(fault))?;
        }
        below.iter().try_for_each(|held| self.take_one(held.line(), out))
    }

    /// Ends the search, by the lines so far.
    #[cold]
    fn conclude(&mut self, out: &mut Output<'_>) -> Flow {
        let Stage::Searching(search) = &mut self.stage else { return Ok(()) };
        let found = search.conclude::<R>();
        self.begin(found, out)
    }

    fn finish(&mut self, out: &mut Output<'_>) -> Flow {
        let Stage::Reading(rows, table) = &mut self.stage else { return Ok(()) };
        rows.finish(&mut |row| out.row::<R>(row, table))?;
        Arc::make_mut(table).finish::<R>().or_else(|fault| out.reject(fault))
    }
}

/// Where the rows of one batch go.
struct Output<'o> {
    /// The batch's.
    text: &'o str,
    is_muted: bool,
    rows: &'o mut SplitRows,
}

impl Output<'_> {
    #[inline]
    fn row<R: RecordType>(&mut self, row: Row<'_>, table: &mut Arc<Table>) -> Flow {
        if self.is_muted {
            return Ok(());
        }
        if !table.has_records
            && let Err(fault) = Arc::make_mut(table).learn_from::<R>(row)
        {
            return self.reject(fault);
        }
        match row.cells {
            Ok(cells) => self.rows.push(&row, cells, self.text),
            Err(cause) => self.reject(row.bad(cause))?,
        }
        Ok(())
    }

    #[cold]
    fn reject(&mut self, fault: Fault) -> Flow {
        let flow = if fault.is_fatal { Err(Stop) } else { Ok(()) };
        let (bad, severity) = fault.into_bad_record();
        self.rows.reject(bad, severity);
        flow
    }
}
