//! How much workers draw: in a round, and in one chunk.

use std::time::Duration;

/// How long workers draw in a round. It starts small, since the sinks may turn out to be slow.
pub(super) struct TimeToDraw(pub Duration);

impl Default for TimeToDraw {
    fn default() -> Self {
        Self(Self::SHORTEST)
    }
}

impl TimeToDraw {
    const SHORTEST: Duration = Duration::from_micros(1);
    /// Long enough that waiting for the slowest worker costs little.
    const LONGEST: Duration = Duration::from_millis(32);
    /// When the steps after an exchange take longer, the next round draws less.
    const LONGEST_REST: Duration = Duration::from_millis(100);

    /// It grows only while an input `has_more`, so a burst after a trickle starts small too.
    /// `rest` is how long those steps have taken. Waiting does not count: behind a slow network,
    /// smaller rounds would be no shorter.
    pub fn adjust(&mut self, has_more: bool, rest: Duration) {
        let factor = match has_more {
            _ if rest > Self::LONGEST_REST => Self::LONGEST_REST.div_duration_f64(2 * rest),
            true => 2.0,
            false => 1.0,
        };
        self.0 = self.0.mul_f64(factor).clamp(Self::SHORTEST, Self::LONGEST);
    }
}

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
        // As lines, these are 2 MiB, which combine well, and 256 KiB, which stay in the cache.
        let most = if combines { 1 << 17 } else { 1 << 14 };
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
