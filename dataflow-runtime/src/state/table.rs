//! A hash table for keyed state that comes and goes, or is large.
//!
//! Its entries lie side by side in the order of their arrival, and a sparse index of four bytes a
//! slot finds them. Its hasher is seeded at random, yet its order depends only on what was done to
//! it, so results come out in the same order on every run.

use std::hash::{BuildHasher, Hash};

use wide::u32x8;

use super::tracker::Slots;
use crate::sys::hints::{prefetch_range, use_huge_pages};

/// Most searches end within so many slots.
const NEAR: usize = 8;
const EMPTY: u32 = 0;

/// Not foldhash's `fast` one: with about one seed in some hundred, that puts keys such as 1, 2, 3
/// into neighbouring slots, and a linear probe then takes dozens to thousands of steps.
pub(super) type RandomState = foldhash::quality::RandomState;

pub(crate) struct Table<K, V> {
    entries: Vec<(K, V)>,
    /// A power of two of them, or none, probed linearly. A full one holds its entry's position,
    /// plus one, and its key's tag in the bits that no position needs.
    slots: Vec<u32>,
    hasher: RandomState,
}

/// A search for one key.
#[derive(Clone, Copy)]
struct Probe {
    slot: usize,
    /// Other bits of the hash than those that chose the first slot.
    tag: u32,
}

impl Probe {
    /// The position that a slot holds if it has this tag, or else one past every entry.
    #[inline(always)]
    fn position(self, held: u32) -> u32 {
        (held ^ self.tag).wrapping_sub(1)
    }

