//! A hash table whose order depends only on what was done to it, so that results come out in the
//! same order on every run, though its hasher is seeded at random.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

pub(crate) struct Table<K, V> {
    entries: Vec<(K, V)>,
    /// Positions in `entries`.
    index: HashTable<u32>,
    hasher: RandomState,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), index: HashTable::new(), hasher: RandomState::default() }
    }
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    fn position(&self, hash: u64, key: &K) -> Option<usize> {
        // The absent key of an unkeyed stream needs no look-up.
        if size_of::<K>() == 0 {
            return self.entries.first().map(|_| 0);
        }
        self.index.find(hash, |&at| self.entries[at as usize].0 == *key).map(|&at| at as usize)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let at = self.position(self.hasher.hash_one(key), key)?;
        Some(&mut self.entries[at].1)
    }

    /// The value for `key`, which is copied only if it is new.
    #[inline(always)]
    pub fn entry(&mut self, key: &K, new: impl FnOnce() -> V) -> &mut V {
        let hash = self.hasher.hash_one(key);
        let at = match self.position(hash, key) {
            Some(at) => at,
            None => self.push(hash, key, new()),
        };
        &mut self.entries[at].1
    }

    #[inline(never)]
    fn push(&mut self, hash: u64, key: &K, value: V) -> usize {
        let at = u32::try_from(self.entries.len()).expect("a step holds at most 2^32 keys");
        if self.index.len() == self.index.capacity() {
            self.reindex(2 * self.entries.len() + 1);
        }
        self.entries.push((key.clone(), value));
        self.index
            .insert_unique(hash, at, |&at| self.hasher.hash_one(&self.entries[at as usize].0));
        at as usize
    }

    /// Goes through the entries in order, where the index's own growth would jump between them.
    fn reindex(&mut self, capacity: usize) {
        self.index = HashTable::with_capacity(capacity);
        let hash = |at: &u32| self.hasher.hash_one(&self.entries[*at as usize].0);
        for at in (0..).take(self.entries.len()) {
            self.index.insert_unique(hash(&at), at, hash);
        }
    }

    /// Removes `key`; the last entry takes its place.
    pub fn remove(&mut self, key: &K) -> Option<(K, V)> {
        let found = self
            .index
            .find_entry(self.hasher.hash_one(key), |&at| self.entries[at as usize].0 == *key);
        let (at, _) = found.ok()?.remove();
        let removed = self.entries.swap_remove(at as usize);
        if let Some((moved, _)) = self.entries.get(at as usize) {
            let was_at = |&position: &u32| position as usize == self.entries.len();
            *self
                .index
                .find_mut(self.hasher.hash_one(moved), was_at)
                .expect("every entry is indexed") = at;
        }
        self.release_spare_room(self.entries.len());
        Some(removed)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let before = self.entries.len();
        self.entries.retain_mut(|(key, value)| keep(key, value));
        if self.entries.len() < before {
            self.reindex(self.entries.len());
            self.release_spare_room(self.entries.len());
        }
    }

    /// Removes every entry, and keeps about as much room as they took.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        self.release_spare_room(self.entries.len());
        self.index.clear();
        self.entries.drain(..)
    }

    /// Gives memory back after a burst of keys.
    fn release_spare_room(&mut self, needed: usize) {
        const SMALL: usize = 64;
        if self.entries.capacity() > 4 * needed + SMALL {
            self.entries.shrink_to(2 * needed);
            self.reindex(2 * needed);
        }
    }
}
