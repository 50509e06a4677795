//! Durations with a sign, as the bounds of a join and the offset of windows are.

use std::time::Duration;

use crate::protocol::Setup;

#[derive(Clone)]
pub struct Offset(i64, Duration);

/// `-duration`.
pub fn before(duration: Duration) -> Offset {
    Offset(-1, duration)
}

/// `duration`.
pub fn after(duration: Duration) -> Offset {
    Offset(1, duration)
}

impl Offset {
    /// See [`Setup::millis`].
    pub(super) fn millis(&self, what: &str, setup: &mut Setup<'_>) -> i64 {
        self.0 * setup.millis(what, self.1)
    }
}
