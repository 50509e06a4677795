//! Holds records back, to release them in an order that does not depend on their arrival.
//!
//! Most leave before the next snapshot, and are never encoded. The others move from the queue
//! `recent` to `pending` at a snapshot, to `saved` as they are encoded, and perhaps on to disk.

use std::sync::Arc;

use super::backend::Meter;
use super::changelog::{Changelog, Entry, Target};
use super::codec::Codec;
use super::queue::Queue;
use super::rows::{put_row, rows_of};
use super::runs::{SortedRuns, time_bytes, time_of};
use super::spilled::encode;
use super::{
    Buffered, Form, Format1, Items, Key, Origins, Outcome, Routed, Saved, SavedKey, StateVisitor,
    Upkeep, Visit,
};
use crate::cbor::{self, Encoder};

pub(crate) struct ReorderBuffer<K, V> {
    recent: Queue<K, V>,
    arrivals: u64,
    /// No record of an earlier run has a higher arrival, on any worker.
    pub earlier_arrivals: u64,
    /// The highest time that it has ever held.
    latest: i64,
    /// How many records `older` has.
    older_count: usize,
    older: Option<Box<Older<K, V>>>,
}

/// What a job with `#![checkpoint]` adds.
struct Older<K, V> {
    pending: Queue<K, V>,
    saved: Queue<K, V>,
    /// The first record that has been spilled, and the rest.
    first_spilled: Option<Buffered<K, V>>,
    spilled: SortedRuns,
    /// The log is yet to be told that the records before this have left.
    floor: i64,
    log: Changelog,
    codec: Codec<K, Buffered<K, V>>,
    /// Its part of the meter, and how many more records may come before it is weighed again.
    bytes: usize,
    until_weighing: usize,
}

impl<K, V> Default for ReorderBuffer<K, V> {
    fn default() -> Self {
        Self {
            recent: Queue::default(),
            arrivals: 0,
            earlier_arrivals: 0,
            latest: i64::MIN,
            older_count: 0,
            older: None,
        }
    }
}

impl<K: Key, V> ReorderBuffer<K, V> {
    #[inline(always)]
    pub fn push(&mut self, time: i64, goes_last: bool, origin: usize, key: K, value: V) {
        self.arrivals += 1;
        self.latest = self.latest.max(time);
        self.recent.push(Buffered { time, goes_last, origin, arrival: self.arrivals, key, value });
        self.count_towards_weighing();
    }

    #[inline(always)]
    fn count_towards_weighing(&mut self) {
        if let Some(older) = &mut self.older {
            older.until_weighing -= 1;
            if older.until_weighing == 0 {
                self.weigh();
            }
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.recent.len() + self.older_count == 0
    }

    pub fn earliest(&self) -> Option<i64> {
        let older = self.older.as_ref().filter(|_| self.older_count > 0).and_then(|it| it.first());
        self.recent.first().into_iter().chain(older).min().map(|held| held.time)
    }

    /// A time that no value's is above, unless there are none.
    pub fn latest(&self) -> Option<i64> {
        (!self.is_empty()).then_some(self.latest)
    }

    /// The first value, if `is_due` holds for its time. The caller goes on until there is none.
    #[inline]
    pub fn pop_if(&mut self, is_due: impl FnOnce(i64) -> bool) -> Option<Buffered<K, V>> {
        if self.older_count > 0
            && let Some(older) = &mut self.older
            && let Some(first) = older.first()
            && self.recent.first().is_none_or(|recent| first < recent)
        {
            is_due(first.time).then_some(())?;
            self.older_count -= 1;
            return older.pop();
        }
        self.recent.pop_if(is_due)
    }

    /// Gives `take` each value for whose time `is_due` holds, in order, and whether the next has
    /// the same time.
    #[inline(always)]
    #[allow(clippy::redundant_closure, reason = "a call through `&mut take` is not inlined")]
    pub fn drain_due<E>(
        &mut self,
        is_due: impl Fn(i64) -> bool,
        mut take: impl FnMut(Buffered<K, V>, bool) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            if self.older_count == 0 {
                self.recent.drain_runs(
                    &is_due,
                    #[inline(always)]
                    |held, is_followed| take(held, is_followed),
                )?;
            }
            let Some(held) = self.pop_if(&is_due) else { return Ok(()) };
            let is_followed = self.earliest() == Some(held.time);
            take(held, is_followed)?;
        }
    }

