//! One call of the job's closure.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use super::{Step, Worker};
use crate::error::BoxError;
use crate::wiring::{Flow, Halt, Stamp};
use crate::{BadRecord, Error, Graph};

/// What has arrived from one input; or nothing, when only time has passed.
pub struct Batch<'b> {
    pub(crate) worker: &'b Worker,
    pub(crate) turn: Option<Turn>,
    /// Whole lines, each with its line break.
    pub(crate) text: &'b str,
    #[cfg(feature = "kafka")]
    pub(crate) messages: Option<&'b crate::kafka::Messages>,
    /// For messages: their topic's input, and their partition.
    pub(crate) partition: Option<(usize, i32)>,
    /// A line that the source could not read.
    pub(crate) rejected: Option<&'b BadRecord>,
    /// The number of the last line that was fed.
    pub(crate) line: Cell<u64>,
    /// Where in `text` that line starts, while it is on its way.
    pub(crate) line_start: Cell<usize>,
    /// Whether the records on their way are those of `turn`, and not results that were held.
    pub(crate) feeding: Cell<bool>,
    /// Whether the lines of `turn` have come to their end.
    #[allow(dead_code, reason = "only `csv` has records that span lines")]
    pub(crate) is_last: bool,
    /// Where the record on its way came from, if it has waited in a `map_async`.
    pub(crate) resumed: Cell<Option<Place>>,
    /// The user's error that has made the record on its way bad.
    pub(crate) cause: Cell<Option<BoxError>>,
    /// Set for the one call that only fills in the graph's types.
    pub(crate) description: Option<&'b RefCell<Graph>>,
    #[cfg(feature = "checkpoint")]
    pub(crate) archive: Option<&'b crate::checkpoint::Archive<'b>>,
}

/// Where a record came from.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "parallel", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Place {
    pub input: usize,
    pub partition: Option<i32>,
    /// 0 if the input has no lines. In a partition, the offset after the record.
    pub line: u64,
}

/// An input's turn to yield records.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub input: usize,
    pub node: usize,
    /// See [`super::input::Input::member`].
    pub member: usize,
    /// The most records to yield.
    pub limit: usize,
    /// Whether it is to yield only what it has already accepted, and end.
    pub closing: bool,
}

impl<'b> Batch<'b> {
    pub(crate) fn empty(worker: &'b Worker) -> Self {
        Self {
            worker,
            turn: None,
            text: "",
            #[cfg(feature = "kafka")]
            messages: None,
            partition: None,
            rejected: None,
            line: Cell::new(0),
            line_start: Cell::new(0),
            feeding: Cell::new(false),
            is_last: false,
            resumed: Cell::new(None),
            cause: Cell::new(None),
            description: None,
            #[cfg(feature = "checkpoint")]
            archive: None,
        }
    }

    pub(crate) fn of(worker: &'b Worker, turn: Turn) -> Self {
        Self { turn: Some(turn), ..Self::empty(worker) }
    }

    /// The view of the node with this id.
    #[inline(always)]
    pub fn step(&'b self, id: usize) -> Step<'b> {
        Step { batch: self, id }
    }

    /// The id of the source whose turn it is, or one that no node has.
    #[inline]
    pub fn source(&self) -> Flow<usize> {
        match self.description {
            Some(_) => Err(Halt::Job),
            None => Ok(self.turn.map_or(usize::MAX, |turn| turn.node)),
        }
    }

    /// Runs `feed` for the input whose turn it is.
    #[inline(always)]
    pub(crate) fn feed(&self, feed: impl FnOnce(Turn, Stamp<'static>) -> Flow) -> Flow {
        let Some(turn) = self.turn else { return Ok(()) };
        self.feeding.set(true);
        let flow = feed(turn, Stamp::untimed(self.worker.origin_of_input(turn.input)));
        self.feeding.set(false);
        crate::wiring::proceed(flow)
    }

    /// Where the record that is on its way came from. Results of windows and joins have no place.
    #[inline]
    pub(crate) fn place(&self) -> Option<Place> {
        match self.turn {
            Some(turn) if self.feeding.get() => {
                let (topic, partition) = self.partition.unzip();
                Some(Place { input: topic.unwrap_or(turn.input), partition, line: self.line.get() })
            }
            _ => self.resumed.get(),
        }
    }

    /// Runs `send` for a record that came from `place` earlier.
    #[inline(always)]
    pub(crate) fn resume(&self, place: Option<Place>, send: impl FnOnce() -> Flow) -> Flow {
        let (feeding, resumed) = (self.feeding.replace(false), self.resumed.replace(place));
        let flow = send();
        self.feeding.set(feeding);
        self.resumed.set(resumed);
        flow
    }

    /// Fails the job over the record that is on its way. The metrics show only `what` happened.
    #[cold]
    pub(crate) fn fail(&self, node: Option<usize>, what: &str, error: Error) -> Halt {
        let record = self.bad_record(error.message());
        self.worker.control.ledger.note_private_failure(node, what, Some(&record));
        self.worker.fail_with(node, error.with_message(record))
    }

    /// Says where the record that is on its way came from.
    #[cold]
    pub(crate) fn bad_record(&self, cause: impl Display) -> BadRecord {
        let place = self.place();
        let text = self.text[self.line_start.get()..].lines().next().filter(|_| self.feeding.get());
        // Only the leader of a parallel job knows the clients of a `listen`.
        let name = |place: Place| {
            let name = self.worker.inputs.borrow().get(place.input)?.name.clone();
            Some(match place.partition {
                Some(partition) => {
                    format!("{name}, partition {partition}, offset {}", place.line - 1)
                }
                None => name,
            })
        };
        BadRecord {
            input: place.and_then(name),
            line: place
                .filter(|place| place.partition.is_none() && place.line > 0)
                .map(|place| place.line),
            text: text.map(str::to_owned),
            cause: cause.to_string(),
        }
    }
}
