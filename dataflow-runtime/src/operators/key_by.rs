//! `key_by`: gives each record a key, which lasts until an aggregate, a join or `process`.

use crate::protocol::{Setup, Stamp, Step, Stream};
use crate::state::Slot;
use crate::text::BatchText;

/// Where the key of each record is written.
pub fn key_by<K>(_: Setup<'_>) -> Slot<K> {
    Slot::default()
}

impl<T, Old> Stream<T, Old> {
    /// Declares `key_by`.
    #[inline(always)]
    pub fn key_by<'b, K, F>(
        self,
        step: Step<'b>,
        slot: &'b mut Slot<K>,
        key_of: F,
    ) -> (KeyBy<'b, K, F>, Stream<T, K>)
    where
        F: for<'s> FnMut(&T, (&'s mut Slot<K>, BatchText<'b>)) -> &'s K,
    {
        (KeyBy { step, batch: step.batch_text(), slot, key_of }, step.yields())
    }
}

pub struct KeyBy<'b, K, F> {
    step: Step<'b>,
    batch: BatchText<'b>,
    slot: &'b mut Slot<K>,
    key_of: F,
}

impl<'b, K, F> KeyBy<'b, K, F> {
    #[inline(always)]
    pub fn stamp<T, Old>(&mut self, record: &T, stamp: Stamp<'_, Old>) -> Stamp<'_, K>
    where
        F: for<'s> FnMut(&T, (&'s mut Slot<K>, BatchText<'b>)) -> &'s K,
    {
        let Self { step, batch, slot, key_of } = self;
        let slot = (&mut **slot, *batch);
        stamp.with_key(step.call(
            #[inline(always)]
            move || key_of(record, slot),
        ))
    }
}
