//! One call of the job's closure, and each step's view of it.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::mem;

use super::Worker;
use crate::metrics::{Counters, Spread, Tally};
use crate::text::Surroundings;
use crate::wiring::{Flow, Halt, Next, Stamp, Stream};
use crate::{BadRecord, Graph};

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
    pub round: usize,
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
            description: None,
            #[cfg(feature = "checkpoint")]
            archive: None,
        }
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

/// One node's view of a [`Batch`].
#[derive(Clone, Copy)]
pub struct Step<'b> {
    pub(crate) batch: &'b Batch<'b>,
    pub(crate) id: usize,
}

impl<'b> Step<'b> {
    #[inline(always)]
    pub(crate) fn worker(self) -> &'b Worker {
        self.batch.worker
    }

    #[inline(always)]
    pub(crate) fn counters(self) -> &'b Counters {
        &self.worker().sheet.counters[self.id]
    }

    #[inline(always)]
    pub(crate) fn surroundings(self) -> Surroundings<'b> {
        Surroundings::new(self.batch.text)
    }

    /// The stream that this node yields.
    #[inline(always)]
    pub(crate) fn yields<T, K>(self) -> Stream<T, K> {
        self.describe(type_name::<T>());
        Stream::new()
    }

    /// Notes the type of the records that this sink takes.
    #[inline(always)]
    pub(crate) fn takes<T>(self) {
        self.describe(type_name::<T>());
    }

    fn describe(self, element_type: &str) {
        if let Some(graph) = self.batch.description {
            graph.borrow_mut().nodes[self.id].element_type =
                crate::graph::short_type_name(element_type);
        }
    }

    /// The count of what this node yields, for a step that does not yield one record for each.
    #[inline]
    pub(crate) fn tally(self) -> Tally<'b> {
        if let Some(graph) = self.batch.description {
            graph.borrow_mut().nodes[self.id].counts = true;
        }
        Tally::new(&self.counters().emitted)
    }

    /// Runs a user's code, so that a panic in it names this step. It costs nothing otherwise.
    #[inline(always)]
    pub(crate) fn call<R>(self, code: impl FnOnce() -> R) -> R {
        struct Blame<'b>(Step<'b>);

        impl Drop for Blame<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.worker().blamed.set(Some(self.0.id));
            }
        }

        let blame = Blame(self);
        let result = code();
        mem::forget(blame);
        result
    }

    /// Fails the job, naming this step and the record that is on its way.
    #[cold]
    pub(crate) fn fail(self, cause: impl Display) -> Halt {
        self.worker().fail_over(self.id, "an error", self.batch.bad_record(cause))
    }

    /// Tells the metrics that `origin` keeps this step's watermark from passing `watermark`.
    pub(crate) fn note_holder(self, origin: usize, watermark: i64) {
        let (spread, own) = (&self.worker().nodes[self.id].spread, Spread::of(origin, watermark));
        spread.set(Some(spread.get().map_or(own, |others| others.merge(own))));
    }

    /// Halts a step that could otherwise go on for long after the job is cancelled.
    #[inline(always)]
    pub(crate) fn check_cancelled(self) -> Flow {
        if self.worker().control.is_cancelled() { Err(Halt::Job) } else { Ok(()) }
    }

    /// Passes on a record that is late.
    #[inline]
    pub(crate) fn late<T, K>(
        self,
        record: T,
        stamp: Stamp<'_, K>,
        late: &mut impl Next<T>,
    ) -> Flow {
        self.counters().late.add(1);
        late(record, stamp.unkeyed())
    }

    /// Passes on a record that is bad.
    #[inline]
    pub(crate) fn reject<K>(
        self,
        bad: BadRecord,
        stamp: Stamp<'_, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow {
        self.counters().bad.add(1);
        errors(bad, stamp.unkeyed())
    }

    /// Declares the stream of another node's late or bad records.
    #[inline(always)]
    pub fn side<T>(self, _operator: &impl crate::operators::Rejects<Rejected = T>) -> Stream<T> {
        self.yields()
    }

    /// What happens to bad records when the job does not say.
    #[inline(always)]
    pub fn failing(self) -> impl Next<BadRecord> {
        move |bad, _: Stamp<'_>| Err(self.worker().fail_over(self.id, "a bad record", bad))
    }

    /// What happens to late records on a stream that should have none.
    #[inline(always)]
    pub fn never_late<T>(self) -> impl Next<T> {
        move |_, _: Stamp<'_>| Err(self.fail("a record is late: say `late = drop` or `late = name`"))
    }

    /// `late = drop` or `errors = drop`. The step has counted the record.
    #[inline(always)]
    pub fn dropping<T>(self) -> impl Next<T> + use<T> {
        |_, _: Stamp<'_>| Ok(())
    }

    /// Sends a record down the branch that starts at `consumer`, unless a `take` has ended it.
    /// This node halts when all its branches have.
    #[inline(always)]
    pub fn branch(self, consumer: usize, send: impl FnOnce() -> Flow) -> Flow {
        let nodes = &self.worker().nodes;
        if nodes[consumer].wanted.get() {
            crate::wiring::proceed(send())?;
        }
        if nodes[self.id].wanted.get() { Ok(()) } else { Err(Halt::Branch) }
    }
}
