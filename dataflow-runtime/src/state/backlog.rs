//! A table that has outgrown the processor's caches. Made at once, each update would wait for memory
//! two or three times. So it is put off, while the next records come and what it needs is prefetched.

use super::{Key, Keyed};

/// So many updates wait. Each prefetches its slots when it comes, and the rest at these ages: its
/// entry, and what lies behind each of the pointers that lead to the contents of that entry's key.
const WAITING: usize = 32;
const AGE_FOR_ENTRY: usize = 10;
const AGES_FOR_CONTENTS: [usize; 2] = [18, 25];

pub(super) struct Backlogged<K, S> {
    table: Keyed<K, S>,
    /// A ring, from the first update on. The key of an update that has been made lends its buffer again.
    updates: Vec<Update<K, S>>,
    /// Where in the ring the next one goes.
    next: usize,
    /// Set while any update waits.
    merge: Option<fn(&mut S, S)>,
}

struct Update<K, S> {
    key: K,
    part: Option<S>,
    hash: u64,
    /// Where the table probably has the key.
    guess: u32,
}

impl<K: Key, S> Update<K, S> {
    #[inline(always)]
    fn make(&mut self, table: &mut Keyed<K, S>, merge: fn(&mut S, S)) {
        let Some(part) = self.part.take() else { return };
        if table.table.key_at(self.guess) == Some(&self.key) {
            merge(table.change_at(self.guess as usize), part);
        } else if let Err(part) = table.try_insert((&self.key, self.hash), part) {
            match table.get_mut(&self.key) {
                Some(state) => merge(state, part),
                None => _ = table.insert(&self.key, part),
            }
        }
    }
}

impl<K: Key, S> Backlogged<K, S> {
    pub fn new(table: Keyed<K, S>) -> Box<Self> {
        Box::new(Self { table, updates: Vec::new(), next: 0, merge: None })
    }

    /// Merges `part` into the state of `key`, some time before anyone looks.
    #[inline(always)]
    pub fn merge_later(&mut self, key: &K, part: S, merge: fn(&mut S, S)) {
        let (hash, at) = (self.table.table.hash(key), self.next % WAITING);
        self.table.table.prefetch_slots(hash);
        if self.updates.is_empty() {
            self.start(key);
        }
        let updates = &mut self.updates[..WAITING];
        let oldest = &mut updates[at];
        oldest.make(&mut self.table, merge);
        oldest.key.clone_from(key);
        (oldest.part, oldest.hash) = (Some(part), hash);
        (self.next, self.merge) = (at + 1, Some(merge));

        let (table, aged) = (&self.table.table, |age| (at + WAITING - age) % WAITING);
        let update = &mut updates[aged(AGE_FOR_ENTRY)];
        update.guess = table.guess(update.hash);
        table.prefetch_entry(update.guess);
        for (level, age) in AGES_FOR_CONTENTS.into_iter().enumerate() {
            let update = &updates[aged(age)];
            if level < update.key.indirections() {
                table.key_at(update.guess).inspect(|key| key.prefetch(level));
            }
        }
    }

    #[cold]
    fn start(&mut self, any_key: &K) {
        let made = || Update { key: any_key.clone(), part: None, hash: 0, guess: 0 };
        self.updates.resize_with(WAITING, made);
    }

    /// The table, with every update made.
    #[inline]
    pub fn table(&mut self) -> &mut Keyed<K, S> {
        if let Some(merge) = self.merge.take() {
            self.settle(merge);
        }
        &mut self.table
    }

    #[inline(never)]
    fn settle(&mut self, merge: fn(&mut S, S)) {
        let (newer, older) = self.updates.split_at_mut(self.next);
        older.iter_mut().chain(newer).for_each(|update| update.make(&mut self.table, merge));
    }
}
