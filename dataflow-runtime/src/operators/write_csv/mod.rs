//! `write_csv(path)`: one row for each record, under a header if the record names its fields.

mod cell;
mod columns;
mod formulas;
mod parts;
mod serializer;

use std::cell::RefCell;
use std::fmt::{Display, Write as _};
use std::io;

use columns::{Columns, Index, NamedRow, UnnamedRow};
pub use parts::CsvFormat;
use serde::Serialize;
use serde::ser::Error as _;

use crate::protocol::{Flow, Halt, Output, Step, Stream, WriterKey};
use crate::state::{Outcome, Persist, StateVisitor};
use crate::text::WriteLine;

#[diagnostic::on_unimplemented(
    message = "cannot write `{Self}` as a row of a CSV file",
    label = "expected a struct, a map or a tuple that implements `serde::Serialize`",
    note = "add `#[derive(serde::Serialize)]`, or pick the cells: `-> map(|r| (r.id, r.total))`"
)]
pub trait ToRow: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToRow for T {}

/// The state of `write_csv`, whose rows go to the writer of lines `W`.
pub struct RowSink<W> {
    output: WriterKey<W>,
    writer: csv::Writer<Spool>,
    columns: Columns,
    index: Index,
}

/// Each task gets a copy before there is any row.
impl<W> Clone for RowSink<W> {
    fn clone(&self) -> Self {
        Self::new(self.output)
    }
}

impl<W> RowSink<W> {
    pub(crate) fn new(output: WriterKey<W>) -> Self {
        Self {
            output,
            writer: Spool::writer(),
            columns: Columns::Undecided,
            index: Index::default(),
        }
    }

    #[inline(always)]
    fn write(&mut self, record: &impl Serialize) -> csv::Result<()> {
        match &self.columns {
            Columns::Named(names) => {
                self.writer.serialize(NamedRow { record, names, index: &self.index })
            }
            &Columns::Unnamed(width) => self.writer.serialize(UnnamedRow { record, width }),
            _ => self.write_first(record),
        }
    }

    #[cold]
    fn write_first(&mut self, record: &impl Serialize) -> csv::Result<()> {
        let is_new_file = matches!(self.columns, Columns::Undecided);
        self.columns = Columns::of(record, is_new_file).map_err(csv::Error::custom)?;
        self.index = self.columns.index();
        if is_new_file && let Columns::Named(names) = &self.columns {
            self.writer.serialize(UnnamedRow { record: names, width: names.len() })?;
        }
        self.write(record)
    }
}

/// Takes what the writer's own buffer overflows. The writer lends it only by shared reference.
#[derive(Default)]
struct Spool(RefCell<Vec<u8>>);

impl Spool {
    /// A CSV writer that leaves the header, and the check of each row's width, to [`Columns`].
    fn writer() -> csv::Writer<Self> {
        csv::WriterBuilder::new().has_headers(false).flexible(true).from_writer(Self::default())
    }
}

impl io::Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<T, K> Stream<T, K> {
    /// Declares `write_csv`.
    #[inline(always)]
    pub fn write_csv<'b, W: WriteLine>(
        self,
        step: Step<'b>,
        sink: &'b mut RowSink<W>,
    ) -> impl FnMut(T) -> Flow
    where
        T: ToRow,
    {
        step.takes::<T>();
        let mut rows = RowWriter { step, sink, is_torn: false };
        move |record| rows.write(&record)
    }
}

/// Hands rows to the writer a buffer at a time, and when the batch ends.
struct RowWriter<'b, W: WriteLine> {
    step: Step<'b>,
    sink: &'b mut RowSink<W>,
    /// Whether a record has failed halfway through its row.
    is_torn: bool,
}

impl<W: WriteLine> RowWriter<'_, W> {
    #[inline]
    fn write(&mut self, record: &impl Serialize) -> Flow {
        self.is_torn = true;
        self.step.call(|| self.sink.write(record)).map_err(|error| match error.kind() {
            csv::ErrorKind::Serialize(cause) => self.fail(cause),
            _ => self.fail(error),
        })?;
        self.is_torn = false;
        if self.sink.writer.get_ref().0.borrow().is_empty() { Ok(()) } else { self.hand_over() }
    }

    fn hand_over(&mut self) -> Flow {
        self.sink.writer.flush().map_err(|error| self.fail(error))?;
        let mut spool = self.sink.writer.get_ref().0.borrow_mut();
        let text = simdutf8::basic::from_utf8(&spool).map_err(|error| self.fail(error))?;
        let rows = if self.is_torn { whole_rows(text) } else { text };
        let mut flow = Ok(());
        if let Some(rows) = rows.strip_suffix('\n') {
            let output = Output::new(self.step, &self.sink.output);
            flow = output.with(|writer, cx| writer.write_line(cx, |line| line.write_str(rows)));
        }
        spool.clear();
        flow
    }

    #[cold]
    fn fail(&self, cause: impl Display) -> Halt {
        self.step.fail(format_args!("cannot write the record as a row ({cause})"))
    }
}

/// The task notices a failure here when the closure returns.
impl<W: WriteLine> Drop for RowWriter<'_, W> {
    fn drop(&mut self) {
        let _halted = self.hand_over();
    }
}

/// `text` up to its last line break outside quotes.
fn whole_rows(text: &str) -> &str {
    let mut in_quotes = false;
    let ends = text.bytes().enumerate().filter(|&(_, byte)| {
        in_quotes ^= byte == b'"';
        byte == b'\n' && !in_quotes
    });
    ends.last().map_or("", |(end, _)| &text[..=end])
}

impl<W> Persist for RowSink<W> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.value(&mut self.columns)?;
        if visitor.is_opening() {
            self.index = self.columns.index();
        }
        Ok(())
    }

    fn read_format_1(&mut self, old: &mut crate::state::Format1<'_>) -> Outcome {
        self.columns = old.next()?;
        self.index = self.columns.index();
        Ok(())
    }
}
