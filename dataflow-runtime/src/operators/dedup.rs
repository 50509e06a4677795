//! `dedup`. Records are judged in order of time, so which is kept does not depend on their arrival.

use std::marker::PhantomData;
use std::time::Duration;

use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::operators::expiry::Expiry;
use crate::operators::firing::Firing;
use crate::protocol::{Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{AsIs, Key, Outcome, Persist, ReorderBuffer, Saved, SavedKey, StateVisitor};
use crate::time::has_passed;

/// The records that wait for the watermark, and when each key was last kept.
pub fn dedup<K, O>(mut setup: Setup<'_>, within: Duration) -> Kept<K, O> {
    setup.timing(Timing::Originates);
    let kept = Expiry::lasting(setup.millis("`within`", within));
    Kept { clock: Clock::default(), buffer: ReorderBuffer::default(), kept }
}

pub struct Kept<K, O> {
    clock: Clock,
    buffer: ReorderBuffer<K, O>,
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
        let Kept { clock, buffer, .. } = self.state;
        if clock.has_passed(stamp.watermark, stamp.time) {
            return self.step.late(record, stamp, late);
        }
        buffer.push(stamp.time, false, stamp.origin, stamp.key.clone(), (self.own)(record));
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<O, K>, _late: &mut impl Next<T>) -> Flow {
        let Kept { clock, buffer, kept } = self.state;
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
        clock.publish(self.step, buffer.earliest(), true);
        self.step.holds_until(buffer.latest().map(|time| time.saturating_add(1)));
        Ok(())
    }
}

impl<K: SavedKey, O: Saved> Persist for Kept<K, O> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.clock.persist(visitor)?;
        self.buffer.persist::<AsIs>(visitor, "records", |_| {})?;
        self.kept.persist(visitor)
    }
}
