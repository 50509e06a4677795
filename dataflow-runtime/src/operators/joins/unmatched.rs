//! Copies of the records of an outer `interval_join` that have had no partner so far.
//!
//! A key's records of one side and time have the same partners, so they are removed together.

use crate::operators::firing::Firing;
use crate::protocol::{Either, Flow};
use crate::state::{AsIs, At, Key, Keyed, Outcome, Persist, Saved, SavedKey, StateVisitor, Timers};

pub(super) struct Unmatched<K, X, Y> {
    /// How long after a left record, and a right one, a partner may still come.
    waits: [i64; 2],
    /// By key and the time at which they are due. Each has its own time beside it.
    records: Keyed<At<K>, (Vec<(i64, X)>, Vec<(i64, Y)>)>,
    timers: Timers<K>,
}

impl<K, X, Y> Unmatched<K, X, Y> {
    /// For a join whose range is `lower..=upper`.
    pub fn new(lower: i64, upper: i64) -> Self {
        let waits = [upper.max(0), (-lower).max(0)];
        Self { waits, records: Keyed::default(), timers: Timers::default() }
    }
}

impl<K: Key, X, Y> Unmatched<K, X, Y> {
    fn at(&self, key: &K, time: i64, is_left: bool) -> At<K> {
        At(key.clone(), time.saturating_add(self.waits[usize::from(!is_left)]))
    }

    pub fn add(&mut self, key: &K, time: i64, record: Either<X, Y>) {
        let at = self.at(key, time, matches!(record, Either::Left(_)));
        let (lefts, rights) = self.records.entry(&at, Default::default);
        match record {
            Either::Left(left) => lefts.push((time, left)),
            Either::Right(right) => rights.push((time, right)),
        }
        self.timers.set(at.1, key);
    }

    /// Removes one side's records of this time, which have found a partner.
    pub fn remove_matched(&mut self, key: &K, time: i64, is_left: bool) {
        let at = self.at(key, time, is_left);
        let Some((lefts, rights)) = self.records.get_mut(&at) else { return };
        match is_left {
            true => lefts.retain(|(own, _)| *own != time),
            false => rights.retain(|(own, _)| *own != time),
        }
        if lefts.is_empty() && rights.is_empty() {
            self.records.remove(&at);
            self.timers.cancel(at.1, key);
        }
    }

    pub fn earliest(&self) -> Option<i64> {
        self.timers.earliest()
    }

    /// Gives `emit` each record for which no partner can come, with the time since which that is so.
    pub fn fire(
        &mut self,
        watermark: i64,
        firing: Firing<'_>,
        mut emit: impl FnMut(&K, i64, Option<X>, Option<Y>) -> Flow,
    ) -> Flow {
        while let Some(due) = self.timers.pop_due(watermark, firing.is_by_place::<K>()) {
            for key in due.keys.into_keys() {
                let entry = self.records.remove(&At(key, due.time));
                let Some((At(key, time), (lefts, rights))) = entry else { continue };
                firing.fires(time, &key);
                lefts.into_iter().try_for_each(|(_, left)| emit(&key, time, Some(left), None))?;
                rights
                    .into_iter()
                    .try_for_each(|(_, right)| emit(&key, time, None, Some(right)))?;
            }
        }
        Ok(())
    }
}

impl<K: SavedKey, X: Saved, Y: Saved> Persist for Unmatched<K, X, Y> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.timers.persist(visitor);
        self.records
            .persist::<AsIs>(visitor, "unmatched", |At(key, due), _| self.timers.set(*due, key))
    }
}
