//! A priority queue of records, for those that come nearly in order.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

/// So many inputs that are each in order need no heap.
const RUNS: usize = 3;

pub(super) struct Queue<K, V> {
    /// Each is in order. A value joins the first that it keeps so, or else the heap.
    runs: [VecDeque<Buffered<K, V>>; RUNS],
    heap: BinaryHeap<Reverse<Buffered<K, V>>>,
    length: usize,
}

/// Ordered by its first four fields.
pub(crate) struct Buffered<K, V> {
    pub time: i64,
    pub goes_last: bool,
    pub origin: usize,
    pub arrival: u64,
    pub key: K,
    pub value: V,
}

impl<K, V> Default for Queue<K, V> {
    fn default() -> Self {
        Self { runs: Default::default(), heap: BinaryHeap::new(), length: 0 }
    }
}

impl<K, V> Queue<K, V> {
    #[inline(always)]
    pub fn push(&mut self, held: Buffered<K, V>) {
        self.length += 1;
        match self.runs.iter_mut().find(|run| run.back().is_none_or(|last| *last < held)) {
            Some(run) => run.push_back(held),
            None => self.heap.push(Reverse(held)),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &Buffered<K, V>> {
        self.heap.iter().map(|held| &held.0).chain(self.runs.iter().flatten())
    }

    /// The first value, and its run: `RUNS` for the heap.
    #[inline(always)]
    fn first_and_run(&self) -> Option<(&Buffered<K, V>, usize)> {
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

    #[inline]
    pub fn first(&self) -> Option<&Buffered<K, V>> {
        self.first_and_run().map(|(held, _)| held)
    }

    /// The first value, if `is_due` holds for its time.
    #[inline]
    pub fn pop_if(&mut self, is_due: impl FnOnce(i64) -> bool) -> Option<Buffered<K, V>> {
        let Some((_, index)) = self.first_and_run().filter(|(held, _)| is_due(held.time)) else {
            self.release_spare_room();
            return None;
        };
        self.length -= 1;
        match self.runs.get_mut(index) {
            Some(run) => run.pop_front(),
            None => self.heap.pop().map(|held| held.0),
        }
    }

    /// Gives `take` each value for whose time `is_due` holds, in order, and whether the next has
    /// the same time. It does nothing while the heap has any.
    ///
    /// The times of the runs' first values stay in registers, and each value moves only once.
    #[inline(always)]
    pub fn drain_runs<E>(
        &mut self,
        is_due: impl Fn(i64) -> bool,
        mut take: impl FnMut(Buffered<K, V>, bool) -> Result<(), E>,
    ) -> Result<(), E> {
        let time_of = |run: &VecDeque<Buffered<K, V>>| run.front().map_or(i64::MAX, |it| it.time);
        let mut times = self.runs.each_ref().map(time_of);
        while self.length > 0 && self.heap.is_empty() {
            let time = times.into_iter().fold(i64::MAX, i64::min);
            if !is_due(time) {
                break;
            }
            let index = match times.map(|first| first == time) {
                [true, false, false] => 0,
                [false, true, false] => 1,
                [false, false, true] => 2,
                _ => self.first_and_run().map_or(0, |(_, index)| index),
            };
            let run = &mut self.runs[index];
            let Some(held) = run.pop_front() else { break };
            (times[index], self.length) = (time_of(run), self.length - 1);
            take(held, self.length > 0 && times.contains(&time))?;
        }
        Ok(())
    }

    #[inline(never)]
    pub fn release_spare_room(&mut self) {
        // Room for a few batches, so that only a real burst is given back.
        const KEPT: usize = 1 << 16;
        let room = |length, capacity| {
            if capacity > 4 * length + KEPT { 2 * length + KEPT / 2 } else { capacity }
        };
        self.heap.shrink_to(room(self.heap.len(), self.heap.capacity()));
        self.runs.iter_mut().for_each(|run| run.shrink_to(room(run.len(), run.capacity())));
    }
}

impl<K, V> Ord for Buffered<K, V> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let order = |held: &Self| (held.time, held.goes_last, held.origin, held.arrival);
        order(self).cmp(&order(other))
    }
}

impl<K, V> PartialOrd for Buffered<K, V> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K, V> PartialEq for Buffered<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<K, V> Eq for Buffered<K, V> {}
