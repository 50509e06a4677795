//! The checksum of a job's results.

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
