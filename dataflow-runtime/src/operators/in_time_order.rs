//! `in_time_order`: sorts by event time as the watermark passes. Ties go by input, then arrival.

use std::marker::PhantomData;

use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::protocol::{Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{
    AsIs, Format1, Key, Outcome, Persist, ReorderBuffer, Saved, SavedKey, StateVisitor,
};
use crate::time::has_passed;

/// The records that wait for the watermark.
pub fn in_time_order<K, O>(mut setup: Setup<'_>) -> Sorter<K, O> {
    setup.timing(Timing::Originates);
    Sorter { clock: Clock::default(), buffer: ReorderBuffer::default() }
}

pub struct Sorter<K, O> {
    clock: Clock,
    buffer: ReorderBuffer<K, O>,
}

impl<T, K> Stream<T, K> {
    /// Declares `in_time_order`.
    #[inline(always)]
    pub fn in_time_order<'b, O, F: Fn(T) -> O>(
        self,
        step: Step<'b>,
        state: &'b mut Sorter<K, O>,
        own: F,
    ) -> (InTimeOrder<'b, T, K, O, F>, Stream<O, K>) {
        (
            InTimeOrder { step, emitted: step.tally(), state, own, records: PhantomData },
            step.yields(),
        )
    }
}

pub struct InTimeOrder<'b, T, K, O, F> {
    step: Step<'b>,
    emitted: Tally<'b>,
    state: &'b mut Sorter<K, O>,
    own: F,
    records: PhantomData<fn(T)>,
}

impl<T, K, O, F> Rejects for InTimeOrder<'_, T, K, O, F> {
    type Rejected = T;
}

impl<T, K: Key, O, F: Fn(T) -> O> InTimeOrder<'_, T, K, O, F> {
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        _next: &mut N,
        late: &mut impl Next<T>,
    ) -> Flow {
        if self.state.clock.has_passed(stamp.watermark, stamp.time) {
            return self.step.late(record, stamp, late);
        }
        let (key, record) = (stamp.key.clone(), (self.own)(record));
        self.state.buffer.push(stamp.time, false, stamp.origin, key, record);
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<O, K>, _late: &mut impl Next<T>) -> Flow {
        let Sorter { clock, buffer } = self.state;
        let watermark = clock.advance(self.step);
        while let Some(held) = buffer.pop_if(|time| has_passed(watermark, time)) {
            self.emitted.add(1);
            next(held.value, Stamp::on_time(held.time, self.step.id).with_key(&held.key))?;
        }
        clock.publish(self.step, buffer.earliest(), true);
        self.step.holds_until(buffer.latest().map(|time| time.saturating_add(1)));
        Ok(())
    }
}

impl<K: SavedKey, O: Saved> Persist for Sorter<K, O> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.clock.persist(visitor)?;
        self.buffer.persist::<AsIs>(visitor, "records", |_| {})
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<O>("records")?;
        self.clock.read_format_1(old)?;
        self.buffer.read_format_1(old, |record| record)
    }
}
