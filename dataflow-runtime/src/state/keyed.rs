//! The state of a step by key: a [`Table`] whose entries may be saved, and may lie on disk.

use super::codec::Codec;
use super::opening::Restored;
use super::rows::rows_of;
use super::spilled::evict;
use super::tracker::{Backing, Tracker, Tracking, keep_up};
use super::{Cause, Form, Outcome, Routed, StateVisitor, Table, TableKey, Upkeep, Visit};
use crate::protocol::Flow;
use crate::sys::lock;

pub(crate) struct Keyed<K, V> {
    pub(super) table: Table<K, V>,
    pub(super) tracking: Option<Box<Tracking<K, V>>>,
}

impl<K, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Self { table: Table::default(), tracking: None }
    }
}

impl<K: Routed, V> Keyed<K, V> {
    pub fn is_empty(&self) -> bool {
        self.table.is_empty() && !self.is_spilled()
    }

    /// Whether some of its entries are only on disk.
    #[inline]
    pub fn is_spilled(&self) -> bool {
        let tracker = self.tracking.as_ref().map(|tracking| &tracking.tracker);
        tracker.is_some_and(|it| it.has_spilled && lock(&it.backing).spilled.entries > 0)
    }

    #[inline(always)]
    fn position(&mut self, key: &K) -> Option<usize> {
        match self.table.position(key) {
            None if self.tracking.is_some() => self.load(key),
            position => position,
        }
    }

    #[inline(always)]
    pub(super) fn change_at(&mut self, position: usize) -> &mut V {
        if let Some(tracking) = &mut self.tracking
            && tracking.tracker.unchanged.contains(position)
        {
            std::hint::cold_path();
            let (tracker, entries) = tracking.over(&self.table);
            tracker.change(&entries, position);
        }
        self.table.entry_at(position).1
    }

    #[inline(always)]
    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.position(key).map(|position| &*self.table.entry_at(position).1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let position = self.position(key)?;
        Some(self.change_at(position))
    }

    /// The value for `key`, which is copied only if it is new.
    #[inline(always)]
    pub fn entry(&mut self, key: &K, new: impl FnOnce() -> V) -> &mut V {
        match self.position(key) {
            Some(position) => self.change_at(position),
            None => self.insert(key, new()),
        }
    }

    /// Adds a key that has just been looked for in vain.
    #[inline(always)]
    pub(super) fn insert(&mut self, key: &K, value: V) -> &mut V {
        if let Some(tracking) = &mut self.tracking {
            tracking.tracker.insert(self.table.len());
        }
        self.table.insert(key, value)
    }

    /// See [`Table::try_insert`]. A key that is not in memory may be on disk, if it is tracked.
    #[inline(always)]
    pub(super) fn try_insert(&mut self, key: (&K, u64), value: V) -> Result<(), V> {
        if self.tracking.is_none() { self.table.try_insert(key, value) } else { Err(value) }
    }

    pub fn remove(&mut self, key: &K) -> Option<(K, V)> {
        if self.tracking.is_none() {
            return self.table.remove(key);
        }
        self.position(key).map(|position| self.remove_at(position))
    }

    fn remove_at(&mut self, position: usize) -> (K, V) {
        if let Some(tracking) = &mut self.tracking {
            let (tracker, entries) = tracking.over(&self.table);
            tracker.remove(&entries, position);
        }
        self.table.remove_at(position)
    }

    /// Makes room for a key that is not in memory, and reads it if it is on disk.
    #[inline(never)]
    fn load(&mut self, key: &K) -> Option<usize> {
        let (tracker, entries) = self.tracking.as_mut()?.over(&self.table);
        if tracker.must_spill_first(&entries) {
            self.evict();
        }
        let Tracking { tracker, codec } = &mut **self.tracking.as_mut()?;
        let place = tracker.has_spilled.then(|| key.place())?;
        let (mut bucket, before) = (Vec::new(), self.table.len());
        if !tracker.removed.contains(&place) {
            lock(&tracker.backing).spilled.read(tracker.pane, place, &mut bucket);
        }
        for row in rows_of(&bucket) {
            let entry = codec.read(row, tracker.arrivals.is_some(), &tracker.meter.backend.origins);
            let (key, value, arrival) = tracker.meter.coded(entry);
            if self.table.position(&key).is_none() {
                tracker.insert(self.table.len());
                tracker.mark_saved(self.table.len(), arrival, false);
                self.table.insert(&key, value);
                lock(&tracker.backing).spilled.entries -= 1;
            }
        }
        (before..self.table.len()).find(|&position| self.table.entry_at(position).0 == key)
    }

