//! How far time has come on a stream.

use tokio::time::Instant;

use super::{BEGINNING, END};

#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub watermark: i64,
    pub motion: Motion,
    /// Whether the records come from one source in one order, with watermarks that never fall.
    pub sole: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Motion {
    /// Records move the watermark.
    Active,
    /// The wall clock moves the watermark.
    Ticking,
    /// It has been silent for too long, and holds no other stream back.
    Idle {
        since: Instant,
    },
    Ended,
}

impl Progress {
    pub const START: Self = Self { watermark: BEGINNING, motion: Motion::Active, sole: true };
    pub const ENDED: Self = Self { watermark: END, motion: Motion::Ended, sole: true };

    /// The progress of two streams together: that of the slowest that is neither idle nor ended.
    pub fn merge(self, other: Self) -> Self {
        use Motion::{Active, Ended, Idle};
        let merged = match (self.motion, other.motion) {
            (Idle { since: a }, Idle { since: b }) => Self {
                watermark: self.watermark.max(other.watermark),
                motion: Idle { since: a.max(b) },
                ..self
            },
            (_, Ended) => self,
            (Ended, _) => other,
            (_, Idle { .. }) => self,
            (Idle { .. }, _) => other,
            _ if self.watermark < other.watermark => self,
            (Active, _) if self.watermark == other.watermark => self,
            _ => other,
        };
        Self { sole: false, ..merged }
    }

    /// The watermark at `now`: when all inputs are idle, it goes on with the wall clock.
    pub fn watermark_at(self, now: Instant) -> i64 {
        match self.motion {
            Motion::Idle { since } if self.watermark != BEGINNING => {
                let elapsed = i64::try_from((now - since).as_millis()).unwrap_or(END);
                self.watermark.saturating_add(elapsed).min(END - 1)
            }
            _ => self.watermark,
        }
    }
}
