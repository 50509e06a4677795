//! A table that has outgrown the processor's caches. One at a time, its updates would each wait for
//! memory; so they are put off, and a few dozen wait together.

use super::table::FETCHED_TOGETHER;
use super::{Key, Keyed};

pub(super) struct Backlogged<K, S> {
    table: Keyed<K, S>,
    /// The first `waiting` have a part to merge. The others' keys lend their buffers again.
    backlog: Vec<(K, Option<S>)>,
    waiting: usize,
    merge: Option<fn(&mut S, S)>,
}

impl<K: Key, S> Backlogged<K, S> {
    pub fn new(table: Keyed<K, S>) -> Box<Self> {
        Box::new(Self { table, backlog: Vec::new(), waiting: 0, merge: None })
    }

    /// Merges `part` into the state of `key`, some time before anyone looks.
    #[inline(always)]
    pub fn merge_later(&mut self, key: &K, part: S, merge: fn(&mut S, S)) {
        match self.backlog.get_mut(self.waiting) {
            Some(old) => {
                old.0.clone_from(key);
                old.1 = Some(part);
            }
            None => {
                self.backlog.push((key.clone(), Some(part)));
                self.merge = Some(merge);
            }
        }
        self.waiting += 1;
        if self.waiting == FETCHED_TOGETHER {
            self.settle();
        }
    }

    /// The table, with every update made.
    pub fn table(&mut self) -> &mut Keyed<K, S> {
        if self.waiting > 0 {
            self.settle();
        }
        &mut self.table
    }

    #[inline(never)]
    fn settle(&mut self) {
        let backlog = &mut self.backlog[..std::mem::take(&mut self.waiting)];
        let Some(merge) = self.merge else { return };
        let guesses = self.table.table.fetch(backlog.iter().map(|(key, _)| key), K::touch);
        for ((key, part), guess) in backlog.iter_mut().zip(guesses) {
            let Some(part) = part.take() else { continue };
            if self.table.table.is_at(guess, key) {
                merge(self.table.change_at(guess as usize), part);
            } else if let Err(part) = self.table.try_insert(key, part) {
                match self.table.get_mut(key) {
                    Some(state) => merge(state, part),
                    None => _ = self.table.insert(key, part),
                }
            }
        }
    }
}
