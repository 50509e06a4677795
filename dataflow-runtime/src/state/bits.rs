//! A set of positions.

/// It is empty beyond its words.
#[derive(Default)]
pub(super) struct Bits(Vec<u64>);

impl Bits {
    /// The positions below `end`.
    pub fn below(end: usize) -> Self {
        let mut words = vec![u64::MAX; end / 64];
        words.push((1 << (end % 64)) - 1);
        Self(words)
    }

    #[inline(always)]
    pub fn contains(&self, position: usize) -> bool {
        self.0.get(position / 64).is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, position: usize) {
        if position / 64 >= self.0.len() {
            self.0.resize(position / 64 + 1, 0);
        }
        self.0[position / 64] |= 1 << (position % 64);
    }

    /// Returns whether it was there.
    #[inline]
    pub fn remove(&mut self, position: usize) -> bool {
        let was_there = self.contains(position);
        if was_there {
            self.0[position / 64] ^= 1 << (position % 64);
        }
        was_there
    }

    /// Gives `to` the bit of `from`, and removes that.
    #[inline]
    pub fn shift(&mut self, from: usize, to: usize) {
        self.remove(to);
        if self.remove(from) {
            self.insert(to);
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Removes the highest position.
    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        while self.0.pop_if(|word| *word == 0).is_some() {}
        let bit = self.0.last()?.ilog2() as usize;
        *self.0.last_mut()? ^= 1 << bit;
        Some(64 * (self.0.len() - 1) + bit)
    }
}
