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
    pub(super) clock: Clock,
    pub(super) buffer: ReorderBuffer<K, O>,
}

impl<K: Key, O> Sorter<K, O> {
    /// Keeps a record until the watermark has passed it, unless it is late.
    #[inline(always)]
    pub(super) fn hold<T>(
        &mut self,
        step: Step<'_>,
        record: T,
        stamp: Stamp<'_, K>,
        own: impl Fn(T) -> O,
        late: &mut impl Next<T>,
    ) -> Flow {
        if self.clock.has_passed(stamp.watermark, stamp.time) {
            return step.late(record, stamp, late);
        }
        self.buffer.push(stamp.time, false, stamp.origin, stamp.key.clone(), own(record));
        Ok(())
    }

    /// Tells the steps downstream how far the records that are still held let time go.
    #[inline]
    pub(super) fn publish(&mut self, step: Step<'_>) {
        self.clock.publish(step, self.buffer.earliest(), true);
        step.holds_until(self.buffer.latest().map(|time| time.saturating_add(1)));
    }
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
        self.state.hold(self.step, record, stamp, &self.own, late)
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<O, K>, _late: &mut impl Next<T>) -> Flow {
        let Sorter { clock, buffer } = self.state;
        let watermark = clock.advance(self.step);
        while let Some(held) = buffer.pop_if(|time| has_passed(watermark, time)) {
            self.emitted.add(1);
            next(held.value, Stamp::on_time(held.time, self.step.id).with_key(&held.key))?;
        }
        self.state.publish(self.step);
        Ok(())
    }
}

impl<K: SavedKey, O: Saved> Persist for Sorter<K, O> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.clock.persist(visitor)?;
        self.buffer.persist::<AsIs>(visitor, "records")
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<O>("records")?;
        self.clock.read_format_1(old)?;
        self.buffer.read_format_1(old, |record| record)
    }
}
