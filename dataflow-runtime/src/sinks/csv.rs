//! `write_csv(path)`: one row for each record, under a header if the record names its fields.

use std::cell::RefCell;
use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::Serialize;

use super::destinations::OutputFile;
use super::formulas::defuse;
use crate::wiring::{Flow, Halt, Setup, Step, Stream};

#[diagnostic::on_unimplemented(
    message = "cannot write `{Self}` as a row of a CSV file",
    label = "expected a struct or a tuple that implements `serde::Serialize`",
    note = "add `#[derive(serde::Serialize)]`, or pick the cells: `-> map(|r| (r.id, r.total))`"
)]
pub trait ToRow: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToRow for T {}

/// Rows to a file.
pub fn write_csv(mut setup: Setup<'_>, path: &(impl AsRef<Path> + ?Sized)) -> RowSink {
    let outlet = setup.outlet(OutputFile::new(path.as_ref()));
    RowSink { outlet, writer: csv::Writer::from_writer(Spool::default()), has_rows: false }
}

pub struct RowSink {
    outlet: usize,
    writer: csv::Writer<Spool>,
    has_rows: bool,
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
        self.step.call(|| self.sink.writer.serialize(record)).map_err(|error| self.fail(error))?;
        (self.is_torn, self.sink.has_rows) = (false, true);
        if self.sink.writer.get_ref().0.borrow().is_empty() { Ok(()) } else { self.hand_over() }
    }

    fn hand_over(&mut self) -> Flow {
        self.sink.writer.flush().map_err(|error| self.fail(error))?;
        let mut spool = self.sink.writer.get_ref().0.borrow_mut();
        // Only a field of raw bytes can be other than text.
        let text = str::from_utf8(&spool);
        let invalid = text.err();
        let rows = match text {
            Ok(text) if !self.is_torn => text,
            _ => whole_rows(spool.utf8_chunks().next().map_or("", |chunk| chunk.valid())),
        };
        let mut flow = Ok(());
        if let Some(rows) = rows.strip_suffix('\n') {
            let worker = self.step.worker();
            let mut outlet = worker.outlets[self.sink.outlet].borrow_mut();
            defuse(rows, outlet.line());
            flow = outlet.end_line(worker);
        }
        spool.clear();
        let cause = "cannot write a row whose bytes are not UTF-8";
        invalid.map_or(flow, |_| Err(self.step.worker().fail(self.step.id, cause)))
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
            let had_rows = self.has_rows;
            shelf.value(&mut self.has_rows)?;
            if self.has_rows && !had_rows {
                self.writer =
                    csv::WriterBuilder::new().has_headers(false).from_writer(Spool::default());
            }
            Ok(())
        }
    }
};