    /// What a slot holds for the entry at `position`.
    #[inline(always)]
    fn pointing_at(self, position: usize) -> u32 {
        self.tag | (position as u32 + 1)
    }
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), slots: Vec::new(), hasher: RandomState::default() }
    }
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries.iter().map(|(key, value)| (key, value))
    }

    pub fn into_entries(self) -> Vec<(K, V)> {
        self.entries
    }

    #[inline(always)]
    fn mask(&self) -> usize {
        self.slots.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub(super) fn hash(&self, key: &K) -> u64 {
        self.hasher.hash_one(key)
    }

    #[inline(always)]
    fn probe(&self, key: &K) -> Probe {
        self.probe_for(self.hash(key))
    }

    #[inline(always)]
    fn probe_for(&self, hash: u64) -> Probe {
        Probe { slot: hash as usize & self.mask(), tag: (hash >> 32) as u32 & !self.mask() as u32 }
    }

    /// Moves `probe` on to the first entry with its tag that `is_wanted`, or else to an empty slot.
    #[inline(always)]
    fn search(&self, probe: &mut Probe, is_wanted: impl Fn(usize, &K) -> bool) -> Option<usize> {
        loop {
            let held = *self.slots.get(probe.slot)?;
            let position = probe.position(held) as usize;
            match self.entries.get(position) {
                Some((key, _)) if is_wanted(position, key) => return Some(position),
                _ if held == EMPTY => return None,
                _ => probe.slot = (probe.slot + 1) & self.mask(),
            }
        }
    }

    #[inline(always)]
    pub(super) fn position(&self, key: &K) -> Option<usize> {
        // The key of a stream that has none needs no hash.
        if size_of::<K>() == 0 {
            return (!self.is_empty()).then_some(0);
        }
        self.search(&mut self.probe(key), |_, held| held == key)
    }

    #[inline(always)]
    pub(super) fn entry_at(&mut self, position: usize) -> (&K, &mut V) {
        let (key, value) = &mut self.entries[position];
        (key, value)
    }

    /// The value for `key`, which is copied only if it is new.
    #[inline(always)]
    pub fn entry(&mut self, key: &K, new: impl FnOnce() -> V) -> &mut V {
        match self.position(key) {
            Some(position) => &mut self.entries[position].1,
            None => self.insert(key, new()),
        }
    }

    #[inline(always)]
    pub(super) fn prefetch_slots(&self, hash: u64) {
        prefetch_range(self.slots.as_ptr().wrapping_add(self.probe_for(hash).slot), NEAR);
    }

    #[inline(always)]
    fn near(&self, probe: Probe) -> Option<u32x8> {
        self.slots.get(probe.slot..)?.first_chunk::<NEAR>().map(|near| u32x8::from_array(*near))
    }

    /// The likely position of the key with this hash, or one past every entry. It takes no branch on
    /// what the slots hold.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> u32 {
        let probe = self.probe_for(hash);
        let held = self.near(probe).unwrap_or_default().to_array();
        held.into_iter().fold(u32::MAX, |at, held| at.min(probe.position(held)))
    }

    /// For a [guess](Self::guess). One that is past every entry gets the room for the next.
    #[inline(always)]
    pub(super) fn prefetch_entry(&self, guess: u32) {
        prefetch_range(self.entries.as_ptr().wrapping_add(self.len().min(guess as usize)), 1);
    }

    #[inline(always)]
    pub(super) fn key_at(&self, guess: u32) -> Option<&K> {
        self.entries.get(guess as usize).map(|(key, _)| key)
    }

    /// Adds `key` if its first slots show that it is new, and there is room. Unlike a search, that
    /// takes no branch on each slot. Otherwise it gives the value back.
    #[inline(always)]
    pub(super) fn try_insert(&mut self, (key, hash): (&K, u64), value: V) -> Result<(), V> {
        let (probe, position, tag_bits) = (self.probe_for(hash), self.len(), !self.mask() as u32);
        let Some(near) = self.near(probe) else { return Err(value) };
        let empty = near.simd_eq(u32x8::splat(EMPTY)).to_bitmask();
        let tagged = (near & u32x8::splat(tag_bits)).simd_eq(u32x8::splat(probe.tag)).to_bitmask();
        if tagged != 0 || empty == 0 || slots_for(position + 1) > self.slots.len() {
            return Err(value);
        }
        self.slots[probe.slot + empty.trailing_zeros() as usize] = probe.pointing_at(position);
        self.entries.push((key.clone(), value));
        Ok(())
    }

    /// Adds a key that it does not hold.
    #[inline(never)]
    pub(super) fn insert(&mut self, key: &K, value: V) -> &mut V {
        let position = self.len();
        if slots_for(position + 1) > self.slots.len() {
            self.index(slots_for(position + 1));
        }
        self.point_at(self.probe(key), position);
        self.entries.push((key.clone(), value));
        &mut self.entries[position].1
    }

    #[inline(always)]
    fn point_at(&mut self, mut probe: Probe, position: usize) {
        while self.slots[probe.slot] != EMPTY {
            probe.slot = (probe.slot + 1) & self.mask();
        }
        self.slots[probe.slot] = probe.pointing_at(position);
    }

    /// Makes the index anew, with so many slots.
    #[inline(never)]
    fn index(&mut self, size: usize) {
        assert_addressable(size);
        self.slots = Vec::new();
        self.slots.reserve_exact(size);
        use_huge_pages(&self.slots);
        use_huge_pages(&self.entries);
        self.slots.resize(size, EMPTY);
        // Each key's slots are prefetched while so many keys before it are placed.
        const AHEAD: usize = 32;
        let mut hashes = [0; AHEAD];
        for position in 0..self.len() + AHEAD {
            let hash = &mut hashes[position % AHEAD];
            if let Some(earlier) = position.checked_sub(AHEAD) {
                self.point_at(self.probe_for(*hash), earlier);
            }
            if let Some((key, _)) = self.entries.get(position) {
                *hash = self.hash(key);
                self.prefetch_slots(*hash);
            }
        }
    }

    /// Removes `key`. The last entry takes its place in the order.
    pub fn remove(&mut self, key: &K) -> Option<(K, V)> {
        let mut probe = self.probe(key);
        let position = self.search(&mut probe, |_, held| held == key)?;
        Some(self.remove_from(probe.slot, position))
    }

    pub(super) fn remove_at(&mut self, position: usize) -> (K, V) {
        self.remove_from(self.find(position).slot, position)
    }

    /// The search that has found the entry at `position`.
    fn find(&self, position: usize) -> Probe {
        let mut probe = self.probe(&self.entries[position].0);
        self.search(&mut probe, |at, _| at == position).expect("a key's hash does not change");
        probe
    }

    #[inline]
    fn remove_from(&mut self, slot: usize, position: usize) -> (K, V) {
        self.vacate(slot);
        let last = self.len() - 1;
        if position != last {
            let probe = self.find(last);
            self.slots[probe.slot] = probe.pointing_at(position);
        }
        let removed = self.entries.swap_remove(position);
        self.release_spare_room();
        removed
    }

    /// Empties a slot. Later ones move up into it, if their search would otherwise stop there.
    fn vacate(&mut self, mut hole: usize) {
        let mask = self.mask();
        let mut slot = (hole + 1) & mask;
        while let held @ 1.. = self.slots[slot] {
            let home = self.probe(&self.entries[(held as usize & mask) - 1].0).slot;
            if slot.wrapping_sub(home) & mask >= slot.wrapping_sub(hole) & mask {
                (self.slots[hole], hole) = (held, slot);
            }
            slot = (slot + 1) & mask;
        }
        self.slots[hole] = EMPTY;
    }

    /// Visits every entry in order, and then removes those that are not to be kept.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let mut unwanted = Vec::new();
        for (position, (key, value)) in self.entries.iter_mut().enumerate() {
            if !keep(key, value) {
                unwanted.push(position);
            }
        }
        unwanted.iter().rev().for_each(|&position| drop(self.entries.swap_remove(position)));
        if !unwanted.is_empty() && !self.release_spare_room() {
            self.index(self.slots.len());
        }
    }

    /// Removes every entry, and keeps about as much room as they took.
    pub fn drain(&mut self) -> std::vec::Drain<'_, (K, V)> {
        self.release_spare_room();
        self.slots.fill(EMPTY);
        self.entries.drain(..)
    }

    /// Gives memory back after a burst of keys. Returns whether it has.
    fn release_spare_room(&mut self) -> bool {
        const SMALL: usize = 64;
        let has_spare = self.slots.len() > 4 * slots_for(self.len()) + SMALL;
        if has_spare {
            self.entries.shrink_to(2 * self.len());
            self.index(slots_for(2 * self.len()));
        }
        has_spare
    }
}