    #[inline(never)]
    fn weigh(&mut self) {
        const BETWEEN_WEIGHINGS: usize = 128 << 10;
        let Some(older) = &mut self.older else { return };
        let meter = older.log.meter.clone();
        if !meter.backend.has_budget() {
            older.until_weighing = usize::MAX;
            return;
        }
        let queues = [&self.recent, &older.pending, &older.saved];
        let samples = queues.iter().flat_map(|queue| queue.iter().take(4));
        let owned = samples.map(|it| older.codec.owned_bytes(&it.key, it, &meter.backend.origins));
        let owned: Vec<usize> = meter.coded(owned.collect());
        let each =
            2 * size_of::<Buffered<K, V>>() + owned.iter().sum::<usize>() / owned.len().max(1);
        meter.update(&mut older.bytes, each * queues.map(Queue::len).iter().sum::<usize>());
        older.until_weighing = BETWEEN_WEIGHINGS / each + 1;
        if meter.is_over() {
            self.older_count += self.recent.len();
            older.spill(std::mem::take(&mut self.recent));
        }
    }

    fn keep_up(&mut self, upkeep: Upkeep<'_>) {
        let Some(older) = &mut self.older else { return };
        match upkeep {
            Upkeep::Freeze => {
                self.older_count += self.recent.len();
                older.pending = std::mem::take(&mut self.recent);
                older.saved.release_spare_room();
                older.log.raise_floor(std::mem::replace(&mut older.floor, i64::MIN));
                older.log.freeze(self.older_count as u64);
            }
            Upkeep::Sweep(sweep) => {
                if sweep.run(|| older.save_one()) {
                    older.pending = Queue::default();
                    older.log.hand_over(sweep);
                }
            }
            Upkeep::Weigh => self.weigh(),
        }
    }
}

impl<K: SavedKey, V> Older<K, V> {
    fn new<F: Form<K, V>>(meter: Arc<Meter>) -> Self {
        Self {
            pending: Queue::default(),
            saved: Queue::default(),
            first_spilled: None,
            spilled: SortedRuns::new(&meter),
            floor: i64::MIN,
            log: Changelog::new(meter, Codec::<K, Buffered<K, V>>::verifier::<Ordered<F>, 0>()),
            codec: Codec::of::<Ordered<F>>(),
            bytes: 0,
            until_weighing: 1,
        }
    }
}

impl<K: Key, V> Older<K, V> {
    fn first(&self) -> Option<&Buffered<K, V>> {
        [self.pending.first(), self.saved.first(), self.first_spilled.as_ref()]
            .into_iter()
            .flatten()
            .min()
    }

    #[inline(never)]
    fn pop(&mut self) -> Option<Buffered<K, V>> {
        let first = self.first()?;
        let (is_pending, is_saved) =
            (self.pending.first() == Some(first), self.saved.first() == Some(first));
        self.floor = self.floor.max(first.time.saturating_add(1));
        if is_pending {
            self.pending.pop_if(|_| true).inspect(|held| self.save(Target::Frozen, held))
        } else if is_saved {
            self.saved.pop_if(|_| true)
        } else {
            let next = self.read_spilled();
            std::mem::replace(&mut self.first_spilled, next)
        }
    }

    fn save(&mut self, target: Target, held: &Buffered<K, V>) {
        self.log.put(target, (held.time, held.arrival as i64), &(held, self.codec));
    }

    /// Returns whether a record was pending.
    fn save_one(&mut self) -> bool {
        let Some(held) = self.pending.pop_if(|_| true) else { return false };
        self.save(Target::Frozen, &held);
        self.saved.push(held);
        true
    }

    fn spill(&mut self, recent: Queue<K, V>) {
        let (pending, saved) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.saved));
        pending.iter().for_each(|held| self.save(Target::Frozen, held));
        self.log.raise_floor(std::mem::replace(&mut self.floor, i64::MIN));
        recent.iter().for_each(|held| self.save(Target::Next, held));

        let (mut encoder, mut order, mut row) = (Encoder::default(), Vec::new(), Vec::new());
        let first = self.first_spilled.take();
        let all = first.iter().chain(saved.iter()).chain(pending.iter()).chain(recent.iter());
        for held in all {
            order.clear();
            order.extend(time_bytes(held.time).into_iter().chain([held.goes_last.into()]));
            order.extend([held.origin as u64, held.arrival].map(u64::to_be_bytes).as_flattened());
            let (key, value) = encode(&(held, self.codec), &mut encoder, &self.log.meter);
            // Records that different workers have saved may have the same arrival.
            order.extend(key);
            row.clear();
            put_row(&mut row, key, value);
            self.spilled.push(&order, &row);
        }
        self.spilled.sort_to_disk();
        self.first_spilled = self.read_spilled();
        self.log.meter.update(&mut self.bytes, 0);
    }

    fn read_spilled(&mut self) -> Option<Buffered<K, V>> {
        let ((order, row), meter) = (self.spilled.first()?, &self.log.meter);
        let entry = self.codec.read(rows_of(row).next()?, false, &meter.backend.origins);
        let arrival = u64::from_be_bytes(*order[17..].first_chunk()?);
        let held = Buffered { time: time_of(order), arrival, ..meter.coded(entry).1 };
        self.spilled.advance();
        Some(held)
    }
}

