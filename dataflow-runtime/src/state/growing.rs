//! A hash table for aggregates, whose keys come one by one and leave all together.
//!
//! It probes linearly and keeps each entry in its slot, so most look-ups touch one cache line: on
//! a word count that is 1.4 times as fast as a [`Table`](super::Table) or `hashbrown`. It too is
//! seeded at random, and yields its entries in the order of their arrival.

use std::hash::BuildHasher;

use super::backlog::Backlogged;
use super::opening::Restored;
use super::spilled::evict;
use super::table::{RandomState, assert_addressable};
use super::tracker::{Slots, Tracker, Tracking, Typed};
use super::{Cause, Key, Keyed, Outcome, Table};
use crate::protocol::Aggregate;
use crate::sys::hints::use_huge_pages;
use crate::sys::lock;

/// With more bytes of slots than this, or more long keys, many look-ups wait for memory.
const CACHED_BYTES: usize = 8 << 20;
const CACHED_LONG_KEYS: usize = 4096;
/// If so many keys have come, and under one in 32 of them again, over 100,000 are likely to follow.
const SAMPLED_KEYS: usize = 8192;

pub(crate) struct GrowingTable<K, S> {
    /// A power of two of them, or none. At least a quarter are empty.
    pub(super) slots: Vec<Option<(K, S)>>,
    /// The full slots, in the order in which they were filled.
    pub(super) order: Vec<u32>,
    long_keys: usize,
    /// How often [`Self::add`] has found its key.
    repeats: usize,
    hasher: RandomState,
    /// Holds every entry and the tracking instead: once they outgrow the caches, if their updates
    /// can be put off, or once they have been spilled.
    pub(super) large: Option<Box<Backlogged<K, S>>>,
    tracking: Option<Box<Tracking<K, S>>>,
}

impl<K, S> Default for GrowingTable<K, S> {
    fn default() -> Self {
        let (slots, order, hasher) = Default::default();
        Self { slots, order, long_keys: 0, repeats: 0, hasher, large: None, tracking: None }
    }
}

impl<K: Key, S> GrowingTable<K, S> {
    /// How many entries it has in memory.
    pub fn len(&mut self) -> usize {
        self.large.as_mut().map_or(self.order.len(), |large| large.table().table.len())
    }

    /// The slot that holds `key`, or else the empty one where it would go.
    #[inline(always)]
    fn search(&self, key: &K) -> Result<usize, usize> {
        let mask = self.slots.len().wrapping_sub(1);
        let mut slot =
            if K::ABSENT.is_some() { 0 } else { self.hasher.hash_one(key) as usize & mask };
        while let Some(Some((held, _))) = self.slots.get(slot) {
            if held == key {
                return Ok(slot);
            }
            slot = (slot + 1) & mask;
        }
        Err(slot)
    }

    #[inline(always)]
    fn state_at(&mut self, slot: usize) -> &mut S {
        if let Some(tracking) = &mut self.tracking
            && tracking.tracker.unchanged.contains(slot)
        {
            std::hint::cold_path();
            let (tracker, entries) = tracking.over(&self.slots);
            tracker.change(&entries, slot);
        }
        &mut self.slots[slot].as_mut().expect("the slot is full").1
    }

    /// The state of `key`, which is copied only if it is new.
    #[inline(always)]
    pub fn entry(&mut self, key: &K, new: impl FnOnce() -> S) -> &mut S {
        match self.search(key) {
            Ok(slot) => self.state_at(slot),
            Err(slot) if self.large.is_none() => self.insert(slot, key, new()),
            Err(_) => self.large_entry(key, new),
        }
    }

    #[cold]
    fn large_entry(&mut self, key: &K, new: impl FnOnce() -> S) -> &mut S {
        self.large.as_mut().expect("the table is large").table().entry(key, new)
    }