impl<K: Hash + Eq + Clone, V> FromIterator<(K, V)> for Table<K, V> {
    /// The keys must differ.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut table = Self { entries: Vec::from_iter(entries), ..Self::default() };
        table.index(slots_for(table.len()));
        table
    }
}

impl<K, V> Slots<K, V> for Table<K, V> {
    fn positions(&self) -> usize {
        self.entries.len()
    }

    fn at(&self, position: usize) -> Option<(&K, &V)> {
        self.entries.get(position).map(|(key, value)| (key, value))
    }

    /// The spare capacity of a large `Vec` is never touched, and so takes no memory.
    fn bytes_for(&self, entries: usize) -> usize {
        entries * size_of::<(K, V)>() + slots_for(entries) * size_of::<u32>()
    }
}

pub(super) fn assert_addressable(slots: usize) {
    assert!(u32::try_from(slots).is_ok(), "one step holds at most 1.6 billion keys");
}

/// An index that fits the processor's caches is kept sparser, to spare its look-ups a second probe.
#[inline]
fn slots_for(entries: usize) -> usize {
    let spare = (3 * entries).min(1 << 17).max(entries / 3);
    (entries + spare + 1).next_power_of_two()
}

#[cfg(test)]
mod tests {
    use super::Table;

    #[test]
    fn acts_as_a_list_of_entries() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut table, mut list) = (Table::<u32, u32>::default(), Vec::<(u32, u32)>::new());
            let keys = rng.u32(1..400);
            for _ in 0..1000 {
                let key = rng.u32(0..keys);
                let position = list.iter().position(|entry| entry.0 == key);
                match (rng.u32(0..200), position) {
                    (0, _) => {
                        let taken = rng.usize(0..=list.len());
                        assert!(table.drain().take(taken).eq(list.drain(..).take(taken)));
                    }
                    (1, _) => {
                        table.retain(|key, _| key % 8 == 0);
                        for index in (0..list.len()).rev() {
                            if list[index].0 % 8 != 0 {
                                list.swap_remove(index);
                            }
                        }
                    }
                    (2..60, _) => {
                        assert_eq!(table.remove(&key), position.map(|at| list.swap_remove(at)))
                    }
                    (60..80, _) => {
                        assert_eq!(table.position(&key), position)
                    }
                    (80..120, _) => {
                        if table.try_insert((&key, table.hash(&key)), 9).is_ok() {
                            assert_eq!(position, None);
                            list.push((key, 9));
                        }
                    }
                    (_, Some(at)) => {
                        *table.entry(&key, || 0) += 1;
                        list[at].1 += 1;
                    }
                    (_, None) => list.push((key, *table.entry(&key, || 7))),
                }
            }
            assert_eq!(table.drain().collect::<Vec<_>>(), list, "seed {seed}");
        }
    }
}