impl<K: Key, V> Entry for (&Buffered<K, V>, Codec<K, Buffered<K, V>>) {
    fn route(&self) -> u64 {
        self.0.key.route()
    }

    fn write_key(&self, encoder: &mut Encoder) -> cbor::Result {
        (self.1.write_key)(&self.0.key, encoder)
    }

    fn write_value(&self, encoder: &mut Encoder, origins: &Origins) -> cbor::Result {
        (self.1.write_value)(self.0, encoder, origins)
    }
}

/// A record in the form `F`, and its order. Its time and its arrival are in its address.
struct Ordered<F>(F);

impl<K: Clone, V, F: Form<K, V>> Form<K, Buffered<K, V>> for Ordered<F> {
    fn write(held: &Buffered<K, V>, encoder: &mut Encoder, origins: &Origins) -> cbor::Result {
        F::write(&held.value, encoder, origins)?;
        encoder.put(&(held.goes_last, origins.number_of(held.origin)))
    }

    fn read(key: &K, items: &mut Items<'_>) -> cbor::Result<Buffered<K, V>> {
        let (value, (goes_last, origin)) = (F::read(key, items)?, items.next()?);
        let origin = items.origin(origin);
        Ok(Buffered { time: 0, goes_last, origin, arrival: 0, key: key.clone(), value })
    }
}

impl<K: SavedKey, V> ReorderBuffer<K, V> {
    /// Shows the buffer to `visitor`.
    pub fn persist<F: Form<K, V>>(
        &mut self,
        visitor: &mut StateVisitor<'_>,
        name: &'static str,
    ) -> Outcome {
        visitor.highest(&mut self.arrivals)?;
        let opening = match visitor.table(name, false) {
            Visit::Open(opening) => opening,
            Visit::Upkeep(upkeep) => {
                self.keep_up(upkeep);
                return Ok(());
            }
            Visit::Nothing => return Ok(()),
        };
        self.earlier_arrivals = self.arrivals;
        let codec = self.older.insert(Box::new(Older::new::<F>(opening.meter()))).codec;
        let buffer = std::cell::RefCell::new(self);
        let remove_row = |address: &[u8]| {
            buffer.borrow_mut().older.iter_mut().for_each(|older| older.log.remove_row(address));
        };
        opening.restore(codec, false, remove_row, |restored| {
            let (buffer, (time, arrival)) = (&mut **buffer.borrow_mut(), restored.at);
            let held = Buffered { time, arrival: arrival as u64, ..restored.value };
            buffer.latest = buffer.latest.max(time);
            match &mut buffer.older {
                Some(older) if !restored.has_changed => {
                    older.saved.push(held);
                    buffer.older_count += 1;
                }
                _ => buffer.recent.push(held),
            }
            buffer.count_towards_weighing();
            Ok(())
        })
    }

    pub fn read_format_1<O: Saved>(
        &mut self,
        old: &mut Format1<'_>,
        new: impl Fn(O) -> V,
    ) -> Outcome {
        let origin_of = old.origins();
        old.keyed(|key, (time, goes_last, origin, value)| {
            self.push(time, goes_last, origin_of(origin), key, new(value));
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Buffered, Meter, Older};
    use crate::state::{AsIs, Backend, Origins, Plain};

    /// Each worker counts its own arrivals, so they collide after a restart on fewer workers.
    #[test]
    fn records_with_one_time_and_arrival_leave_in_order_from_memory_and_disk() {
        let meter = Meter::new(&Backend::new(false, None, Origins::default()), 0);
        let mut older = Older::<Plain<u8>, ()>::new::<AsIs>(meter);
        let record = |key, goes_last| Buffered {
            time: 7,
            goes_last,
            origin: 0,
            arrival: 1,
            key: Plain(key),
            value: (),
        };
        older.saved.push(record(2, true));
        older.first_spilled = Some(record(1, false));
        let keys = std::iter::from_fn(|| older.pop()).map(|held| held.key.0);
        assert_eq!(Vec::from_iter(keys), [1, 2]);
    }
}
