//! Timers in event time, at most one for each key and time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::hash::Hash;

use super::has_passed;
use crate::keys::Table;

/// Each timer carries a `V`.
pub(crate) struct Timers<K, V = ()> {
    by_time: BTreeMap<i64, Keys<K, V>>,
    /// The first time in `by_time`, which some steps ask for at every record.
    earliest: Option<i64>,
}

/// The timers of one time. Most times have only one, which needs no table.
enum Keys<K, V> {
    One(K, V),
    Many(Box<Table<K, V>>),
}

impl<K: Hash + Eq + Clone, V> Keys<K, V> {
    fn add(&mut self, key: &K, value: V) {
        match self {
            Self::Many(table) => _ = table.entry(key, || value),
            Self::One(only, _) if only == key => {}
            Self::One(..) => {
                for (only, its_value) in std::mem::replace(self, Self::Many(Box::default())).all() {
                    self.add(&only, its_value);
                }
                self.add(key, value);
            }
        }
    }

    /// Returns whether `key` was the last.
    fn remove(&mut self, key: &K) -> bool {
        match self {
            Self::One(only, _) => only == key,
            Self::Many(table) => table.remove(key).is_some() && table.is_empty(),
        }
    }

    fn all(self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        let (one, many) = match self {
            Self::One(key, value) => (Some((key, value)), None),
            Self::Many(table) => (None, Some(table)),
        };
        one.into_iter().chain(many.into_iter().flat_map(|table| table.into_entries()))
    }
}

impl<K, V> Default for Timers<K, V> {
    fn default() -> Self {
        Self { by_time: BTreeMap::new(), earliest: None }
    }
}

impl<K: Hash + Eq + Clone, V> Timers<K, V> {
    pub fn set(&mut self, time: i64, key: &K, value: V) {
        match self.by_time.entry(time) {
            Entry::Occupied(keys) => keys.into_mut().add(key, value),
            Entry::Vacant(place) => _ = place.insert(Keys::One(key.clone(), value)),
        }
        self.earliest = Some(self.earliest.map_or(time, |earliest| earliest.min(time)));
    }

    pub fn cancel(&mut self, time: i64, key: &K) {
        if let Entry::Occupied(mut keys) = self.by_time.entry(time)
            && keys.get_mut().remove(key)
        {
            keys.remove();
            self.find_earliest();
        }
    }

    fn find_earliest(&mut self) {
        self.earliest = self.by_time.first_key_value().map(|(&time, _)| time);
    }

    #[cfg(feature = "checkpoint")]
    pub fn iter(&self) -> impl Iterator<Item = (i64, &K, &V)> {
        self.by_time.iter().flat_map(|(&time, keys)| {
            let (one, many) = match keys {
                Keys::One(key, value) => (Some((key, value)), None),
                Keys::Many(table) => (None, Some(table.iter())),
            };
            let all = one.into_iter().chain(many.into_iter().flatten());
            all.map(move |(key, value)| (time, key, value))
        })
    }

    pub fn earliest(&self) -> Option<i64> {
        self.earliest
    }

    /// Whether `watermark` has passed any timer.
    #[inline(always)]
    pub fn is_due(&self, watermark: i64) -> bool {
        self.earliest.is_some_and(|time| has_passed(watermark, time))
    }

    /// Removes the timers of the earliest time, if `watermark` has passed it.
    #[inline]
    pub fn pop_due(
        &mut self,
        watermark: i64,
    ) -> Option<(i64, impl Iterator<Item = (K, V)> + use<K, V>)> {
        if !self.is_due(watermark) {
            return None;
        }
        let (time, keys) = self.by_time.pop_first()?;
        self.find_earliest();
        Some((time, keys.all()))
    }
}
