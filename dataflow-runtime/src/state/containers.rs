//! How the containers that operators share are saved: entry by entry, in their order, each with
//! its key, so that a job can resume on any number of workers.

use super::{
    Outcome, Persist, ReorderBuffer, Saved, SavedKey, StateVisitor, Table, Timers, Totals,
};

impl<K: SavedKey, V: Saved> Persist for Table<K, V> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.save_each(self.iter())?;
        visitor.restore_keyed(|_, key: K, value| _ = self.entry(&key, || value))
    }
}

impl<K: SavedKey, S: Saved> Persist for Totals<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.keyed.persist(visitor)?;
        visitor.value(&mut self.unkeyed)
    }
}

impl<K: SavedKey> Persist for Timers<K> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.save_each(self.iter().map(|(time, key, ())| (key, time)))?;
        visitor.restore_keyed(|_, key: K, time| self.set(time, &key, ()))
    }
}

/// Timers that carry an origin.
impl<K: SavedKey> Persist for Timers<K, usize> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let saved = visitor.origin_saver();
        visitor.save_each(self.iter().map(|(time, key, &origin)| (key, (time, saved(origin)))))?;
        visitor.restore_keyed(|visitor, key: K, (time, origin)| {
            self.set(time, &key, visitor.restored_origin(origin))
        })
    }
}

impl<K: SavedKey, V: Saved> Persist for ReorderBuffer<(K, V)> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let saved = visitor.origin_saver();
        let held = self.in_order().map(|held| {
            (&held.value.0, (held.time, held.goes_last, saved(held.origin), &held.value.1))
        });
        visitor.save_each(held)?;
        visitor.restore_keyed(|visitor, key: K, (time, goes_last, origin, value)| {
            self.push(time, goes_last, visitor.restored_origin(origin), (key, value))
        })
    }
}

/// What `collect` has gathered.
impl<O: Saved> Persist for Vec<O> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.holds::<O>("records");
        visitor.value(self)
    }
}

/// How many records `take` has still to take.
impl Persist for usize {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(format_args!("a limit of {self}"));
        visitor.value(self)
    }
}

/// The latest time that `arrival_time` has given.
impl Persist for i64 {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.highest(self)
    }
}
