//! How much a worker draws at a time.

use std::time::Duration;

/// Sizes a worker's chunks, so that all workers finish a round at about the same time.
pub(super) struct Appetite {
    ceiling: usize,
    limit: usize,
    /// What the last chunk took for each record.
    seconds_per_record: f64,
}

impl Appetite {
    /// `combines` says that the job has time windows, whose partial results are sent after each chunk.
    pub fn new(ceiling: Option<usize>, combines: bool) -> Self {
        // As lines, these are 4 MiB, which combine well, and 256 KiB, which stay in the cache.
        let most = if combines { 1 << 18 } else { 1 << 14 };
        Self { ceiling: ceiling.unwrap_or(most).max(1), limit: 1, seconds_per_record: 0.0 }
    }

    /// The limit for a chunk that should take no longer than `time`.
    pub fn limit(&self, time: Duration) -> usize {
        let affordable = time.as_secs_f64() / self.seconds_per_record;
        (affordable as usize).clamp(1, self.limit)
    }

    /// Notes a chunk of at most `limit` records' worth, which has had `drawn`.
    pub fn record(&mut self, limit: usize, drawn: usize, took: Duration) {
        self.seconds_per_record = took.as_secs_f64() / drawn as f64;
        self.limit = self.limit.max(2 * limit).min(self.ceiling);
    }
}
