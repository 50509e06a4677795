//! Holds records back, to release them in an order that does not depend on their arrival.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

/// So many inputs that are each in order need no heap.
const RUNS: usize = 3;

pub(crate) struct ReorderBuffer<V> {
    /// Each is in order. A value joins the first that it keeps so, or else the heap.
    runs: [VecDeque<Buffered<V>>; RUNS],
    heap: BinaryHeap<Reverse<Buffered<V>>>,
    length: usize,
    arrivals: u64,
    /// The highest time that it has ever held.
    latest: i64,
}

/// Ordered by its fields, and last by arrival.
pub(crate) struct Buffered<V> {
    pub time: i64,
    pub goes_last: bool,
    pub origin: usize,
    arrival: u64,
    pub value: V,
}

impl<V> Default for ReorderBuffer<V> {
    fn default() -> Self {
        Self {
            runs: Default::default(),
            heap: BinaryHeap::new(),
            length: 0,
            arrivals: 0,
            latest: i64::MIN,
        }
    }
}

impl<V> ReorderBuffer<V> {
    #[inline]
    pub fn push(&mut self, time: i64, goes_last: bool, origin: usize, value: V) {
        self.arrivals += 1;
        self.latest = self.latest.max(time);
        self.length += 1;
        let held = Buffered { time, goes_last, origin, arrival: self.arrivals, value };
        match self.runs.iter_mut().find(|run| run.back().is_none_or(|last| *last < held)) {
            Some(run) => run.push_back(held),
            None => self.heap.push(Reverse(held)),
        }
    }

    pub fn in_order(&self) -> impl Iterator<Item = &Buffered<V>> {
        let mut held: Vec<_> =
            self.heap.iter().map(|held| &held.0).chain(self.runs.iter().flatten()).collect();
        held.sort_unstable();
        held.into_iter()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The first value, and its run: `RUNS` for the heap.
    #[inline(always)]
    fn first(&self) -> Option<(&Buffered<V>, usize)> {
        let mut first = self.heap.peek().map(|held| (&held.0, RUNS));
        for (index, run) in self.runs.iter().enumerate() {
            if let Some(front) = run.front()
                && first.is_none_or(|(first, _)| front < first)
            {
                first = Some((front, index));
            }
        }
        first
    }

    pub fn earliest(&self) -> Option<i64> {
        self.first().map(|(held, _)| held.time)
    }

    /// A time that no value's is above, unless there are none.
    pub fn latest(&self) -> Option<i64> {
        self.earliest().map(|_| self.latest)
    }

    /// The first value, if `is_due` holds for its time.
    #[inline]
    pub fn pop_if(&mut self, is_due: impl FnOnce(i64) -> bool) -> Option<Buffered<V>> {
        let Some((_, index)) = self.first().filter(|(held, _)| is_due(held.time)) else {
            self.release_spare_room();
            return None;
        };
        self.length -= 1;
        match self.runs.get_mut(index) {
            Some(run) => run.pop_front(),
            None => self.heap.pop().map(|held| held.0),
        }
    }

    fn release_spare_room(&mut self) {
        // Room for a few batches, so that only a real burst is given back.
        const KEPT: usize = 1 << 14;
        let room = |length, capacity| {
            if capacity > 4 * length + KEPT { 2 * length + KEPT / 2 } else { capacity }
        };
        self.heap.shrink_to(room(self.heap.len(), self.heap.capacity()));
        self.runs.iter_mut().for_each(|run| run.shrink_to(room(run.len(), run.capacity())));
    }
}

impl<V> Ord for Buffered<V> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let order = |held: &Self| (held.time, held.goes_last, held.origin, held.arrival);
        order(self).cmp(&order(other))
    }
}

impl<V> PartialOrd for Buffered<V> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<V> PartialEq for Buffered<V> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<V> Eq for Buffered<V> {}
