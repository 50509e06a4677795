//! The order among keys that fire at the same time.
//!
//! A table's own order depends on which keys it has, and so on the number of workers. Where a later
//! step's result depends on the order, keys therefore fire by their hash, which every worker knows.

use std::cell::RefCell;

use crate::graph::{Behavior, Site};
use crate::protocol::{Rank, Step};
use crate::state::{Key, Routed};

#[derive(Clone, Copy)]
pub(super) struct Firing<'b> {
    /// Set if other workers fire too, so that their results have to be merged.
    rank: Option<&'b RefCell<Rank>>,
    is_order_seen: bool,
    is_checkpointed: bool,
}

impl<'b> Firing<'b> {
    #[inline]
    pub fn of(step: Step<'b>) -> Self {
        let Behavior { site, is_order_seen, is_checkpointed, .. } = *step.behavior();
        let rank = step.task().rank().filter(|_| site == Site::Keyed);
        Self { rank, is_order_seen, is_checkpointed }
    }

    #[inline]
    pub fn is_ordered<K: Key>(self) -> bool {
        K::ABSENT.is_none() && self.is_order_seen
    }

    /// Whether keys fire by their places, where a checkpoint does not keep their own order. A
    /// job that is resumed or spilled then writes what an undisturbed one does.
    #[inline]
    pub fn is_by_place<K: Key>(self) -> bool {
        K::ABSENT.is_none() && (self.is_order_seen || self.is_checkpointed)
    }

    /// Whether other workers run the step too, in a job with checkpoints.
    pub fn is_shared_and_checkpointed(self) -> bool {
        self.rank.is_some() && self.is_checkpointed
    }

    /// The entries of one time, in the order in which they are to fire.
    #[inline]
    pub fn order<K: Key, V, I: Iterator<Item = (K, V)>>(
        self,
        mut entries: I,
    ) -> impl Iterator<Item = (K, V)> + use<K, V, I> {
        let mut sorted = Vec::new();
        if self.is_ordered::<K>() {
            sorted.extend(&mut entries);
            sorted.sort_by_cached_key(|(key, _)| key.place());
        }
        sorted.into_iter().chain(entries)
    }

    /// Says that what follows comes of `key` firing at `time`.
    #[inline]
    pub fn fires(self, time: i64, key: &impl Key) {
        self.fires_in_pass(time, 0, key);
    }

    /// As [`Self::fires`], where a time may have to be gone through more than once.
    #[inline]
    pub fn fires_in_pass(self, time: i64, pass: u64, key: &impl Key) {
        let Some(rank) = self.rank else { return };
        match self.is_order_seen {
            true => rank.borrow_mut().branch(&[in_order(time), pass, key.place()]),
            false => rank.borrow_mut().branch(&[in_order(time), pass]),
        }
    }

    /// What orders the record that is on its way among those of all workers, if there are several.
    pub fn arrival(self) -> Option<impl Iterator<Item = u64> + use<>> {
        Some(Vec::from_iter(self.rank?.borrow().arrival()).into_iter())
    }

    /// Says that what follows has this place among all that the step releases.
    pub fn releases(self, place: impl IntoIterator<Item = u64>) {
        self.rank.inspect(|rank| rank.borrow_mut().branch(&Vec::from_iter(place)));
    }
}

/// An unsigned number that compares as `time` does.
#[inline]
pub(super) fn in_order(time: i64) -> u64 {
    time.cast_unsigned() ^ (1 << 63)
}
