//! Timers in event time, at most one for each key and time.
//!
//! They are only an index. The entry of each key says which timers it has, so they are not saved,
//! but set anew from the entries that are restored. One that has been spilled cannot be cancelled,
//! and may be set twice: a step checks each timer that fires against its key's entry.

use std::collections::BTreeMap;
use std::hash::Hash;

use super::timer_runs::TimerRuns;
use super::{Routed, StateVisitor, Table, TableKey, Upkeep, Visit};
use crate::time::has_passed;

pub(crate) struct Timers<K> {
    /// By their first time.
    pages: BTreeMap<i64, Page<K>>,
    /// How many timers they have.
    count: usize,
    /// The first time of all, which some steps ask for at every record.
    earliest: Option<i64>,
    /// Set if the job has a memory budget.
    runs: Option<Box<TimerRuns<K>>>,
}

/// The timers of 64 milliseconds in a row. Where they are dense, that keeps the tree small.
struct Page<K> {
    /// A bit for each time that has any.
    times: u64,
    /// One for each such time, the latest first.
    keys: Vec<Keys<K>>,
}

/// The start of a time's page, and its bit there.
#[inline]
fn locate(time: i64) -> (i64, u64) {
    (time & !63, 1 << (time & 63))
}

impl<K> Page<K> {
    /// Where in `keys` the time with this bit is, or else would go.
    #[inline]
    fn search(&self, bit: u64) -> Result<usize, usize> {
        let later = (self.times & !(bit | (bit - 1))).count_ones() as usize;
        if self.times & bit == 0 { Err(later) } else { Ok(later) }
    }
}

/// The timers of one time. Most times have only one, which needs no table.
enum Keys<K> {
    One(K),
    Many(Box<Table<K, ()>>),
}

impl<K: Hash + Eq + Clone> Keys<K> {
    fn len(&self) -> usize {
        if let Self::Many(table) = self { table.len() } else { 1 }
    }

    /// Returns whether `key` is new.
    fn add(&mut self, key: &K) -> bool {
        let before = self.len();
        match self {
            Self::Many(table) => _ = table.entry(key, || ()),
            Self::One(only) if only == key => {}
            Self::One(only) => {
                *self =
                    Self::Many(Box::new(Table::from_iter([(only.clone(), ()), (key.clone(), ())])));
            }
        }
        self.len() > before
    }

    /// Returns how many are left, if `key` was there.
    fn remove(&mut self, key: &K) -> Option<usize> {
        match self {
            Self::One(only) => (only == key).then_some(0),
            Self::Many(table) => table.remove(key).map(|_| table.len()),
        }
    }

    fn into_due(self) -> DueKeys<K> {
        match self {
            Self::One(key) => DueKeys { one: Some(key), many: Vec::new() },
            Self::Many(table) => DueKeys { one: None, many: table.into_entries() },
        }
    }
}

/// Timers of one time that have been removed.
pub(crate) struct Due<K> {
    pub time: i64,
    /// Whether they go on from the last ones, since those on disk come a portion at a time.
    pub is_continued: bool,
    pub keys: DueKeys<K>,
}

pub(crate) struct DueKeys<K> {
    one: Option<K>,
    many: Vec<(K, ())>,
}

impl<K> DueKeys<K> {
    #[inline]
    pub fn into_keys(self) -> impl Iterator<Item = K> {
        self.one.into_iter().chain(self.many.into_iter().map(|(key, ())| key))
    }
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { pages: BTreeMap::new(), count: 0, earliest: None, runs: None }
    }
}

impl<K: Routed> Timers<K> {
    pub fn set(&mut self, time: i64, key: &K) {
        let (start, bit) = locate(time);
        let new = || Page { times: 0, keys: Vec::with_capacity(1) };
        let page = self.pages.entry(start).or_insert_with(new);
        match page.search(bit) {
            Ok(position) => self.count += usize::from(page.keys[position].add(key)),
            Err(position) => {
                page.keys.insert(position, Keys::One(key.clone()));
                self.count += 1;
            }
        }
        page.times |= bit;
        self.earliest = Some(self.earliest.map_or(time, |earliest| earliest.min(time)));
        if self.runs.as_mut().is_some_and(|runs| runs.is_due_for_weighing(key)) {
            self.weigh();
        }
    }

    pub fn cancel(&mut self, time: i64, key: &K) {
        let (start, bit) = locate(time);
        let Some(page) = self.pages.get_mut(&start) else { return };
        let Ok(position) = page.search(bit) else { return };
        let Some(left) = page.keys[position].remove(key) else { return };
        self.count -= 1;
        if left == 0 {
            page.keys.remove(position);
            page.times &= !bit;
            if page.times == 0 {
                self.pages.remove(&start);
            }
            self.find_earliest();
        }
    }

