//! `with_latest`: each record of the first input, with the last of the second that has arrived.
//!
//! Time comes from the first input alone. It stands still while records wait for a first value.
//!
//! In a parallel job every worker gets each value. Records go to worker 0 until there is one, so
//! only that worker has any that wait, and only it saves its state.

use std::marker::PhantomData;

use dataflow_core::{Error, ErrorKind};

use super::joins::Pairs;
use crate::graph::{Role, Timing, Transformation};
use crate::metrics::Tally;
use crate::protocol::{Either, Flow, Next, NoKey, Setup, Stamp, Step, Stream};
use crate::state::{AsIs, Outcome, Persist, ReorderBuffer, Saved, StateVisitor};
use crate::time::{END, Motion, Progress};

/// The last value, and the records that wait for one.
pub fn with_latest<X, Y>(mut setup: Setup<'_>) -> LatestValue<X, Y> {
    setup.timing(Timing::Holds);
    setup.behavior().has_side_input = true;
    LatestValue {
        latest: None,
        initial: None,
        waiting: ReorderBuffer::default(),
        has_advanced: false,
    }
}

pub struct LatestValue<X, Y> {
    latest: Option<Y>,
    initial: Option<Y>,
    /// Each with its time and watermark. The buffer has them all at time 0, and so keeps their order.
    waiting: ReorderBuffer<NoKey, (i64, i64, X)>,
    /// Before the first advance, a source that has yet to open looks as if it had ended.
    has_advanced: bool,
}

impl<X, Y> LatestValue<X, Y> {
    /// Gives the value that stands until the first arrives.
    pub fn initial(self, value: Y) -> Self {
        Self { initial: Some(value), ..self }
    }
}

impl<A, B> Stream<Either<A, B>> {
    /// Declares `with_latest`.
    #[inline(always)]
    pub fn with_latest<'b, X, Y: Pairs, F: Fn(A) -> X, G: Fn(B) -> Y>(
        self,
        step: Step<'b>,
        state: &'b mut LatestValue<X, Y>,
        own_record: F,
        own_value: G,
    ) -> (WithLatest<'b, Either<A, B>, X, Y, F, G>, Stream<(X, Y)>) {
        step.sees_order();
        let (emitted, records) = (step.tally(), PhantomData);
        (WithLatest { step, emitted, state, own_record, own_value, records }, step.yields())
    }
}

pub struct WithLatest<'b, T, X, Y, F, G> {
    step: Step<'b>,
    emitted: Tally<'b>,
    state: &'b mut LatestValue<X, Y>,
    own_record: F,
    own_value: G,
    records: PhantomData<fn(T)>,
}

impl<A, B, X, Y: Pairs, F: Fn(A) -> X, G: Fn(B) -> Y> WithLatest<'_, Either<A, B>, X, Y, F, G> {
    #[inline(always)]
    pub fn push(
        &mut self,
        record: Either<A, B>,
        stamp: Stamp<'_>,
        next: &mut impl Next<(X, Y)>,
    ) -> Flow {
        let record = match record {
            Either::Left(record) => (self.own_record)(record),
            Either::Right(value) => {
                self.state.latest = Some((self.own_value)(value));
                return self.release(next);
            }
        };
        let LatestValue { latest, initial, waiting, .. } = self.state;
        match latest.as_ref().or(initial.as_ref()).filter(|_| waiting.is_empty()) {
            Some(value) => {
                self.emitted.add(1);
                next((record, value.clone()), stamp)
            }
            None => {
                waiting.push(0, false, stamp.origin, NoKey, (stamp.time, stamp.watermark, record));
                Ok(())
            }
        }
    }

    fn release(&mut self, next: &mut impl Next<(X, Y)>) -> Flow {
        let LatestValue { latest, initial, waiting, .. } = self.state;
        let Some(value) = latest.as_ref().or(initial.as_ref()) else { return Ok(()) };
        while let Some(held) = waiting.pop_if(|_| true) {
            let (time, watermark, record) = held.value;
            self.emitted.add(1);
            next(
                (record, value.clone()),
                Stamp { time, watermark, ..Stamp::untimed(held.origin) },
            )?;
        }
        Ok(())
    }

    pub fn advance(&mut self, next: &mut impl Next<(X, Y)>) -> Flow {
        // A job that has resumed may have gained an `initial`.
        self.release(next)?;
        let (step, is_waiting) = (self.step, !self.state.waiting.is_empty());
        if self.state.latest.is_some() || self.state.initial.is_some() {
            let input = step.task().graph().nodes[step.id].inputs[0];
            step.task().node(input).stays_local.set(true);
        }
        if std::mem::replace(&mut self.state.has_advanced, true)
            && is_waiting
            && step.task().node(step.id).is_wanted()
            && values_have_ended(step)
        {
            let message = "the second input has ended with no record, so those of the first have \
                           nothing to go with (say `initial = value` for that case)";
            return Err(step.fail_with(Error::new(ErrorKind::Undelivered, message)));
        }
        let input = step.input_progress();
        step.publish(if is_waiting {
            Progress { sole: input.sole, ..Progress::START }
        } else {
            input
        });
        step.holds_until(is_waiting.then_some(END));
        Ok(())
    }
}

/// Whether the second input of `step` has ended.
fn values_have_ended(step: Step<'_>) -> bool {
    let (task, graph) = (step.task(), step.task().graph());
    let has_progress =
        |node: &Transformation| node.behavior.timing != Timing::Passes || node.role == Role::Source;
    let nearest = match graph.nodes[step.id].inputs[1] {
        input if has_progress(&graph.nodes[input]) => vec![input],
        input => graph.nearest_upstream(input, |node, _| has_progress(node)),
    };
    nearest.into_iter().all(|node| task.node(node).progress.get().motion == Motion::Ended)
}

impl<X: Saved, Y: Saved> Persist for LatestValue<X, Y> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.state(&mut self.latest)?;
        self.waiting.persist::<AsIs>(visitor, "waiting")
    }
}