    /// Adds a record to the state of `key`.
    #[inline(always)]
    pub fn add<T, A: Aggregate<T, State = S>>(&mut self, key: &K, aggregate: &mut A, record: T) {
        let Some(merge) = A::PURE_MERGE else {
            let state = self.entry(key, || aggregate.empty());
            return aggregate.add(state, record);
        };
        match self.search(key) {
            Ok(slot) => {
                self.repeats = self.repeats.wrapping_add(1);
                aggregate.add(self.state_at(slot), record);
            }
            Err(slot) => {
                let mut part = aggregate.empty();
                aggregate.add(&mut part, record);
                self.add_elsewhere(slot, key, part, merge);
            }
        }
    }

    /// Adds a part for a key that is in none of the slots.
    #[inline(never)]
    fn add_elsewhere(&mut self, slot: usize, key: &K, part: S, merge: fn(&mut S, S)) {
        match &mut self.large {
            Some(large) => large.merge_later(key, part, merge),
            None => {
                self.insert(slot, key, part);
                if self.outgrows_caches() {
                    self.become_large();
                }
            }
        }
    }

    /// Whether it has, or will. Foreseeing it spares the slots their slowest doublings.
    fn outgrows_caches(&self) -> bool {
        size_of_val(&*self.slots) > CACHED_BYTES
            || self.long_keys > CACHED_LONG_KEYS
            || self.order.len() == SAMPLED_KEYS && self.repeats < SAMPLED_KEYS / 32
    }

    #[cold]
    fn become_large(&mut self) {
        self.encode_pending();
        let Self { mut slots, order, mut tracking, .. } = std::mem::take(self);
        if let Some(tracking) = &mut tracking {
            tracking.tracker.relocate(0, &mut order.iter().map(|&slot| slot as usize).zip(0..));
        }
        let table = order.iter().filter_map(|&slot| slots[slot as usize].take()).collect();
        self.large = Some(Backlogged::new(Keyed { table, tracking }));
    }

    #[inline(never)]
    fn insert(&mut self, slot: usize, key: &K, state: S) -> &mut S {
        if self.tracking.is_some() && self.spill_if_due() {
            return self.large_entry(key, || state);
        }
        let slot = self.insert_in_memory(slot, key, state);
        &mut self.slots[slot].as_mut().expect("it has just been filled").1
    }

    /// Returns the slot, which is another if the table has grown.
    #[inline(always)]
    fn insert_in_memory(&mut self, mut slot: usize, key: &K, state: S) -> usize {
        if slots_for(self.order.len() + 1) > self.slots.len() {
            self.resize(self.order.len() + 1);
            slot = self.search(key).expect_err("the key is new");
        }
        self.long_keys += usize::from(key.is_long());
        self.order.push(slot as u32);
        if let Some(tracking) = &mut self.tracking {
            tracking.tracker.insert(slot);
        }
        self.slots[slot] = Some((key.clone(), state));
        slot
    }

    /// Makes the room that so many entries need.
    fn resize(&mut self, entries: usize) {
        let size = slots_for(entries);
        assert_addressable(size);
        self.encode_pending();
        let slots = std::mem::replace(&mut self.slots, Vec::with_capacity(size));
        use_huge_pages(&self.slots);
        self.slots.resize_with(size, || None);
        self.order.shrink_to(size);
        // Going through the old slots in turn, and not in `order`, fills the new nearly in turn.
        let mut moved_to = vec![0; slots.len()];
        for (entry, moved_to) in slots.into_iter().zip(&mut moved_to) {
            let Some(entry) = entry else { continue };
            let slot = self.search(&entry.0).expect_err("the keys differ");
            (self.slots[slot], *moved_to) = (Some(entry), slot as u32);
        }
        if let Some(tracking) = &mut self.tracking {
            let old = self.order.iter().map(|&slot| slot as usize);
            tracking.tracker.relocate(size, &mut old.map(|slot| (slot, moved_to[slot] as usize)));
        }
        self.order.iter_mut().for_each(|slot| *slot = moved_to[*slot as usize]);
    }

