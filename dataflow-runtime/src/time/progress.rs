//! How far time has come on a stream.

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{BEGINNING, END};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub watermark: i64,
    pub motion: Motion,
    /// Whether the records come from one source in one order, with watermarks that never fall.
    pub sole: bool,
    /// The highest watermark that an ended input left, and when. Time goes on from there if the
    /// other inputs fall idle without ever having sent a record.
    pub left_off: Option<LeftOff>,
    /// The watermark by which the step itself will have let out all that it holds now, if it knows.
    pub clear_at: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LeftOff(pub i64, #[serde(with = "as_age")] pub Instant);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Motion {
    /// Records move the watermark.
    Active,
    /// The wall clock moves the watermark.
    Ticking,
    /// It has been silent for too long, and holds no other stream back.
    Idle {
        #[serde(with = "as_age")]
        since: Instant,
        /// Whether the wall clock moves the watermark, while no other stream does.
        advances: bool,
    },
    Ended,
}

impl Progress {
    pub const START: Self = Self::new(BEGINNING, Motion::Active);
    pub const ENDED: Self = Self::new(END, Motion::Ended);

    /// The progress of one source.
    pub const fn new(watermark: i64, motion: Motion) -> Self {
        Self { watermark, motion, sole: true, left_off: None, clear_at: None }
    }

    /// The progress of two streams together: that of the slowest that is neither idle nor ended.
    pub fn merge(self, other: Self) -> Self {
        use Motion::{Active, Ended, Idle};
        let merged = match (self.motion, other.motion) {
            (Idle { since: a, advances }, Idle { since: b, advances: other_advances }) => Self {
                watermark: self.watermark.max(other.watermark),
                motion: Idle { since: a.max(b), advances: advances && other_advances },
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
        let clear_at = self.clear_at.zip(other.clear_at).map(|(a, b)| a.max(b));
        Self { sole: false, left_off: self.left_off.max(other.left_off), clear_at, ..merged }
    }

    /// The watermark at `now`: with `all_idle = advance`, that of idle inputs goes on with the wall clock.
    pub fn watermark_at(self, now: Instant) -> i64 {
        let Motion::Idle { since, advances } = self.motion else { return self.watermark };
        if !advances {
            return self.left_off.map_or(self.watermark, |left_off| left_off.0.max(self.watermark));
        }
        let (watermark, since) = match (self.watermark, self.left_off) {
            (BEGINNING, None) => return BEGINNING,
            (BEGINNING, Some(LeftOff(watermark, ended))) => (watermark, since.max(ended)),
            (watermark, _) => (watermark, since),
        };
        let elapsed = i64::try_from((now - since).as_millis()).unwrap_or(END);
        watermark.saturating_add(elapsed).min(END - 1)
    }
}

/// Sends an instant as its age, since processes share no clock.
mod as_age {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use tokio::time::Instant;

    pub fn serialize<S: Serializer>(instant: &Instant, serializer: S) -> Result<S::Ok, S::Error> {
        instant.elapsed().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Instant, D::Error> {
        let now = Instant::now();
        Ok(now.checked_sub(Duration::deserialize(deserializer)?).unwrap_or(now))
    }
}
