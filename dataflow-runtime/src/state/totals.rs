//! One value for each key, where the one value of an unkeyed stream stays in a register.

use super::{
    Cause, Family, Format1, GrowingTable, Key, Outcome, Saved, SavedKey, StateVisitor, Visit,
};
use crate::protocol::Aggregate;

pub(crate) struct Totals<K, S> {
    pub keyed: GrowingTable<K, S>,
    pub unkeyed: Option<S>,
    family: Option<Box<Family<K, S>>>,
}

impl<K, S> Default for Totals<K, S> {
    fn default() -> Self {
        Self { keyed: GrowingTable::default(), unkeyed: None, family: None }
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

impl<K: SavedKey, S: Saved> Totals<K, S> {
    /// Shows `visitor` the keyed values, and their order of arrival if it `keeps_arrivals`.
    pub fn persist_keyed(
        &mut self,
        visitor: &mut StateVisitor<'_>,
        keeps_arrivals: bool,
    ) -> Outcome {
        let generation = Family::generation(self.family.as_deref(), visitor)?;
        match (visitor.table("state", keeps_arrivals), &self.family) {
            (Visit::Open(opening), _) => {
                let family = Family::new(&opening, generation, keeps_arrivals);
                family.adopt(&mut self.keyed, (0, 0));
                family.restore(opening, |restored| self.keyed.restore(restored))?;
                self.family = Some(Box::new(family));
            }
            (Visit::Upkeep(upkeep), Some(family)) => {
                let is_over_budget = family.keep_up(upkeep, vec![&mut self.keyed]);
                if is_over_budget {
                    self.keyed.evict();
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.persist_keyed(visitor, true)?;
        visitor.state(&mut self.unkeyed)?;
        let has_other_form = match K::ABSENT {
            Some(_) => self.keyed.len() > 0,
            None => self.unkeyed.is_some(),
        };
        if has_other_form { Err(Cause::other_key()) } else { Ok(()) }
    }

    pub fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<S>("state")?;
        old.keyed(|key: K, state| _ = self.keyed.entry(&key, || state))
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
        self.home.keyed.drain(false).chain(K::ABSENT.zip(self.unkeyed.take()))
    }

    pub fn keyed(&mut self) -> &mut GrowingTable<K, S> {
        &mut self.home.keyed
    }

    /// See [`Family::arrival_of_run`].
    pub fn arrival_of_run(&self) -> u64 {
        self.home.family.as_deref().map_or(0, Family::arrival_of_run)
    }
}

impl<K, S> Drop for OpenTotals<'_, K, S> {
    #[inline(always)]
    fn drop(&mut self) {
        self.home.unkeyed = self.unkeyed.take();
    }
}
