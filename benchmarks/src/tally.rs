//! The checksum of a job's results.

use std::hash::{BuildHasher, Hash};

/// How many results a job produced and their wrapping sum.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub sum: i64,
}

impl Tally {
    pub fn of_count(count: u64) -> Self {
        Self { count, sum: 0 }
    }

    pub fn of_sum(sum: u64) -> Self {
        Self { count: 0, sum: sum as i64 }
    }

    #[inline]
    pub fn add(&mut self, value: i64) {
        self.count += 1;
        self.sum = self.sum.wrapping_add(value);
    }

    /// Weighs a result by its key and the index of its window, as `Bench.java` does.
    #[inline]
    pub fn add_keyed(&mut self, key: &str, window: i64, value: i64) {
        let step = |hash: i64, byte: u8| (hash ^ i64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.add(value.wrapping_mul(key.bytes().fold(window << 8, step) << 1 | 1));
    }

    pub fn merge(self, other: Self) -> Self {
        Self { count: self.count + other.count, sum: self.sum.wrapping_add(other.sum) }
    }
}

impl FromIterator<i64> for Tally {
    fn from_iter<I: IntoIterator<Item = i64>>(values: I) -> Self {
        let mut tally = Self::default();
        values.into_iter().for_each(|value| tally.add(value));
        tally
    }
}

/// Of results that are a key, the index of a window and a value.
impl<K: AsRef<str>> FromIterator<(K, i64, i64)> for Tally {
    fn from_iter<I: IntoIterator<Item = (K, i64, i64)>>(results: I) -> Self {
        let mut tally = Self::default();
        for (key, window, value) in results {
            tally.add_keyed(key.as_ref(), window, value);
        }
        tally
    }
}

/// What a whole row adds to a checksum.
#[inline]
pub fn fingerprint(row: impl Hash) -> i64 {
    foldhash::fast::FixedState::default().hash_one(row) as i64
}

#[cfg(test)]
mod tests {
    use super::Tally;

    #[test]
    fn a_value_under_another_key_or_window_changes_the_sum() {
        let sum = |results: [(&str, i64, i64); 2]| Tally::from_iter(results).sum;
        let right = sum([("a", 1, 3), ("b", 2, 5)]);
        assert_eq!(right, sum([("b", 2, 5), ("a", 1, 3)]));
        assert_ne!(right, sum([("b", 1, 3), ("a", 2, 5)]));
        assert_ne!(right, sum([("a", 2, 3), ("b", 1, 5)]));
    }
}
