//! `write_csv(path)`: one row for each record, under a header if the record names its fields.

mod cell;
mod columns;
mod serializer;

use std::cell::RefCell;
use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::Serialize;
use serde::ser::Error as _;

use super::destinations::OutputFile;
use crate::wiring::{Flow, Halt, Setup, Step, Stream};
use columns::{Columns, Index, NamedRow, UnnamedRow};

#[diagnostic::on_unimplemented(
    message = "cannot write `{Self}` as a row of a CSV file",
    label = "expected a struct, a map or a tuple that implements `serde::Serialize`",
    note = "add `#[derive(serde::Serialize)]`, or pick the cells: `-> map(|r| (r.id, r.total))`"
)]
pub trait ToRow: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToRow for T {}

/// Rows to a file.
pub fn write_csv(mut setup: Setup<'_>, path: &(impl AsRef<Path> + ?Sized)) -> RowSink {
    let outlet = setup.outlet(OutputFile::new(path.as_ref()));
    let writer =
        csv::WriterBuilder::new().has_headers(false).flexible(true).from_writer(Spool::default());
    RowSink { outlet, writer, columns: Columns::Undecided, index: Index::default() }
}

pub struct RowSink {
    outlet: usize,
    writer: csv::Writer<Spool>,
    columns: Columns,
    index: Index,
}

impl RowSink {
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
    pub fn write_csv<'b>(self, step: Step<'b>, sink: &'b mut RowSink) -> impl FnMut(T) -> Flow
    where
        T: ToRow,
    {
        step.takes::<T>();
        let mut rows = RowWriter { step, sink, is_torn: false };
        move |record| rows.write(&record)
    }
}

/// Hands rows to the outlet a buffer at a time, and when the batch ends.
struct RowWriter<'b> {
    step: Step<'b>,
    sink: &'b mut RowSink,
    /// Whether a record has failed halfway through its row.
    is_torn: bool,
}

impl RowWriter<'_> {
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
            let worker = self.step.worker();
            let mut outlet = worker.outlets[self.sink.outlet].borrow_mut();
            outlet.line().push_str(rows);
            flow = outlet.end_line(worker);
        }
        spool.clear();
        flow
    }

    #[cold]
    fn fail(&self, cause: impl Display) -> Halt {
        self.step.fail(format_args!("cannot write the record as a row ({cause})"))
    }
}

/// The engine finds a failure here in the worker.
impl Drop for RowWriter<'_> {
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

#[cfg(feature = "checkpoint")]
const _: () = {
    use crate::checkpoint::{Outcome, Persist, Shelf};

    impl Persist for RowSink {
        fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
            shelf.value(&mut self.columns)?;
            self.index = self.columns.index();
            Ok(())
        }
    }
};
