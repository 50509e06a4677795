//! Timers in event time, at most one for each key and time.

use std::collections::BTreeMap;
use std::hash::Hash;

use super::has_passed;
use crate::keys::Table;

/// Each timer carries a `V`.
pub(crate) struct Timers<K, V = ()>(BTreeMap<i64, Table<K, V>>);

impl<K, V> Default for Timers<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Hash + Eq + Clone, V> Timers<K, V> {
    pub fn set(&mut self, time: i64, key: &K, value: V) {
        self.0.entry(time).or_default().entry(key, || value);
    }

    pub fn cancel(&mut self, time: i64, key: &K) {
        if let Some(keys) = self.0.get_mut(&time)
            && keys.remove(key).is_some()
            && keys.is_empty()
        {
            self.0.remove(&time);
        }
    }

    #[cfg(feature = "checkpoint")]
    pub fn iter(&self) -> impl Iterator<Item = (i64, &K, &V)> {
        self.0
            .iter()
            .flat_map(|(&time, keys)| keys.iter().map(move |(key, value)| (time, key, value)))
    }

    pub fn earliest(&self) -> Option<i64> {
        self.0.first_key_value().map(|(&time, _)| time)
    }

    /// Removes the timers of the earliest time, if `watermark` has passed it.
    #[inline]
    pub fn pop_due(&mut self, watermark: i64) -> Option<(i64, Table<K, V>)> {
        self.0
            .first_entry()
            .filter(|first| has_passed(watermark, *first.key()))
            .map(|first| first.remove_entry())
    }
}