    /// Before every entry is removed: keeps about as much room as they take. It is not tracked.
    pub(super) fn fit(&mut self) {
        const SMALL: usize = 64;
        let is_small =
            |large: &mut Box<Backlogged<K, S>>| large.table().table.len() <= CACHED_LONG_KEYS;
        if let Some(mut large) = self.large.take_if(is_small) {
            large.table().table.drain().for_each(|(key, state)| _ = self.entry(&key, || state));
        }
        if self.slots.len() > 4 * slots_for(self.order.len()) + SMALL {
            self.resize(2 * self.order.len());
        }
        (self.long_keys, self.repeats) = (0, 0);
    }
}

/// What a job with `#![checkpoint]` adds.
impl<K: Key, S> GrowingTable<K, S> {
    pub(super) fn tracking(&mut self) -> &mut Option<Box<Tracking<K, S>>> {
        self.large.as_mut().map_or(&mut self.tracking, |large| &mut large.table().tracking)
    }

    /// Starts to track a table that is empty.
    pub(super) fn track(&mut self, mut tracking: Box<Tracking<K, S>>) {
        if tracking.tracker.has_spilled {
            *self = Self { large: Some(Backlogged::new(Keyed::default())), ..Self::default() };
        }
        tracking.tracker.relocate(self.slots.len(), &mut std::iter::empty());
        *self.tracking() = Some(tracking);
    }

    pub(super) fn tracked(&mut self) -> Option<(&mut Tracker, Typed<'_, K, S>)> {
        match self.large.as_mut().map(|large| large.table()) {
            Some(Keyed { table, tracking }) => Some(tracking.as_mut()?.over(table)),
            None => Some(self.tracking.as_mut()?.over(&self.slots)),
        }
    }

    pub(super) fn encode_pending(&mut self) {
        if let Some((tracker, entries)) = self.tracked() {
            tracker.encode_pending(&mut lock(&tracker.backing.clone()).log, &entries);
        }
    }

    #[inline]
    fn spill_if_due(&mut self) -> bool {
        let Some(tracking) = &mut self.tracking else { return false };
        let (tracker, entries) = tracking.over(&self.slots);
        let is_due = tracker.must_spill_first(&entries);
        if is_due {
            self.evict();
        }
        is_due
    }

    /// Moves its entries to the store.
    #[cold]
    pub(super) fn evict(&mut self) {
        let Some((tracker, entries)) = self.tracked() else { return };
        evict(&tracker.backing.clone(), &mut [(tracker, &entries)]);
        let Some(mut tracking) = self.tracking().take() else { return };
        tracking.tracker = tracking.tracker.anew();
        let table = Keyed { table: Table::default(), tracking: Some(tracking) };
        *self = Self { large: Some(Backlogged::new(table)), ..Self::default() };
    }

    pub fn restore(&mut self, restored: Restored<K, S>) -> Outcome {
        self.spill_if_due();
        if let Some(large) = &mut self.large {
            return large.table().restore(restored);
        }
        let slot = self.search(&restored.key).err().ok_or_else(Cause::same_key)?;
        // Not `insert`, which might spill it before it is marked.
        let slot = self.insert_in_memory(slot, &restored.key, restored.value);
        if let Some(tracking) = &mut self.tracking {
            tracking.tracker.mark_saved(slot, restored.arrival, restored.has_changed);
        }
        Ok(())
    }
}

impl<K, S> Slots<K, S> for Vec<Option<(K, S)>> {
    fn positions(&self) -> usize {
        self.len()
    }

    fn at(&self, position: usize) -> Option<(&K, &S)> {
        self[position].as_ref().map(|(key, state)| (key, state))
    }

    /// While it doubles, it has the old slots too.
    fn bytes_for(&self, entries: usize) -> usize {
        let (slots, old) = (slots_for(entries), self.len());
        (if slots > old { slots + old } else { old }) * size_of::<Option<(K, S)>>() + 4 * entries
    }
}

/// A table that fits the processor's caches is kept sparser, to spare its look-ups a second probe.
#[inline]
fn slots_for(entries: usize) -> usize {
    let spare = (3 * entries).min(1 << 14).max(entries.min(1 << 18)).max(entries / 3);
    (entries + spare + 1).next_power_of_two()
}
