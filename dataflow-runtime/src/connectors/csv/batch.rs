//! Rows that have been split into cells. They become records as they are fed, on any worker.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::{BadRecord, Batch, Collector, Lines, Location, Severity, Stop};

use super::cells::Cells;
use super::split::Row;
use super::table::{Fault, Read, Table};
use crate::connectors::record::{Record, RecordType};
use crate::text::Surroundings;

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
}

enum Entry {
    Row(u64, Text),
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
        let text = match Surroundings::new(lines).offset_of(row.text.as_bytes()) {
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
        (self.rows.count, self.table) = (0, None);
    }

    fn len(&self) -> usize {
        self.rows.entries.len()
    }

    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let mut forms = self.table.as_ref().map(|table| table.forms.clone()).unwrap_or_default();
        let mut cells = self.rows.cells.iter();
        for entry in &self.rows.entries {
            let (number, start, text) = match entry {
                Entry::Row(number, Text::InLines(range)) => {
                    (*number, range.start, &self.text()[range.clone()])
                }
                Entry::Row(number, Text::Own(text)) => (*number, usize::MAX, &**text),
                Entry::Bad(bad, severity) => {
                    collector.reject((**bad).clone(), *severity)?;
                    continue;
                }
            };
            let (table, cells) = self.table.as_ref().zip(cells.next()).expect("a row has both");
            collector.locate(Location::Line(number, start));
            match table.read::<R>(Row { text, number, cells: Ok(cells) }, &mut forms) {
                Ok(Read::Record(record)) => collector.collect(record)?,
                Ok(Read::Nothing) => {}
                Ok(Read::RepeatOfHeader) => table.warn_of_repeat(number, text),
                Err(fault) => {
                    let (bad, severity) = fault.into_bad_record();
                    collector.reject(bad, severity)?;
                }
            }
        }
        Ok(())
    }

    fn text(&self) -> &str {
        self.lines.text()
    }

    /// The cells are a copy of the lines.
    fn bytes(&self) -> usize {
        2 * self.lines.bytes()
    }
}
