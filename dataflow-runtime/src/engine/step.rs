//! Each step's view of the batch: where it counts, fails, and sends what is late or bad.

use std::any::type_name;
use std::fmt::Display;
use std::mem;

use super::control::STOP_GRACE;
use super::{Batch, Worker};
use crate::metrics::{Counters, Spread, Tally};
use crate::text::Surroundings;
use crate::wiring::{Flow, Halt, Next, Stamp, Stream};
use crate::{BadRecord, Error, ErrorKind};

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

    /// Notes that this node's results depend on the order of its records.
    #[inline]
    pub(crate) fn sees_order(self) {
        if let Some(graph) = self.batch.description {
            graph.borrow_mut().nodes[self.id].sees_order = true;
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
        self.fail_with(Error::new(ErrorKind::BadRecord, cause))
    }

    /// As [`Self::fail`], for an error of any kind.
    #[cold]
    pub(crate) fn fail_with(self, error: Error) -> Halt {
        self.batch.fail(Some(self.id), "an error", error)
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

    /// Fails a job that has been stopped, and that this step might keep busy for ever.
    #[cold]
    pub(crate) fn overrun(self, undelivered: &str) -> Halt {
        let message =
            format!("the job was stopped, and was still busy after {STOP_GRACE:?}: {undelivered}");
        self.worker().fail_openly(self.id, Error::new(ErrorKind::Undelivered, message))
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

    /// Passes on a record that is bad. It is inlined, as the consumers below are, since a call that
    /// takes the stamp would have the loop keep that in memory for every record.
    #[inline(always)]
    pub(crate) fn reject<K>(
        self,
        bad: BadRecord,
        stamp: Stamp<'_, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow {
        self.counters().bad.add(1);
        let flow = errors(bad, stamp.unkeyed());
        self.batch.cause.set(None);
        flow
    }

    /// Declares the stream of another node's late or bad records.
    #[inline(always)]
    pub fn side<T>(self, _operator: &impl crate::operators::Rejects<Rejected = T>) -> Stream<T> {
        self.yields()
    }

    /// What happens to bad records when the job does not say.
    #[inline(always)]
    pub fn failing(self) -> impl Next<BadRecord> {
        #[inline(always)]
        move |bad, _: Stamp<'_>| {
            Err(self.worker().fail_over(self.id, "a bad record", bad, self.batch.cause.take()))
        }
    }

    /// What happens to late records on a stream that should have none.
    #[inline(always)]
    pub fn never_late<T>(self) -> impl Next<T> {
        move |_, _: Stamp<'_>| Err(self.fail("a record is late: say `late = drop` or `late = name`"))
    }

    /// `late = drop` or `errors = drop`. The step has counted the record.
    #[inline(always)]
    pub fn dropping<T>(self) -> impl Next<T> + use<T> {
        #[inline(always)]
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
