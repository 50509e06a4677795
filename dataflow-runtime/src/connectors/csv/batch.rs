//! Rows that have been split into cells. They become records as they are fed, on any worker.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::record::{Record, RecordType};
use dataflow_core::{BadRecord, Batch, Collector, Lines, Location, Severity, Stop};

use super::cells::{Cells, RowCells};
use super::runs::{Run, Runs};
use super::split::{Row, Rows};
use super::table::{Fault, Read, Table};
use super::untyped::Forms;
use crate::text::BatchText;

pub struct CsvRows<R> {
    pub(super) lines: Lines,
    pub(super) rows: SplitRows,
    pub(super) table: Option<Arc<Table>>,
    records: PhantomData<fn() -> R>,
}

#[derive(Default)]
pub(super) struct SplitRows {
    entries: Vec<Entry>,
    /// One for each row. Those of earlier batches stay, for their memory.
    cells: Vec<Cells>,
    count: usize,
    runs: Runs,
    /// The rows of the runs, less one for each run, which `entries` counts.
    more_rows: usize,
}

enum Entry {
    Row(u64, Text),
    /// With the number of its first line.
    Run(u64, Run),
    Bad(Box<BadRecord>, Severity),
}

enum Text {
    InLines(Range<usize>),
    /// It spans lines, or was held while the header was looked for.
    Own(Box<str>),
}

impl SplitRows {
    /// `lines` is the text of the batch.
    #[inline]
    pub fn push(&mut self, row: &Row<'_>, cells: &Cells, lines: &str) {
        let text = match BatchText::new(lines).offset_of(row.text.as_bytes()) {
            Some(start) => Text::InLines(start..start + row.text.len()),
            None => Text::Own(row.text.into()),
        };
        self.entries.push(Entry::Row(row.number, text));
        if self.count == self.cells.len() {
            self.cells.push(Cells::default());
        }
        self.cells[self.count].copy_from(cells);
        self.count += 1;
    }

    /// Takes the run that starts at `start` of `lines`, on line `number`, if there is one. Returns
    /// where it ends, and how many lines it has.
    pub fn push_run(
        &mut self,
        lines: &str,
        start: usize,
        number: u64,
        rows: &Rows,
    ) -> Option<(usize, u64)> {
        let run = self.runs.mark(lines, start, rows)?;
        let taken = (run.text.end, run.lines as u64);
        self.more_rows += run.rows - 1;
        self.entries.push(Entry::Run(number, run));
        Some(taken)
    }

    pub fn reject(&mut self, bad: BadRecord, severity: Severity) {
        self.entries.push(Entry::Bad(Box::new(bad), severity));
    }
}

impl Fault {
    /// The job adds the name of the input.
    pub(super) fn into_bad_record(self) -> (BadRecord, Severity) {
        let mut bad = BadRecord::new(self.cause);
        (bad.line, bad.text) = self.row.unzip();
        (bad, if self.is_fatal { Severity::Fatal } else { Severity::Error })
    }
}

impl<R> Default for CsvRows<R> {
    fn default() -> Self {
        Self {
            lines: Lines::default(),
            rows: SplitRows::default(),
            table: None,
            records: PhantomData,
        }
    }
}

impl<R: RecordType> Batch for CsvRows<R> {
    type Record<'b>
        = Record<'b, R>
    where
        Self: 'b;

    fn clear(&mut self) {
        self.lines.clear();
        self.rows.entries.clear();
        self.rows.runs.clear();
        (self.rows.count, self.rows.more_rows, self.table) = (0, 0, None);
    }

    fn len(&self) -> usize {
        self.rows.entries.len() + self.rows.more_rows
    }

    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let mut forms = self.table.as_ref().map(|table| table.forms.clone()).unwrap_or_default();
        let mut cells = self.rows.cells.iter();
        let table = || self.table.as_deref().expect("rows come with their table");
        for entry in &self.rows.entries {
            match entry {
                Entry::Row(number, text) => {
                    let (start, text) = match text {
                        Text::InLines(range) => (range.start, &self.text()[range.clone()]),
                        Text::Own(text) => (usize::MAX, &**text),
                    };
                    let cells = Ok(cells.next().expect("a row has cells"));
                    let row = Row { text, number: *number, cells };
                    feed_row::<R>(table(), row, start, &mut forms, collector)?;
                }
                Entry::Run(number, run) => {
                    let (table, mut number) = (table(), *number);
                    self.rows.runs.for_each_row(
                        run,
                        self.text(),
                        #[inline(always)]
                        |start, text, cells| {
                            let row = Row { text, number, cells: Ok(cells) };
                            number += 1;
                            if run.lines > run.rows {
                                number +=
                                    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
                            }
                            feed_row::<R>(table, row, start, &mut forms, collector)
                        },
                    )?;
                }
                Entry::Bad(bad, severity) => collector.reject((**bad).clone(), *severity)?,
            }
        }
        Ok(())
    }

    fn text(&self) -> &str {
        self.lines.text()
    }

    /// The cells, or where they are, take about as much as the lines.
    fn bytes(&self) -> usize {
        2 * self.lines.bytes()
    }
}

/// `start` is where the row stands in the text of its batch.
#[inline(always)]
fn feed_row<'b, R: RecordType>(
    table: &'b Table,
    row: Row<'b, impl RowCells<'b>>,
    start: usize,
    forms: &mut Forms,
    collector: &mut impl Collector<Record<'b, R>>,
) -> Result<(), Stop> {
    collector.locate(Location::Line(row.number, start));
    match table.read::<R, _>(
        row,
        forms,
        #[inline(always)]
        |record| collector.collect(record),
    ) {
        Ok(Read::Record(flow)) => flow?,
        Ok(Read::Nothing) => {}
        Ok(Read::RepeatOfHeader) => table.warn_of_repeat(row.number, row.text),
        Err(fault) => {
            let (bad, severity) = fault.into_bad_record();
            collector.reject(bad, severity)?;
        }
    }
    Ok(())
}
