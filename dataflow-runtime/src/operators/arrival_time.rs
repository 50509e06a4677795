//! `arrival_time`: gives records the wall clock as event time.

use crate::graph::Timing;
use crate::protocol::{Flow, Setup, Stamp, Step, Stream};
use crate::time::{BEGINNING, Motion, Progress, wall_clock};

/// The latest time given out. If the system's clock is set back, event time waits for it.
pub fn arrival_time(mut setup: Setup<'_>) -> i64 {
    setup.timing(Timing::Assigns);
    BEGINNING
}

impl<T, K> Stream<T, K> {
    /// Declares `arrival_time`.
    #[inline(always)]
    pub fn arrival_time<'b>(self, step: Step<'b>, latest: &'b mut i64) -> (ArrivalTime<'b>, Self) {
        // A lazy source may wait before each record. Any other batch has arrived at once.
        let is_at_once = step.call.chunk().is_some_and(|chunk| !chunk.records.is_lazy());
        let mut operator = ArrivalTime { step, now: latest, is_at_once };
        operator.read_clock();
        (operator, step.yields())
    }
}

pub struct ArrivalTime<'b> {
    step: Step<'b>,
    now: &'b mut i64,
    is_at_once: bool,
}

impl ArrivalTime<'_> {
    fn read_clock(&mut self) {
        *self.now = wall_clock().max(*self.now);
    }

    #[inline(always)]
    pub fn stamp<'k, T, K>(&mut self, _record: &T, stamp: Stamp<'k, K>) -> Stamp<'k, K> {
        if !self.is_at_once {
            self.read_clock();
        }
        Stamp { time: *self.now, watermark: *self.now - 1, clock: None, ..stamp }
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Flow {
        self.step.publish(match self.step.input_progress().motion {
            Motion::Ended => Progress::ENDED,
            _ => Progress::new(*self.now - 1, Motion::Ticking),
        });
        Ok(())
    }
}
