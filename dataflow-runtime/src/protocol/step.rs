//! Each step's view of a call: where it counts, fails, and sends what is late or bad.

use std::any::type_name;
use std::fmt::Display;
use std::mem;

use dataflow_core::{BadRecord, Error, ErrorKind};

use super::{Call, Flow, Halt, Next, STOP_GRACE, Stamp, Stream, Task, Trigger, proceed};
use crate::graph::{Behavior, Role, short_type_name};
use crate::metrics::{Counters, Tally};
use crate::text::BatchText;
use crate::time::{BEGINNING, Progress};

/// One node's view of a [`Call`].
#[derive(Clone, Copy)]
pub struct Step<'b> {
    pub(crate) call: &'b Call<'b>,
    pub(crate) id: usize,
}

/// An operator that finds some records late or bad.
pub trait Rejects {
    /// What its `late = name` or `errors = name` stream holds.
    type Rejected;
}

impl<'b> Step<'b> {
    #[inline(always)]
    pub(crate) fn task(self) -> &'b Task<'b> {
        self.call.task
    }

    #[inline]
    pub(crate) fn behavior(self) -> &'b Behavior {
        &self.task().graph().nodes[self.id].behavior
    }

    #[inline(always)]
    pub(crate) fn counters(self) -> &'b Counters {
        &self.task().recorder().counters[self.id]
    }

    #[inline(always)]
    pub(crate) fn batch_text(self) -> BatchText<'b> {
        BatchText::new(self.call.text)
    }

    /// The stream that this node yields.
    #[inline(always)]
    pub(crate) fn yields<T, K>(self) -> Stream<T, K> {
        self.name_type(type_name::<T>());
        Stream::new()
    }

    /// Notes the type of the records that this sink takes.
    #[inline(always)]
    pub(crate) fn takes<T>(self) {
        self.name_type(type_name::<T>());
    }

    fn name_type(self, element_type: &str) {
        if let Trigger::Describe(graph) = self.call.trigger {
            graph.borrow_mut().nodes[self.id].element_type = short_type_name(element_type);
        }
    }

    /// Tells the graph what only this node's declaration knows.
    #[inline]
    pub(crate) fn describe(self, note: fn(&mut Behavior)) {
        if let Trigger::Describe(graph) = self.call.trigger {
            note(&mut graph.borrow_mut().nodes[self.id].behavior);
        }
    }

    /// Notes that this node's results depend on the order of its records.
    #[inline]
    pub(crate) fn sees_order(self) {
        self.describe(|behavior| behavior.sees_order = true);
    }

    /// The count of what this node yields, for a step that does not yield one record for each.
    #[inline]
    pub(crate) fn tally(self) -> Tally<'b> {
        self.describe(|behavior| behavior.counts = true);
        Tally::new(&self.counters().emitted)
    }

    /// The progress of this node's inputs, which have been advanced before it.
    pub(crate) fn input_progress(self) -> Progress {
        self.task().input_progress(self.id)
    }

    /// Tells the next steps how far time has come here.
    pub(crate) fn publish(self, progress: Progress) {
        self.task().node(self.id).progress.set(Progress { clear_at: None, ..progress });
    }

    /// After publishing, says by which watermark all that this step holds is out: `None` if it
    /// holds nothing. Sources are acknowledged by this.
    pub(crate) fn holds_until(self, watermark: Option<i64>) {
        let clear_at = Some(watermark.unwrap_or(BEGINNING));
        self.task().node(self.id).progress.update(|progress| Progress { clear_at, ..progress });
    }

    /// Runs a user's code, so that a panic in it names this step. It costs nothing otherwise.
    #[inline(always)]
    pub(crate) fn call<R>(self, code: impl FnOnce() -> R) -> R {
        struct Blame<'b>(Step<'b>);

        impl Drop for Blame<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.task().blame(self.0.id);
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
        self.call.fail(Some(self.id), "an error", error)
    }

    /// Halts a step that could otherwise go on for long after the job is cancelled.
    #[inline(always)]
    pub(crate) fn check_cancelled(self) -> Flow {
        if self.task().control().is_cancelled() { Err(Halt::Job) } else { Ok(()) }
    }

    /// Fails a job that has been stopped, and that this step might keep busy for ever.
    #[cold]
    pub(crate) fn overrun(self, undelivered: &str) -> Halt {
        let message =
            format!("the job was stopped, and was still busy after {STOP_GRACE:?}: {undelivered}");
        self.task().fail(self.id, Error::new(ErrorKind::Undelivered, message))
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
        self.call.set_cause(None);
        self.call.cursor.warning.set(None);
        flow
    }

    /// Declares the stream of another node's late or bad records.
    #[inline(always)]
    pub fn side<T>(self, _operator: &impl Rejects<Rejected = T>) -> Stream<T> {
        self.yields()
    }

    /// What happens to bad records when the job does not say.
    #[inline(always)]
    pub fn failing(self) -> impl Next<BadRecord> {
        #[inline(always)]
        move |bad, _: Stamp<'_>| self.fail_or_warn(bad)
    }

    #[cold]
    fn fail_or_warn(self, bad: BadRecord) -> Flow {
        let cursor = &self.call.cursor;
        match cursor
            .warning
            .take()
            .filter(|_| self.task().graph().nodes[self.id].role == Role::Source)
        {
            Some(words) => dataflow_core::warn(format_args!("{words} {bad}")),
            None => {
                return Err(self.task().fail_over(
                    self.id,
                    "a bad record",
                    bad,
                    cursor.cause.take(),
                ));
            }
        }
        Ok(())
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
        if self.task().node(consumer).is_wanted() {
            proceed(send())?;
        }
        if self.task().node(self.id).is_wanted() { Ok(()) } else { Err(Halt::Branch) }
    }
}