    fn earliest_in_memory(&self) -> Option<i64> {
        let first = self.pages.first_key_value();
        first.map(|(start, page)| start + i64::from(page.times.trailing_zeros()))
    }

    fn find_earliest(&mut self) {
        let spilled = self.runs.as_ref().and_then(|runs| runs.earliest());
        self.earliest = self.earliest_in_memory().into_iter().chain(spilled).min();
    }

    pub fn earliest(&self) -> Option<i64> {
        self.earliest
    }

    /// Whether `watermark` has passed any timer.
    #[inline(always)]
    pub fn is_due(&self, watermark: i64) -> bool {
        self.earliest.is_some_and(|time| has_passed(watermark, time))
    }

    /// Removes the timers of the earliest time, if `watermark` has passed it: `by_place`, or in any
    /// order. The caller goes on until there are none.
    #[inline]
    pub fn pop_due(&mut self, watermark: i64, by_place: bool) -> Option<Due<K>> {
        let time = self.earliest.filter(|_| self.is_due(watermark))?;
        let due = self.runs.is_some().then(|| self.pop_spilled(time)).flatten().or_else(|| {
            let mut keys = self.pop_first()?.into_due();
            if by_place && keys.many.len() > 1 {
                keys.many.sort_by_cached_key(|(key, ())| key.place());
            }
            Some(Due { time, is_continued: false, keys })
        });
        self.find_earliest();
        due
    }

    /// Removes the timers of the earliest time in memory.
    #[inline]
    fn pop_first(&mut self) -> Option<Keys<K>> {
        let mut first = self.pages.first_entry()?;
        let page = first.get_mut();
        let keys = page.keys.pop()?;
        page.times &= page.times - 1;
        if page.times == 0 {
            first.remove();
        }
        self.count -= keys.len();
        Some(keys)
    }

    /// `None` if no timer on disk is next.
    #[inline(never)]
    fn pop_spilled(&mut self, time: i64) -> Option<Due<K>> {
        let unfinished = self.runs.as_ref()?.unfinished();
        if unfinished.is_none() {
            self.runs.as_ref()?.earliest().filter(|&first| first == time)?;
            if self.earliest_in_memory() == Some(time) {
                let keys = self.pop_first()?.into_due().into_keys();
                self.runs.as_mut()?.join(time, keys);
            }
        }
        let (time, keys) = self.runs.as_mut()?.pop()?;
        let keys = DueKeys { one: None, many: keys.into_iter().map(|key| (key, ())).collect() };
        Some(Due { time, is_continued: unfinished.is_some(), keys })
    }

    #[inline(never)]
    fn weigh(&mut self) {
        let Some(mut runs) = self.runs.take() else { return };
        let pages = self.pages.len() * 2 * size_of::<(i64, Page<K>)>();
        if runs.weigh(self.count, pages) {
            while let Some((time, keys)) = self.earliest_in_memory().zip(self.pop_first()) {
                keys.into_due().into_keys().for_each(|key| runs.push(time, &key));
            }
            runs.finish_spilling();
        }
        self.runs = Some(runs);
    }
}

impl<K: TableKey> Timers<K> {
    /// Must come before the table whose entries set them.
    pub fn persist(&mut self, visitor: &mut StateVisitor<'_>) {
        match visitor.index() {
            Visit::Open(opening) => self.runs = TimerRuns::new(opening.meter()),
            Visit::Upkeep(Upkeep::Weigh) => self.weigh(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Timers;
    use crate::state::Plain;

    #[test]
    fn act_as_an_ordered_set() {
        for (seed, base) in (0..60).zip([i64::MIN + 1, -100, i64::MAX - 200].into_iter().cycle()) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut timers, mut model) = (Timers::default(), BTreeSet::<(i64, u8)>::new());
            for _ in 0..1000 {
                let (time, key) = (base + rng.i64(0..=200), rng.u8(..3));
                match rng.u8(..10) {
                    0 => {
                        let first = model.first().map(|&(first, _)| first);
                        let due =
                            model.extract_if(.., |&(own, _)| Some(own) == first && own <= time);
                        let popped = timers.pop_due(time, false).into_iter().flat_map(|due| {
                            due.keys.into_keys().map(move |key: Plain<u8>| (due.time, key.0))
                        });
                        assert_eq!(BTreeSet::from_iter(popped), due.collect(), "seed {seed}");
                    }
                    1..5 => _ = (timers.cancel(time, &Plain(key)), model.remove(&(time, key))),
                    _ => _ = (timers.set(time, &Plain(key)), model.insert((time, key))),
                }
                assert_eq!(timers.earliest(), model.first().map(|&(first, _)| first));
            }
        }
    }
}
