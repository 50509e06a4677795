//! One value for each key, where the one value of an unkeyed stream stays in a register.

use super::{GrowingTable, Key};
use crate::protocol::Aggregate;

pub(crate) struct Totals<K, S> {
    pub keyed: GrowingTable<K, S>,
    pub unkeyed: Option<S>,
}

impl<K, S> Default for Totals<K, S> {
    fn default() -> Self {
        Self { keyed: GrowingTable::default(), unkeyed: None }
    }
}

impl<K: Key, S> Totals<K, S> {
    /// Lends them for a batch. An unkeyed stream has its value even if it has no records.
    #[inline(always)]
    pub fn open(&mut self, empty: impl FnOnce() -> S) -> OpenTotals<'_, K, S> {
        let unkeyed = K::ABSENT.map(|_| self.unkeyed.take().unwrap_or_else(empty));
        OpenTotals { home: self, unkeyed }
    }
}

pub(crate) struct OpenTotals<'b, K, S> {
    home: &'b mut Totals<K, S>,
    unkeyed: Option<S>,
}

impl<K: Key, S> OpenTotals<'_, K, S> {
    #[inline(always)]
    pub fn add<T, A: Aggregate<T, State = S>>(&mut self, key: &K, aggregate: &mut A, record: T) {
        if K::ABSENT.is_none() {
            return self.home.keyed.add(key, aggregate, record);
        }
        let total = self.entry(key, || aggregate.empty());
        aggregate.add(total, record);
    }

    #[inline(always)]
    pub fn entry(&mut self, key: &K, empty: impl FnOnce() -> S) -> &mut S {
        match K::ABSENT {
            Some(_) => self.unkeyed.get_or_insert_with(empty),
            None => self.home.keyed.entry(key, empty),
        }
    }

    pub fn keys(&mut self) -> usize {
        self.home.keyed.len()
    }

    #[inline(always)]
    pub fn drain(&mut self) -> impl Iterator<Item = (K, S)> {
        self.home.keyed.drain().chain(K::ABSENT.zip(self.unkeyed.take()))
    }
}

impl<K, S> Drop for OpenTotals<'_, K, S> {
    #[inline(always)]
    fn drop(&mut self) {
        self.home.unkeyed = self.unkeyed.take();
    }
}
