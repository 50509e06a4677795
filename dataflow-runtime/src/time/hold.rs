//! Holds records back, to release them in an order that does not depend on their arrival.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

pub(crate) struct Hold<V> {
    heap: BinaryHeap<Reverse<Held<V>>>,
    arrivals: u64,
    /// The highest time that it has ever held.
    latest: i64,
}

/// Ordered by its fields, and last by arrival.
pub(crate) struct Held<V> {
    pub time: i64,
    pub goes_last: bool,
    pub origin: usize,
    arrival: u64,
    pub value: V,
}

impl<V> Default for Hold<V> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), arrivals: 0, latest: i64::MIN }
    }
}

impl<V> Hold<V> {
    #[inline]
    pub fn push(&mut self, time: i64, goes_last: bool, origin: usize, value: V) {
        self.arrivals += 1;
        self.latest = self.latest.max(time);
        self.heap.push(Reverse(Held { time, goes_last, origin, arrival: self.arrivals, value }));
    }

    #[cfg(feature = "checkpoint")]
    pub fn in_order(&self) -> impl Iterator<Item = &Held<V>> {
        let mut held: Vec<_> = self.heap.iter().map(|held| &held.0).collect();
        held.sort_unstable();
        held.into_iter()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }

    pub fn earliest(&self) -> Option<i64> {
        self.heap.peek().map(|held| held.0.time)
    }

    /// A time that no value's is above, unless there are none.
    pub fn latest(&self) -> Option<i64> {
        self.earliest().map(|_| self.latest)
    }

    /// The first value, if `is_due` holds for its time.
    #[inline]
    pub fn pop_if(&mut self, is_due: impl FnOnce(i64) -> bool) -> Option<Held<V>> {
        // Room for a few batches, so that only a real burst is given back.
        const KEPT: usize = 1 << 14;
        if self.earliest().is_some_and(is_due) {
            return self.heap.pop().map(|held| held.0);
        }
        if self.heap.capacity() > 4 * self.heap.len() + KEPT {
            self.heap.shrink_to(2 * self.heap.len() + KEPT / 2);
        }
        None
    }
}

impl<V> Ord for Held<V> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let order = |held: &Self| (held.time, held.goes_last, held.origin, held.arrival);
        order(self).cmp(&order(other))
    }
}

impl<V> PartialOrd for Held<V> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<V> PartialEq for Held<V> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<V> Eq for Held<V> {}
