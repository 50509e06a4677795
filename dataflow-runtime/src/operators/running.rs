//! An aggregate with no window: the result so far, after every record, at that record's time.

use crate::protocol::{Aggregate, Flow, Next, Setup, Stamp, Step, Stream};
use crate::state::{
    Format1, GrowingTable, Key, Migrates, Outcome, Persist, Saved, SavedKey, StateVisitor, Totals,
};

/// The result so far for each key.
pub fn running<K, S>(_: Setup<'_>) -> RunningTotals<K, S> {
    RunningTotals(Totals::default())
}

pub struct RunningTotals<K, S>(Totals<K, S>);

impl<T, K: Key> Stream<T, K> {
    /// Declares a running aggregate.
    #[inline(always)]
    pub fn running<'b, A: Aggregate<T>>(
        self,
        step: Step<'b>,
        totals: &'b mut RunningTotals<K, A::State>,
        aggregate: A,
    ) -> (Running<'b, K, A::State, A>, Stream<K::With<A::Output>>) {
        step.sees_order();
        (Running { totals: &mut totals.0.keyed, aggregate }, step.yields())
    }
}

pub struct Running<'b, K, S, A> {
    totals: &'b mut GrowingTable<K, S>,
    aggregate: A,
}

impl<K: Key, S, A> Running<'_, K, S, A> {
    #[inline(always)]
    pub fn push<T>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<K::With<A::Output>>,
    ) -> Flow
    where
        A: Aggregate<T, State = S>,
        S: Clone,
    {
        let state = self.totals.entry(stamp.key, || self.aggregate.empty());
        self.aggregate.add(state, record);
        let result = self.aggregate.finish(state.clone())?;
        result.map_or(Ok(()), |value| next(stamp.key.clone().with(value), stamp.unkeyed()))
    }
}

impl<K: SavedKey, S: Saved> Persist for RunningTotals<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting("no window");
        self.0.persist_keyed(visitor, false)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        self.0.read_format_1(old)
    }
}

impl<K: SavedKey, S: Saved> Migrates for RunningTotals<K, S> {
    type State = S;
}
