//! Counts of records, which a worker writes once a batch and any thread may read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// One worker's counts for one node. Aligned so that no two workers write to one cache line.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Counters {
    pub emitted: Counter,
    pub late: Counter,
    pub bad: Counter,
}

/// Has one writer, so adding needs no locked instruction.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, count: u64) {
        self.0.store(self.get() + count, Relaxed);
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// Counts in a register, and adds to its [`Counter`] when the batch ends.
pub(crate) struct Tally<'b> {
    count: u64,
    total: &'b Counter,
}

impl<'b> Tally<'b> {
    #[inline]
    pub fn new(total: &'b Counter) -> Self {
        Self { count: 0, total }
    }

    #[inline(always)]
    pub fn add(&mut self, count: u64) {
        self.count = self.count.wrapping_add(count);
    }
}

impl Drop for Tally<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.total.add(self.count);
    }
}
