//! `dedup`. Records are judged in order of time, so which is kept does not depend on their arrival.

use std::marker::PhantomData;
use std::time::Duration;

use crate::metrics::Tally;
use crate::operators::expiry::Expiry;
use crate::operators::firing::Firing;
use crate::operators::in_time_order::{Sorter, in_time_order};
use crate::protocol::{Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{Key, Outcome, Persist, Saved, SavedKey, StateVisitor};
use crate::time::has_passed;

/// The records that wait for the watermark, and when each key was last kept.
pub fn dedup<K, O>(mut setup: Setup<'_>, within: Duration) -> Kept<K, O> {
    let kept = Expiry::lasting(setup.millis("`within`", within));
    Kept { sorter: in_time_order(setup), kept }
}

pub struct Kept<K, O> {
    sorter: Sorter<K, O>,
    kept: Expiry<K>,
}

impl<T, K> Stream<T, K> {
    /// Declares `dedup`.
    #[inline(always)]
    pub fn dedup<'b, O, F: Fn(T) -> O>(
        self,
        step: Step<'b>,
        state: &'b mut Kept<K, O>,
        own: F,
    ) -> (Dedup<'b, T, K, O, F>, Stream<O, K>) {
        // Of one key's records with the same time, the first is kept.
        step.sees_order();
        (Dedup { step, emitted: step.tally(), state, own, records: PhantomData }, step.yields())
    }
}

pub struct Dedup<'b, T, K, O, F> {
    step: Step<'b>,
    emitted: Tally<'b>,
    state: &'b mut Kept<K, O>,
    own: F,
    records: PhantomData<fn(T)>,
}

impl<T, K, O, F> Rejects for Dedup<'_, T, K, O, F> {
    type Rejected = T;
}

impl<T, K: Key, O, F: Fn(T) -> O> Dedup<'_, T, K, O, F> {
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        _next: &mut N,
        late: &mut impl Next<T>,
    ) -> Flow {
        self.state.sorter.hold(self.step, record, stamp, &self.own, late)
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<O, K>, _late: &mut impl Next<T>) -> Flow {
        let Kept { sorter: Sorter { clock, buffer }, kept } = self.state;
        let (watermark, firing) = (clock.advance(self.step), Firing::of(self.step));
        let mut ties = Vec::new();
        while let Some(held) = buffer.pop_if(|time| has_passed(watermark, time)) {
            let time = held.time;
            if !kept.is_alive(&held.key, time) {
                kept.renew(&held.key, time, time);
                ties.push((held.key, held.value));
            }
            if !firing.is_ordered::<K>() || buffer.earliest() != Some(time) {
                for (key, record) in firing.order(ties.drain(..)) {
                    firing.fires(time, &key);
                    self.emitted.add(1);
                    next(record, Stamp::on_time(time, self.step.id).with_key(&key))?;
                }
            }
        }
        kept.sweep(watermark, |_| true);
        self.state.sorter.publish(self.step);
        Ok(())
    }
}

impl<K: SavedKey, O: Saved> Persist for Kept<K, O> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.sorter.persist(visitor)?;
        self.kept.persist(visitor)
    }
}
