//! A hash table for aggregates, whose keys come one by one and leave all together.
//!
//! It probes linearly and keeps each entry in its slot, so most look-ups touch one cache line: on
//! a word count that is 1.4 times as fast as a [`Table`](super::Table) or `hashbrown`. It too is
//! seeded at random, and yields its entries in the order of their arrival.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::Key;
use super::backlog::Backlogged;
use super::table::assert_addressable;
use crate::protocol::Aggregate;
use crate::state::{Outcome, Persist, Saved, SavedKey, StateVisitor};

/// With more bytes of slots than this, or more long keys, many look-ups wait for memory.
const CACHED_BYTES: usize = 8 << 20;
const CACHED_LONG_KEYS: usize = 4096;

pub(crate) struct GrowingTable<K, S> {
    /// A power of two of them, or none. At least a quarter are empty.
    slots: Vec<Option<(K, S)>>,
    /// The full slots, in the order of their entries' arrival.
    order: Vec<u32>,
    long_keys: usize,
    hasher: RandomState,
    /// Holds every entry instead, once they outgrow the caches, if their updates can be put off.
    large: Option<Box<Backlogged<K, S>>>,
}

impl<K, S> Default for GrowingTable<K, S> {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self { slots: Vec::new(), order: Vec::new(), long_keys: 0, hasher, large: None }
    }
}

impl<K: Key, S> GrowingTable<K, S> {
    pub fn len(&mut self) -> usize {
        self.large.as_mut().map_or(self.order.len(), |large| large.table().len())
    }

    pub fn iter(&mut self) -> impl Iterator<Item = (&K, &S)> {
        let entries = self.order.iter().filter_map(|&slot| self.slots[slot as usize].as_ref());
        let large = self.large.iter_mut().flat_map(|large| large.table().iter());
        entries.map(|(key, state)| (key, state)).chain(large)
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
            Ok(slot) => aggregate.add(self.state_at(slot), record),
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
            Some(large) => large.merge_later(key, part),
            None => {
                self.insert(slot, key, part);
                if size_of_val(&*self.slots) > CACHED_BYTES || self.long_keys > CACHED_LONG_KEYS {
                    self.become_large(merge);
                }
            }
        }
    }

    #[cold]
    fn become_large(&mut self, merge: fn(&mut S, S)) {
        let large = Backlogged::new(self.drain(), merge);
        *self = Self { large: Some(Box::new(large)), ..Self::default() };
    }

    #[inline(never)]
    fn insert(&mut self, mut slot: usize, key: &K, state: S) -> &mut S {
        if slots_for(self.order.len() + 1) > self.slots.len() {
            self.resize(self.order.len() + 1);
            slot = self.search(key).expect_err("the key is new");
        }
        self.long_keys += usize::from(key.is_long());
        self.order.push(slot as u32);
        &mut self.slots[slot].insert((key.clone(), state)).1
    }

    /// Makes the room that so many entries need.
    fn resize(&mut self, entries: usize) {
        let size = slots_for(entries);
        assert_addressable(size);
        let slots = std::mem::replace(&mut self.slots, (0..size).map(|_| None).collect());
        self.order.shrink_to(size);
        // Going through the old slots in turn, and not in `order`, fills the new nearly in turn.
        let mut moved_to = vec![0; slots.len()];
        for (entry, moved_to) in slots.into_iter().zip(&mut moved_to) {
            let Some(entry) = entry else { continue };
            let slot = self.search(&entry.0).expect_err("the keys differ");
            (self.slots[slot], *moved_to) = (Some(entry), slot as u32);
        }
        self.order.iter_mut().for_each(|slot| *slot = moved_to[*slot as usize]);
    }

    /// Removes every entry, and keeps about as much room as they took.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, S)> {
        const SMALL: usize = 64;
        if let Some(mut large) = self.large.take_if(|large| large.table().len() <= CACHED_LONG_KEYS)
        {
            large.table().drain().for_each(|(key, state)| _ = self.entry(&key, || state));
        }
        if self.slots.len() > 4 * slots_for(self.order.len()) + SMALL {
            self.resize(2 * self.order.len());
        }
        self.long_keys = 0;
        let large = self.large.as_mut().map(|large| large.table().drain());
        Drain { slots: &mut self.slots, order: self.order.drain(..), large }
    }
}

/// A table that fits the processor's caches is kept sparser, to spare its look-ups a second probe.
#[inline]
fn slots_for(entries: usize) -> usize {
    let spare = if entries < 1 << 18 { entries } else { (entries / 3).max(1 << 18) };
    (entries + spare + 1).next_power_of_two()
}

struct Drain<'t, K, S> {
    slots: &'t mut [Option<(K, S)>],
    order: std::vec::Drain<'t, u32>,
    large: Option<std::vec::Drain<'t, (K, S)>>,
}

impl<K, S> Iterator for Drain<'_, K, S> {
    type Item = (K, S);

    #[inline]
    fn next(&mut self) -> Option<(K, S)> {
        match self.order.next() {
            Some(slot) => self.slots[slot as usize].take(),
            None => self.large.as_mut()?.next(),
        }
    }
}

impl<K, S> Drop for Drain<'_, K, S> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
}

impl<K: SavedKey, S: Saved> Persist for GrowingTable<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.save_each(self.iter())?;
        visitor.restore_keyed(|_, key: K, state| _ = self.entry(&key, || state))
    }
}
