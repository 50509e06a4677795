//! Says which hashes cannot be in the store, which spares a new key the search of every file there.
//!
//! It is a Bloom filter with all the bits of a hash in one word. Its size is a share of the budget.
//! Once it is full it lets every search through, and the store's own filters have to do.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::route_of;

pub(super) struct SpillFilter(Box<[AtomicU64]>);

impl SpillFilter {
    pub fn new(bytes: usize) -> Self {
        Self((0..(bytes / 8).max(1)).map(|_| AtomicU64::new(0)).collect())
    }

    /// The hashes of one `table` keep their order, so that a sorted write goes through it in turn.
    #[inline]
    fn locate(&self, table: u64, hash: u64) -> (&AtomicU64, u64) {
        let word = (u128::from(hash.wrapping_add(table)) * self.0.len() as u128) >> 64;
        let mixed = route_of(&(hash ^ table));
        (&self.0[word as usize], (0..4).fold(0, |bits, nth| bits | 1 << (mixed >> (6 * nth) & 63)))
    }

    pub fn insert(&self, table: u64, hash: u64) {
        let (word, bits) = self.locate(table, hash);
        word.fetch_or(bits, Relaxed);
    }

    pub fn may_have(&self, table: u64, hash: u64) -> bool {
        let (word, bits) = self.locate(table, hash);
        word.load(Relaxed) & bits == bits
    }
}
