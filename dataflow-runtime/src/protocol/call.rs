//! One call of the job's closure.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt::Display;

use dataflow_core::{BadRecord, BoxError, Error};
use serde::{Deserialize, Serialize};

use super::{AnyBatch, Flow, Halt, Step, Task};
use crate::graph::Graph;

/// Why the job's closure is called.
#[derive(Clone, Copy)]
pub(crate) enum Trigger<'b> {
    /// An input has been read. The operators are advanced afterwards.
    Read(Chunk<'b>),
    /// Records have come through exchanges.
    Exchanged,
    /// Time has passed, so the operators are only advanced.
    Tick,
    /// The steps' state is to be saved or restored, through this `Archive`.
    Snapshot(&'b dyn Any),
    /// The steps are only declared, which fills in the graph's types.
    Describe(&'b RefCell<Graph>),
}

/// The records of one read.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'b> {
    pub input: usize,
    pub node: usize,
    /// Which member of a `union(for …)` it is; 0 outside one.
    pub member: usize,
    pub records: &'b dyn AnyBatch,
}

/// A batch, and how far the closure has come in it.
pub struct Call<'b> {
    pub(crate) task: &'b Task<'b>,
    pub(crate) trigger: Trigger<'b>,
    /// What the records are cut from, if they are.
    pub(super) text: &'b str,
    pub(super) cursor: Cursor,
}

/// Where the record is that is on its way.
#[derive(Default)]
pub(super) struct Cursor {
    /// Whether it is one of the batch, and not a result that was held.
    pub is_feeding: Cell<bool>,
    /// The number of its line or its offset, and where in the text its line starts.
    pub number: Cell<u64>,
    pub numbering: Cell<Numbering>,
    pub line_start: Cell<usize>,
    /// If lines are being skipped: a place in the text, and the number of the line there.
    pub counted: Cell<Option<(usize, u64)>>,
    /// Where it came from, if it has waited in a `map_async` or an exchange.
    pub resumed: Cell<Option<Provenance>>,
    /// The user's error that has made it bad.
    pub cause: Cell<Option<BoxError>>,
    /// What to warn with, if it is bad but does not fail the job.
    pub warning: Cell<Option<&'static str>>,
}

/// Where a record came from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub input: usize,
    pub numbering: Numbering,
    pub number: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Numbering {
    #[default]
    None,
    Line,
    Offset,
}

impl<'b> Call<'b> {
    pub(crate) fn new(task: &'b Task<'b>, trigger: Trigger<'b>) -> Self {
        if matches!(trigger, Trigger::Read(_) | Trigger::Tick) {
            task.clear_deadline();
        }
        let text = if let Trigger::Read(chunk) = trigger { chunk.records.text() } else { "" };
        Self { task, trigger, text, cursor: Cursor::default() }
    }

    /// The view of the node with this id.
    #[inline(always)]
    pub fn step(&'b self, id: usize) -> Step<'b> {
        Step { call: self, id }
    }

    /// The id of the source that has been read, or one that no node has.
    #[inline]
    pub fn source(&self) -> Flow<usize> {
        match self.trigger {
            Trigger::Describe(_) => Err(Halt::Job),
            Trigger::Read(chunk) => Ok(chunk.node),
            _ => Ok(usize::MAX),
        }
    }

    #[inline]
    pub(crate) fn chunk(&self) -> Option<Chunk<'b>> {
        if let Trigger::Read(chunk) = self.trigger { Some(chunk) } else { None }
    }

    #[inline]
    pub(crate) fn is_describing(&self) -> bool {
        matches!(self.trigger, Trigger::Describe(_))
    }

    /// Notes the user's error that makes the record on its way bad.
    #[inline]
    pub(crate) fn set_cause(&self, cause: Option<BoxError>) {
        self.cursor.cause.set(cause);
    }

    /// Where the record that is on its way came from. Results of windows and joins have no place.
    #[inline]
    pub(crate) fn provenance(&self) -> Option<Provenance> {
        match self.trigger {
            Trigger::Read(Chunk { input, .. }) if self.cursor.is_feeding.get() => {
                let number = match self.cursor.counted.get() {
                    None => self.cursor.number.get(),
                    Some(counted) => self.count_lines(counted),
                };
                Some(Provenance { input, numbering: self.cursor.numbering.get(), number })
            }
            _ => self.cursor.resumed.get(),
        }
    }

    /// The number of the line that is on its way.
    #[inline(never)]
    fn count_lines(&self, (from, number): (usize, u64)) -> u64 {
        let start = self.cursor.line_start.get();
        let passed = memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..start]).count() as u64;
        self.cursor.counted.set(Some((start, number + passed)));
        number + passed
    }

    /// Runs `send` for a record that came from `provenance` earlier.
    #[inline(always)]
    pub(crate) fn resume(
        &self,
        provenance: Option<Provenance>,
        send: impl FnOnce() -> Flow,
    ) -> Flow {
        let Cursor { is_feeding, resumed, .. } = &self.cursor;
        let before = (is_feeding.replace(false), resumed.replace(provenance));
        let flow = send();
        is_feeding.set(before.0);
        resumed.set(before.1);
        flow
    }

    /// Fails the job over the record that is on its way. The metrics show only `what` happened.
    #[cold]
    pub(crate) fn fail(&self, node: Option<usize>, what: &str, error: Error) -> Halt {
        let record = self.bad_record(error.message());
        self.task.control().registry.note_private_failure(node, what, Some(&record));
        self.task.fail(node, error.with_message(record).private())
    }

    /// Says where the record that is on its way came from.
    #[cold]
    pub(crate) fn bad_record(&self, cause: impl Display) -> BadRecord {
        let mut record = BadRecord::new(cause);
        let rest = self.text.get(self.cursor.line_start.get()..).unwrap_or_default();
        record.text = rest.lines().next().filter(|_| self.cursor.is_feeding.get()).map(Into::into);
        if let Some(Provenance { input, numbering, number }) = self.provenance() {
            record.input = self.task.inputs().get(input).map(|input| match numbering {
                Numbering::Offset => format!("{}, offset {number}", input.name),
                _ => input.name.to_string(),
            });
            record.line = (numbering == Numbering::Line).then_some(number);
        }
        record
    }
}
