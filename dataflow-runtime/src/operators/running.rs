//! An aggregate with no window: the result so far, after every record, at that record's time.

use std::time::Duration;

use super::expiry::Expiry;
use crate::graph::Timing;
use crate::protocol::{Aggregate, Flow, Next, Setup, Stamp, Step, Stream};
use crate::state::{
    AsIs, Format1, GrowingTable, Key, Keyed, Migrates, Outcome, Persist, Saved, SavedKey,
    StateVisitor, Totals,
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
        let result = self.aggregate.so_far(state)?;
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

/// As [`running`], for keys that are freed when they have had no record for `ttl`.
pub fn expiring<K, S>(mut setup: Setup<'_>, ttl: Duration) -> ExpiringTotals<K, S> {
    setup.timing(Timing::Relays);
    ExpiringTotals { totals: Keyed::default(), expiry: Expiry::after(ttl) }
}

pub struct ExpiringTotals<K, S> {
    totals: Keyed<K, S>,
    expiry: Expiry<K>,
}

impl<T, K: Key> Stream<T, K> {
    /// Declares a running aggregate that has a `ttl`.
    #[inline(always)]
    pub fn expiring<'b, A: Aggregate<T>>(
        self,
        step: Step<'b>,
        state: &'b mut ExpiringTotals<K, A::State>,
        aggregate: A,
    ) -> (Expiring<'b, K, A::State, A>, Stream<K::With<A::Output>>) {
        step.sees_order();
        (Expiring { step, state, aggregate }, step.yields())
    }
}

pub struct Expiring<'b, K, S, A> {
    step: Step<'b>,
    state: &'b mut ExpiringTotals<K, S>,
    aggregate: A,
}

impl<K: Key, S, A> Expiring<'_, K, S, A> {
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
        let state = self.state.totals.entry(stamp.key, || self.aggregate.empty());
        if self.state.expiry.renew_by(stamp) {
            *state = self.aggregate.empty();
        }
        self.aggregate.add(state, record);
        let result = self.aggregate.so_far(state)?;
        result.map_or(Ok(()), |value| next(stamp.key.clone().with(value), stamp.unkeyed()))
    }

    #[inline]
    pub fn advance<N>(&mut self, _next: &mut N) -> Flow {
        let (ExpiringTotals { totals, expiry }, progress) =
            (&mut *self.state, self.step.input_progress());
        expiry.sweep(progress.watermark_at(self.step.task().now()), |key| {
            totals.remove(key);
            true
        });
        self.step.publish(progress);
        Ok(())
    }
}

impl<K: SavedKey, S: Saved> Persist for ExpiringTotals<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.totals.persist::<AsIs>(visitor, "state", |_, _| {})?;
        self.expiry.persist(visitor)
    }
}

impl<K: SavedKey, S: Saved> Migrates for ExpiringTotals<K, S> {
    type State = S;
}
