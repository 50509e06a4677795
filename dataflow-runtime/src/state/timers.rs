//! Timers in event time, at most one for each key and time.

use std::collections::BTreeMap;
use std::hash::Hash;

use super::Table;
use crate::time::has_passed;

/// Each timer carries a `V`.
pub(crate) struct Timers<K, V = ()> {
    /// By their first time.
    pages: BTreeMap<i64, Page<K, V>>,
    /// The first time of all, which some steps ask for at every record.
    earliest: Option<i64>,
}

/// The timers of 64 milliseconds in a row. Where they are dense, that keeps the tree small.
struct Page<K, V> {
    /// A bit for each time that has any.
    times: u64,
    /// One for each such time, the latest first.
    keys: Vec<Keys<K, V>>,
}

/// The start of a time's page, and its bit there.
#[inline]
fn locate(time: i64) -> (i64, u64) {
    (time & !63, 1 << (time & 63))
}

impl<K, V> Page<K, V> {
    /// Where in `keys` the time with this bit is, or else would go.
    #[inline]
    fn search(&self, bit: u64) -> Result<usize, usize> {
        let later = (self.times & !(bit | (bit - 1))).count_ones() as usize;
        if self.times & bit == 0 { Err(later) } else { Ok(later) }
    }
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
        Self { pages: BTreeMap::new(), earliest: None }
    }
}

impl<K: Hash + Eq + Clone, V> Timers<K, V> {
    pub fn set(&mut self, time: i64, key: &K, value: V) {
        let (start, bit) = locate(time);
        let new = || Page { times: 0, keys: Vec::with_capacity(1) };
        let page = self.pages.entry(start).or_insert_with(new);
        match page.search(bit) {
            Ok(position) => page.keys[position].add(key, value),
            Err(position) => page.keys.insert(position, Keys::One(key.clone(), value)),
        }
        page.times |= bit;
        self.earliest = Some(self.earliest.map_or(time, |earliest| earliest.min(time)));
    }

    pub fn cancel(&mut self, time: i64, key: &K) {
        let (start, bit) = locate(time);
        if let Some(page) = self.pages.get_mut(&start)
            && let Ok(position) = page.search(bit)
            && page.keys[position].remove(key)
        {
            page.keys.remove(position);
            page.times &= !bit;
            if page.times == 0 {
                self.pages.remove(&start);
            }
            self.find_earliest();
        }
    }

    fn find_earliest(&mut self) {
        let first = self.pages.first_key_value();
        self.earliest = first.map(|(start, page)| start + i64::from(page.times.trailing_zeros()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (i64, &K, &V)> {
        let by_time = self.pages.iter().flat_map(|(&start, page)| {
            let offsets = (0..64).filter(|offset| page.times >> offset & 1 == 1);
            offsets.map(move |offset| start + offset).zip(page.keys.iter().rev())
        });
        by_time.flat_map(|(time, keys)| {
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
        let (time, mut first) = (self.earliest?, self.pages.first_entry()?);
        let page = first.get_mut();
        let keys = page.keys.pop()?;
        page.times &= page.times - 1;
        if page.times == 0 {
            first.remove();
        }
        self.find_earliest();
        Some((time, keys.all()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Timers;

    #[test]
    fn act_as_an_ordered_set() {
        for (seed, base) in (0..60).zip([i64::MIN + 1, -100, i64::MAX - 200].into_iter().cycle()) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut timers, mut model) = (Timers::default(), BTreeSet::new());
            for _ in 0..1000 {
                let (time, key) = (base + rng.i64(0..=200), rng.u8(..3));
                match rng.u8(..10) {
                    0 => {
                        let first = model.first().map(|&(first, _)| first);
                        let due =
                            model.extract_if(.., |&(own, _)| Some(own) == first && own <= time);
                        let popped = timers.pop_due(time).into_iter();
                        let popped =
                            popped.flat_map(|(at, keys)| keys.map(move |(key, ())| (at, key)));
                        assert_eq!(BTreeSet::from_iter(popped), due.collect(), "seed {seed}");
                    }
                    1..5 => _ = (timers.cancel(time, &key), model.remove(&(time, key))),
                    _ => _ = (timers.set(time, &key, ()), model.insert((time, key))),
                }
                assert_eq!(timers.earliest(), model.first().map(|&(first, _)| first));
            }
        }
    }
}