    fn evict(&mut self) {
        let Some(tracking) = &mut self.tracking else { return };
        let (tracker, entries) = tracking.over(&self.table);
        evict(&tracker.backing.clone(), &mut [(tracker, &entries)]);
        (tracking.tracker, self.table) = (tracking.tracker.anew(), Table::default());
    }

    /// Every key, in the order of their places, from a table that is spilled.
    fn spilled_keys(&mut self) -> Option<impl Iterator<Item = K> + use<K, V>> {
        self.is_spilled().then(|| self.evict())?;
        let Tracking { tracker, codec } = &**self.tracking.as_ref()?;
        let (meter, read_key) = (tracker.meter.clone(), codec.read_key);
        let buckets = lock(&tracker.backing).spilled.buckets(tracker.pane);
        Some(buckets.flat_map(move |(_, bucket)| {
            Vec::from_iter(rows_of(&bucket).map(|(key, _)| meter.coded(read_key(key))))
        }))
    }

    /// Visits every entry, `by_place` or in the table's order, and removes those not to be kept.
    #[inline]
    pub fn retain(&mut self, by_place: bool, mut keep: impl FnMut(&K, &mut V) -> bool) {
        match by_place || self.tracking.is_some() {
            true => self.retain_by_place(&mut keep),
            false => self.table.retain(keep),
        }
    }

    #[inline(never)]
    fn retain_by_place(&mut self, keep: &mut dyn FnMut(&K, &mut V) -> bool) {
        if let Some(keys) = self.spilled_keys() {
            for key in keys {
                if self.get_mut(&key).is_some_and(|value| !keep(&key, value)) {
                    self.remove(&key);
                }
            }
            return;
        }
        let mut positions = Vec::from_iter(self.table.iter().map(|(key, _)| key.place()).zip(0..));
        positions.sort_unstable();
        positions.retain(|&(_, position)| {
            self.change_at(position);
            let (key, value) = self.table.entry_at(position);
            !keep(key, value)
        });
        positions.sort_unstable_by_key(|&(_, position)| position);
        positions.into_iter().rev().for_each(|(_, position)| drop(self.remove_at(position)));
    }

    /// Removes every entry, `by_place` or in the table's order, and gives it to `take`.
    pub fn drain(&mut self, by_place: bool, mut take: impl FnMut(K, V) -> Flow) -> Flow {
        if let Some(keys) = self.spilled_keys() {
            return keys
                .filter_map(|key| self.remove(&key))
                .try_for_each(|(key, it)| take(key, it));
        }
        let last = (0..self.table.len()).rev();
        let mut entries = match self.tracking {
            Some(_) => Vec::from_iter(last.map(|position| self.remove_at(position))),
            None => Vec::from_iter(self.table.drain()),
        };
        if by_place {
            entries.sort_by_cached_key(|(key, _)| key.place());
        }
        entries.into_iter().try_for_each(|(key, value)| take(key, value))
    }

    pub(super) fn restore(&mut self, restored: Restored<K, V>) -> Outcome {
        if self.position(&restored.key).is_some() {
            return Err(Cause::same_key());
        }
        let position = self.table.len();
        self.insert(&restored.key, restored.value);
        if let Some(tracking) = &mut self.tracking {
            tracking.tracker.mark_saved(position, restored.arrival, restored.has_changed);
        }
        Ok(())
    }

    fn keep_up(&mut self, upkeep: Upkeep<'_>) {
        let Some(tracking) = &mut self.tracking else { return };
        let (tracker, entries) = tracking.over(&self.table);
        if keep_up(&tracker.backing.clone(), upkeep, &mut [(tracker, &entries)]) {
            self.evict();
        }
    }
}

impl<K: TableKey, V> Keyed<K, V> {
    /// Shows the table to `visitor`, and each entry that is restored to `on_restored`.
    pub fn persist<F: Form<K, V>>(
        &mut self,
        visitor: &mut StateVisitor<'_>,
        name: &'static str,
        mut on_restored: impl FnMut(&K, &V),
    ) -> Outcome {
        match visitor.table(name, false) {
            Visit::Open(opening) => {
                let (codec, verify) = (Codec::of::<F>(), Codec::verifier::<F, 0>());
                let backing = Backing::new(opening.meter(), verify, 0);
                let tracker = Tracker::new(&backing, (0, 0), false);
                self.tracking = Some(Box::new(Tracking { tracker, codec }));
                let remove_row = |address: &[u8]| lock(&backing).log.remove_row(address);
                return opening.restore(codec, false, remove_row, |restored| {
                    on_restored(&restored.key, &restored.value);
                    self.restore(restored)
                });
            }
            Visit::Upkeep(upkeep) => self.keep_up(upkeep),
            Visit::Nothing => {}
        }
        Ok(())
    }
}
