//! A hash table for keyed state.
//!
//! It probes linearly and keeps each entry in its slot, so most look-ups touch one cache line: on
//! a word count that is 1.4 times as fast as `hashbrown`, and twice as fast as an indexed table.
//! Its hasher is seeded at random, yet its order depends only on what was done to it, so results
//! come out in the same order on every run.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;

pub(crate) struct Table<K, V> {
    /// A power of two of them, or none. At least a quarter are empty.
    slots: Vec<Option<(K, V)>>,
    /// The full slots, in the order of their entries' arrival.
    order: Vec<u32>,
    /// For each full slot, its position in `order`.
    ranks: Vec<u32>,
    hasher: RandomState,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self { slots: Vec::new(), order: Vec::new(), ranks: Vec::new(), hasher }
    }
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    #[cfg(feature = "parallel")]
    pub fn len(&self) -> usize {
        self.order.len()
    }

    #[cfg(feature = "checkpoint")]
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.order
            .iter()
            .filter_map(|&slot| self.slots[slot as usize].as_ref())
            .map(|(key, value)| (key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// The slot at which the search for `key` starts.
    #[inline(always)]
    fn home(&self, key: &K) -> usize {
        self.hasher.hash_one(key) as usize & self.slots.len().wrapping_sub(1)
    }

    /// The slot that holds `key`, or else the empty one where it would go.
    #[inline(always)]
    fn search(&self, key: &K) -> Result<usize, usize> {
        let mut slot = self.home(key);
        while let Some(Some((held, _))) = self.slots.get(slot) {
            if held == key {
                return Ok(slot);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        Err(slot)
    }

    #[inline(always)]
    fn value_at(&mut self, slot: usize) -> &mut V {
        &mut self.slots[slot].as_mut().expect("the slot is full").1
    }

    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.search(key).ok().map(|slot| self.value_at(slot))
    }

    /// The value for `key`, which is copied only if it is new.
    #[inline(always)]
    pub fn entry(&mut self, key: &K, new: impl FnOnce() -> V) -> &mut V {
        match self.search(key) {
            Ok(slot) => self.value_at(slot),
            Err(slot) => self.insert(slot, key, new()),
        }
    }

    #[inline(never)]
    fn insert(&mut self, mut slot: usize, key: &K, value: V) -> &mut V {
        if slots_for(self.order.len() + 1) > self.slots.len() {
            self.resize(self.order.len() + 1);
            slot = self.search(key).expect_err("the key is new");
        }
        self.order.push(0);
        self.place(slot, self.order.len() as u32 - 1, (key.clone(), value));
        self.value_at(slot)
    }

    #[inline]
    fn place(&mut self, slot: usize, rank: u32, entry: (K, V)) {
        self.slots[slot] = Some(entry);
        self.ranks[slot] = rank;
        self.order[rank as usize] = slot as u32;
    }

    /// Makes the room that so many entries need.
    fn resize(&mut self, entries: usize) {
        let size = slots_for(entries);
        assert!(u32::try_from(size).is_ok(), "one step holds at most 1.6 billion keys");
        let slots = std::mem::replace(&mut self.slots, (0..size).map(|_| None).collect());
        let ranks = std::mem::replace(&mut self.ranks, vec![0; size]);
        self.order.shrink_to(size);
        for (entry, rank) in slots.into_iter().zip(ranks) {
            let Some(entry) = entry else { continue };
            let mut slot = self.home(&entry.0);
            while self.slots[slot].is_some() {
                slot = (slot + 1) & (size - 1);
            }
            self.place(slot, rank, entry);
        }
    }

    /// Removes `key`. The last entry takes its place in the order.
    pub fn remove(&mut self, key: &K) -> Option<(K, V)> {
        let removed = self.remove_at(self.search(key).ok()?);
        self.release_spare_room();
        removed
    }

    fn remove_at(&mut self, mut hole: usize) -> Option<(K, V)> {
        let (removed, rank) = (self.slots[hole].take(), self.ranks[hole]);
        self.order.swap_remove(rank as usize);
        if let Some(&moved) = self.order.get(rank as usize) {
            self.ranks[moved as usize] = rank;
        }
        // Later entries move up into the hole, if their search would otherwise stop at it.
        let mask = self.slots.len() - 1;
        let mut slot = (hole + 1) & mask;
        while let Some((key, _)) = &self.slots[slot] {
            if slot.wrapping_sub(self.home(key)) & mask >= slot.wrapping_sub(hole) & mask {
                let entry = self.slots[slot].take()?;
                self.place(hole, self.ranks[slot], entry);
                hole = slot;
            }
            slot = (slot + 1) & mask;
        }
        removed
    }

    /// Visits every entry in order, and then removes those that are not to be kept.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let mut unwanted = Vec::new();
        for (rank, &slot) in self.order.iter().enumerate() {
            if self.slots[slot as usize].as_mut().is_some_and(|(key, value)| !keep(key, value)) {
                unwanted.push(rank);
            }
        }
        for rank in unwanted.into_iter().rev() {
            self.remove_at(self.order[rank] as usize);
        }
        self.release_spare_room();
    }

    /// Removes every entry, and keeps about as much room as they took.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        self.release_spare_room();
        Drain { slots: &mut self.slots, order: self.order.drain(..) }
    }

    /// Gives memory back after a burst of keys.
    fn release_spare_room(&mut self) {
        const SMALL: usize = 64;
        if self.slots.len() > 4 * slots_for(self.order.len()) + SMALL {
            self.resize(2 * self.order.len());
        }
    }
}

/// A table that fits the processor's caches is kept sparser, to spare its look-ups a second probe.
#[inline]
fn slots_for(entries: usize) -> usize {
    let spare = if entries < 1 << 18 { entries } else { (entries / 3).max(1 << 18) };
    (entries + spare + 1).next_power_of_two()
}

struct Drain<'t, K, V> {
    slots: &'t mut [Option<(K, V)>],
    order: std::vec::Drain<'t, u32>,
}

impl<K, V> Iterator for Drain<'_, K, V> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        self.slots[self.order.next()? as usize].take()
    }
}

impl<K, V> Drop for Drain<'_, K, V> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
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
                        assert_eq!(table.get_mut(&key).copied(), position.map(|at| list[at].1))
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
