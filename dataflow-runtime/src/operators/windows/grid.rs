//! Where tumbling, sliding and calendar windows lie.

use std::ops::RangeInclusive;
use std::time::Duration;

use dataflow_core::calendar::Spans;

use crate::operators::offset::Offset;
use crate::protocol::Setup;
use crate::time::{BEGINNING, END, Window};

/// Windows of one size at equal distances. Window `i` starts at `i * every + offset`.
pub struct Grid {
    size: i64,
    every: i64,
    /// From 0 to `every - 1`.
    offset: i64,
    /// `2^64 / every`, rounded down: multiplying by it is far quicker than dividing.
    reciprocal: u64,
    /// The quotient and remainder of `size - 1` by `every`.
    span: (i64, i64),
    /// Windows of different sizes. The other fields are then those of any tumbling windows.
    uneven: Option<Box<dyn Spans>>,
}

/// Windows that follow each other without a gap, aligned to the epoch plus `offset`.
pub fn tumbling(setup: Setup<'_>, size: Duration, offset: Offset) -> Grid {
    sliding(setup, size, size, offset)
}

/// A window of `size` that starts `every` so often, aligned to the epoch plus `offset`.
pub fn sliding(mut setup: Setup<'_>, size: Duration, every: Duration, offset: Offset) -> Grid {
    let size = setup.positive_millis("a window's size", size);
    let every = setup.positive_millis("the distance between windows", every);
    setup.limit_overlap((size / every).unsigned_abs());
    let offset = offset.millis("a window's offset", &mut setup).rem_euclid(every);
    let span = ((size - 1) / every, (size - 1) % every);
    Grid { size, every, offset, reciprocal: u64::MAX / every.unsigned_abs(), span, uneven: None }
}

/// One window for each of `spans`. The error is why there are none.
pub fn uneven(mut setup: Setup<'_>, spans: Result<impl Spans + 'static, String>) -> Grid {
    let spans = spans.map_err(|cause| setup.refuse(cause)).ok();
    setup.behavior().sizes.extend(spans.as_ref().map(ToString::to_string));
    let uneven = spans.map(|spans| Box::new(spans) as Box<dyn Spans>);
    Grid { size: 1, every: 1, offset: 0, reciprocal: u64::MAX, span: (0, 0), uneven }
}

impl Grid {
    /// Euclid's quotient and remainder by `every`.
    #[inline(always)]
    fn divide(&self, time: i64) -> (i64, i64) {
        let Ok(positive) = u128::try_from(time) else {
            return (time.div_euclid(self.every), time.rem_euclid(self.every));
        };
        // It falls short by at most one.
        let quotient = ((positive * u128::from(self.reciprocal)) >> 64) as i64;
        let rest = time - quotient * self.every;
        if rest < self.every { (quotient, rest) } else { (quotient + 1, rest - self.every) }
    }

    /// The last window that starts at or before `time`, and on an even grid how long before.
    #[inline(always)]
    pub(crate) fn latest(&self, time: i64) -> (i64, i64) {
        if let Some(spans) = &self.uneven {
            return (spans.index_of(time), 0);
        }
        let (index, into) = self.divide(time);
        let into = into - self.offset;
        if into < 0 { (index - 1, into + self.every) } else { (index, into) }
    }

    /// The windows that hold `time`. It is empty, and starts at the next one, in a gap.
    #[inline(always)]
    fn holding(&self, time: i64) -> RangeInclusive<i64> {
        let (last, into) = self.latest(time);
        last.saturating_sub(self.span.0 - i64::from(into > self.span.1))..=last
    }

    /// The windows that hold `time` and that `watermark` has not closed.
    #[inline(always)]
    pub(crate) fn open_windows(&self, time: i64, watermark: i64) -> RangeInclusive<i64> {
        let (first, last) = self.holding(time).into_inner();
        match watermark {
            _ if time > watermark || watermark == BEGINNING => first..=last,
            END => last.saturating_add(1)..=last.min(END - 1),
            _ => first.max(*self.holding(watermark + 1).start())..=last,
        }
    }

    /// The times that exactly these windows hold.
    pub(crate) fn times_in(&self, (first, last): (i64, i64)) -> RangeInclusive<i64> {
        let (before, after) =
            (self.window(first.saturating_sub(1)), self.window(last.saturating_add(1)));
        let from = self.window(last).0.start.max(before.0.end);
        from..=self.window(first).1.min(after.0.start.saturating_sub(1))
    }

    /// Window `index`, cut off at the ends of `i64`, and the last time in it.
    pub(crate) fn window(&self, index: i64) -> (Window, i64) {
        let clamp = |time: i128| time.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let (start, end) = match &self.uneven {
            Some(spans) => (spans.start_of(index), spans.start_of(index.saturating_add(1))),
            None => {
                let start = i128::from(index) * i128::from(self.every) + i128::from(self.offset);
                (start, start + i128::from(self.size))
            }
        };
        (Window { start: clamp(start), end: clamp(end) }, clamp(end - 1))
    }
}

/// As a checkpoint names it.
impl std::fmt::Display for Grid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(spans) = &self.uneven {
            return spans.fmt(f);
        }
        write!(f, "windows of {}ms every {}ms from {}ms", self.size, self.every, self.offset)
    }
}
