//! A table that has outgrown the processor's caches. One at a time, its updates would each wait for
//! memory; so they are put off, and a few dozen wait together.

use super::table::FETCHED_TOGETHER;
use super::{Key, Table};

pub(super) struct Backlogged<K, S> {
    table: Table<K, S>,
    /// The first `waiting` have a part to merge. The others' keys lend their buffers again.
    backlog: Vec<(K, Option<S>)>,
    waiting: usize,
    merge: fn(&mut S, S),
}

impl<K: Key, S> Backlogged<K, S> {
    pub fn new(entries: impl Iterator<Item = (K, S)>, merge: fn(&mut S, S)) -> Self {
        Self { table: entries.collect(), backlog: Vec::new(), waiting: 0, merge }
    }

    /// Merges `part` into the state of `key`, some time before anyone looks.
    #[inline(always)]
    pub fn merge_later(&mut self, key: &K, part: S) {
        match self.backlog.get_mut(self.waiting) {
            Some(old) => {
                old.0.clone_from(key);
                old.1 = Some(part);
            }
            None => self.backlog.push((key.clone(), Some(part))),
        }
        self.waiting += 1;
        if self.waiting == FETCHED_TOGETHER {
            self.settle();
        }
    }

    /// The table, with every update made.
    pub fn table(&mut self) -> &mut Table<K, S> {
        if self.waiting > 0 {
            self.settle();
        }
        &mut self.table
    }

    #[inline(never)]
    fn settle(&mut self) {
        let backlog = &mut self.backlog[..std::mem::take(&mut self.waiting)];
        let guesses = self.table.fetch(backlog.iter().map(|(key, _)| key), K::touch);
        for ((key, part), guess) in backlog.iter_mut().zip(guesses) {
            let Some(part) = part.take() else { continue };
            match self.table.get_guessed(guess, key) {
                Some(state) => (self.merge)(state, part),
                None => _ = self.table.insert(key, part),
            }
        }
    }
}
