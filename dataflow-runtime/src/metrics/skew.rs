//! How far apart the watermarks of several inputs are.

use std::time::Duration;

use crate::time::BEGINNING;

/// The input, known by a `W`, that has the lowest watermark; and the highest of any.
#[derive(Clone, Copy)]
pub(crate) struct Skew<W> {
    pub slowest: W,
    lowest: i64,
    highest: i64,
}

impl<W> Skew<W> {
    pub fn of(input: W, watermark: i64) -> Self {
        Self { slowest: input, lowest: watermark, highest: watermark }
    }

    pub fn merge(self, other: Self) -> Self {
        let highest = self.highest.max(other.highest);
        Self { highest, ..if other.lowest < self.lowest { other } else { self } }
    }

    /// The same, with the slowest input known by `slowest`.
    pub fn naming<V>(&self, slowest: V) -> Skew<V> {
        Skew { slowest, lowest: self.lowest, highest: self.highest }
    }

    /// `None` if the slowest input has given no time.
    pub fn width(&self) -> Option<Duration> {
        (self.lowest != BEGINNING)
            .then(|| Duration::from_millis(self.highest.abs_diff(self.lowest)))
    }
}
