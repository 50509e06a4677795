//! `csv::<T>(path)`: rows, through serde.
//!
//! The engine reads and decodes the lines. [`split`] cuts them into cells, [`header`] finds the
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

use serde::de::DeserializeOwned;

use super::file::file;
use super::lines::Invalid;
use crate::BadRecord;
use crate::metrics::Tally;
use crate::operators::Rejects;
use crate::text::positions;
use crate::wiring::{Flow, Halt, Next, Setup, Stamp, Step, Stream};
use header::{Found, Search};
use split::{Line, Row, Rows};
use table::{Fault, Read, Table};

#[diagnostic::on_unimplemented(
    message = "cannot read `{Self}` from the rows of a CSV file",
    label = "expected a type that implements `serde::Deserialize` and owns its fields",
    note = "add `#[derive(serde::Deserialize)]`, and use `String` for text"
)]
pub trait FromRow: DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> FromRow for T {}

/// The rows of a file.
pub fn csv<T>(
    mut setup: Setup<'_>,
    path: &(impl AsRef<Path> + ?Sized),
    encoding: impl AsRef<str>,
    invalid: Invalid,
    max_line: usize,
) -> Csv<T> {
    file(path).encoding(encoding).invalid(invalid).max_line(max_line).add_to(&mut setup);
    Csv {
        stage: Stage::Searching(Search::new(max_line)),
        ends_at_cr: false,
        extra_lines: 0,
        rows: PhantomData,
    }
}

pub struct Csv<T> {
    stage: Stage,
    /// Whether a CR alone ends a line, as in the files of Excel for Mac.
    ends_at_cr: bool,
    /// How many such lines the engine has not counted.
    extra_lines: u64,
    rows: PhantomData<fn() -> T>,
}

enum Stage {
    Searching(Search),
    Reading(Rows, Box<Table>),
}

impl<T> Csv<T> {
    /// The byte between cells. Otherwise the header shows it.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        if let Stage::Searching(search) = &mut self.stage {
            search.delimiter = Some(delimiter);
        }
        self
    }

    /// Whether the file has a header. Otherwise it has one if `T` names its fields.
    pub fn header(mut self, header: bool) -> Self {
        if let Stage::Searching(search) = &mut self.stage {
            search.has_header = Some(header);
        }
        self
    }
}

impl<T: FromRow> Csv<T> {
    /// Takes a line as the engine cuts it.
    #[inline]
    fn take(&mut self, line: Line<'_>, out: &mut Output<'_, '_, T>) -> Flow {
        out.is_muted = line.number <= out.resumes_after;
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
    fn take_one(&mut self, line: Line<'_>, out: &mut Output<'_, '_, T>) -> Flow {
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
    fn begin(&mut self, found: Result<Option<Found>, Fault>, out: &mut Output<'_, '_, T>) -> Flow {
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

    fn finish(&mut self, out: &mut Output<'_, '_, T>) -> Flow {
        out.is_muted = false;
        if let Stage::Searching(search) = &mut self.stage {
            let found = search.conclude::<T>();
            self.begin(found, out)?;
        }
        match &mut self.stage {
            Stage::Reading(rows, table) => {
                rows.finish(&mut |row| out.row(row, table))?;
                out.step.call(|| table.finish::<T>()).map_err(|fault| out.fail(fault))
            }
            Stage::Searching(_) => Ok(()),
        }
    }
}

/// Where the rows of one batch go.
struct Output<'o, 'b, T> {
    step: Step<'b>,
    stamp: Stamp<'static>,
    fed: Tally<'b>,
    /// The lines that an earlier run has read. They are split again, but yield nothing.
    resumes_after: u64,
    is_muted: bool,
    next: &'o mut dyn Next<T>,
    errors: &'o mut dyn Next<BadRecord>,
}

impl<T: FromRow> Output<'_, '_, T> {
    #[inline]
    fn row(&mut self, row: Row<'_>, table: &mut Table) -> Flow {
        if self.is_muted {
            return Ok(());
        }
        let batch = self.step.batch;
        batch.line.set(row.number);
        let start = self.step.surroundings().offset_of(row.text.as_bytes());
        batch.line_start.set(start.unwrap_or(batch.text.len()));
        match self.step.call(|| table.read(row)) {
            Ok(Read::Nothing) => Ok(()),
            Ok(Read::FirstRepeatOfHeader) => {
                let cause = "skipping this and later repeats of the header";
                crate::warning::warn(batch.bad_record(cause));
                Ok(())
            }
            Ok(Read::Record(record)) => {
                self.fed.add(1);
                (self.next)(record, self.stamp)
            }
            Err(fault) if fault.is_fatal => Err(self.fail(fault)),
            Err(fault) => self.reject(fault),
        }
    }

    fn reject(&mut self, fault: Fault) -> Flow {
        self.step.reject(self.locate(fault), self.stamp, &mut self.errors)
    }

    fn locate(&self, fault: Fault) -> BadRecord {
        let (line, text) = fault.row.unzip();
        BadRecord { line, text, ..self.step.batch.bad_record(fault.cause) }
    }

    fn fail(&self, fault: Fault) -> Halt {
        self.step.worker().fail_over(self.step.id, "a bad header", self.locate(fault), None)
    }
}

impl<'b> Step<'b> {
    /// Declares `csv`.
    #[inline(always)]
    pub fn rows<T: FromRow>(self, csv: &'b mut Csv<T>) -> (RowSource<'b, T>, Stream<T>) {
        (RowSource { step: self, csv }, self.yields())
    }
}

pub struct RowSource<'b, T> {
    step: Step<'b>,
    csv: &'b mut Csv<T>,
}

impl<T> Rejects for RowSource<'_, T> {
    type Rejected = BadRecord;
}

impl<T: FromRow> RowSource<'_, T> {
    /// Feeds the rows that the batch's lines complete to `next`, and the bad ones to `errors`.
    pub fn feed(&mut self, next: impl Next<T>, errors: &mut impl Next<BadRecord>) -> Flow {
        self.csv.feed(self.step, next, errors)
    }
}

impl<T: FromRow> Csv<T> {
    pub(crate) fn feed(
        &mut self,
        step: Step<'_>,
        mut next: impl Next<T>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow {
        let batch = step.batch;
        let mut number = batch.line.get();
        let flow = batch.feed(|turn, stamp| {
            let resumes_after = batch.worker.inputs.borrow()[turn.input].resumes_after;
            let out = &mut Output {
                step,
                stamp,
                fed: step.tally(),
                resumes_after,
                is_muted: false,
                next: &mut next,
                errors,
            };
            if let Some(bad) = batch.rejected {
                // Its quotes still say which of the next lines belong to its row.
                let text = format!("{}\n", bad.text.as_deref().unwrap_or_default());
                let number = bad.line.unwrap_or_default();
                self.take(Line { text: &text, number, is_damaged: true }, out)?;
                if !out.is_muted {
                    step.reject(bad.clone(), stamp, &mut out.errors)?;
                }
            }
            let mut start = 0;
            for end in positions(b'\n', batch.text.as_bytes(), step.surroundings()) {
                number += 1;
                let text = &batch.text[start..=end];
                start = end + 1;
                self.take(Line { text, number, is_damaged: false }, out)?;
            }
            if batch.is_last { self.finish(out) } else { Ok(()) }
        });
        batch.line.set(number);
        flow
    }
}
