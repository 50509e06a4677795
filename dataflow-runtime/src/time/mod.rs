//! Event time, and how far it has come.

mod progress;

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use progress::{LeftOff, Motion, Progress};
use serde::{Deserialize, Serialize};

/// A span of event time, in milliseconds. It displays as `[start, end)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Window {
    /// The first time in the window.
    pub start: i64,
    /// The first time after it.
    pub end: i64,
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {})", self.start, self.end)
    }
}

/// The watermark before any record.
pub(crate) const BEGINNING: i64 = i64::MIN;
/// The watermark once every input has ended.
pub(crate) const END: i64 = i64::MAX;
/// The time of a result that only the end of the input brings about.
pub(crate) const AFTER_INPUT: i64 = END - 1;

/// Whether `watermark` promises that nothing more comes at or before `time`.
#[inline(always)]
pub(crate) fn has_passed(watermark: i64, time: i64) -> bool {
    time <= watermark && watermark != BEGINNING
}

/// The system's clock, as an event time.
pub(crate) fn wall_clock() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}
