//! The kinds of window, which go in [`window(…)`](super::steps::window).
//!
//! A duration is `500ms`, `1.5s`, `5min`, `1h`, `1d` or any `Duration`, in whole milliseconds.

use std::time::Duration;

use super::{TimeWindows, UntimedWindows};

dataflow_macros::reference! {
    windows:

    /// One span of event time after another, each `size` long and aligned to the epoch.
    ///
    /// A record is late when its own source's watermark had closed its window.
    fn tumbling(size: Duration) -> TimeWindows;

    /// Spans of event time that are `size` long, and start `every` so often.
    ///
    /// If `every` is longer than `size`, records between two windows are in none. A record is late
    /// when its own source's watermark had closed all its windows.
    fn sliding(size: Duration, every: Duration) -> TimeWindows;

    /// The days, weeks, months or years of a time zone, each from one local midnight to another.
    ///
    /// So a day has 23 or 25 hours when the clocks change.
    fn calendar<DayWeekMonthOrYear>(period: DayWeekMonthOrYear) -> TimeWindows;

    /// Runs of records that are at most `gap` apart in event time. Each ends `gap` after its last.
    ///
    /// The stream of late records holds their owned form.
    fn session(gap: Duration) -> TimeWindows;

    /// Groups of `n` records. The partial last group is emitted when the input ends.
    ///
    /// With `every = m`, it is the last `n` records or fewer, on every `m`th and at no other time.
    fn count(n: usize) -> UntimedWindows;

    /// One window with everything, until the input ends.
    ///
    /// If the stream is empty and has no key, `count` and `sum` yield 0, and `fold` its `init`.
    fn all() -> UntimedWindows;
}
