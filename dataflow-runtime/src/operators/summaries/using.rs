//! `using`: an aggregate of the user's own.

use dataflow_core::Aggregate;

use super::{Summarized, Summary};
use crate::protocol::{Flow, Step, Stream};

impl<T, K> Stream<T, K> {
    /// `using`.
    #[inline(always)]
    pub fn using<'b, A: Aggregate<T>>(
        self,
        step: Step<'b>,
        aggregate: &'b A,
    ) -> Summarized<Using<'b, A>> {
        Summarized(Using { step, aggregate })
    }
}

pub struct Using<'b, A> {
    step: Step<'b>,
    aggregate: &'b A,
}

impl<T, A: Aggregate<T>> Summary<T> for Using<'_, A> {
    type State = A::State;
    type Output = A::Output;

    #[inline(always)]
    fn empty(&self) -> A::State {
        self.step.call(|| self.aggregate.empty())
    }

    #[inline(always)]
    fn add(&mut self, state: &mut A::State, record: &T) {
        self.step.call(|| self.aggregate.add(state, record));
    }

    #[inline(always)]
    fn merge(&mut self, state: &mut A::State, later: A::State) {
        self.step.call(|| self.aggregate.merge(state, later));
    }

    #[inline(always)]
    fn result(&mut self, state: &A::State) -> Flow<Option<A::Output>> {
        Ok(Some(self.step.call(|| self.aggregate.finish(state))))
    }
}
