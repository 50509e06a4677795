//! How the containers that operators share are saved: entry by entry, in their order, each with
//! its key, so that a job can resume on any number of workers.

use super::{Hold, Table, Timers, Totals};
use super::{Outcome, Persist, Saved, SavedKey, Shelf};

impl<K: SavedKey, V: Saved> Persist for Table<K, V> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        shelf.save_each(self.iter())?;
        shelf.restore_keyed(|_, key: K, value| _ = self.entry(&key, || value))
    }
}

impl<K: SavedKey, S: Saved> Persist for Totals<K, S> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        self.keyed.persist(shelf)?;
        shelf.value(&mut self.unkeyed)
    }
}

impl<K: SavedKey> Persist for Timers<K> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        shelf.save_each(self.iter().map(|(time, key, ())| (key, time)))?;
        shelf.restore_keyed(|_, key: K, time| self.set(time, &key, ()))
    }
}

/// Timers that carry an origin.
impl<K: SavedKey> Persist for Timers<K, usize> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        let saved = shelf.origin_saver();
        shelf.save_each(self.iter().map(|(time, key, &origin)| (key, (time, saved(origin)))))?;
        shelf.restore_keyed(|shelf, key: K, (time, origin)| {
            self.set(time, &key, shelf.restored_origin(origin))
        })
    }
}

impl<K: SavedKey, V: Saved> Persist for Hold<(K, V)> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        let saved = shelf.origin_saver();
        let held = self.in_order().map(|held| {
            (&held.value.0, (held.time, held.goes_last, saved(held.origin), &held.value.1))
        });
        shelf.save_each(held)?;
        shelf.restore_keyed(|shelf, key: K, (time, goes_last, origin, value)| {
            self.push(time, goes_last, shelf.restored_origin(origin), (key, value))
        })
    }
}

/// What `collect` has gathered.
impl<O: Saved> Persist for Vec<O> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        shelf.holds::<O>("records");
        shelf.value(self)
    }
}

/// How many records `take` has still to take.
impl Persist for usize {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        shelf.setting(format_args!("a limit of {self}"));
        shelf.value(self)
    }
}

/// The latest time that `arrival_time` has given.
impl Persist for i64 {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        shelf.highest(self)
    }
}
