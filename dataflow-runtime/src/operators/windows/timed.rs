//! Tumbling windows, and sliding ones that add each record to every window that holds it.

use super::Results;
use super::panes::Panes;
use crate::graph::Timing;
use crate::operators::clock::Clock;
use crate::operators::firing::Firing;
use crate::operators::windows::grid::Grid;
use crate::protocol::{Aggregate, Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{Format1, Key, Migrates, Outcome, Persist, Saved, SavedKey, StateVisitor};
use crate::time::{Window, has_passed};
use crate::typing::FansOut;

/// The open windows.
pub fn time_windows<K, S>(grid: Grid, mut setup: Setup<'_>) -> OpenWindows<K, S> {
    setup.timing(Timing::Originates);
    OpenWindows { grid, clock: Clock::default(), windows: Panes::default() }
}

pub struct OpenWindows<K, S> {
    pub(super) grid: Grid,
    pub(super) clock: Clock,
    pub(super) windows: Panes<i64, K, S>,
}

/// Whether windows overlap, and so need copies of a record.
pub trait Overlap<T> {
    const COPY: Option<fn(&T) -> T>;
}

/// Each record falls in one window.
pub struct Tumbling;

impl<T> Overlap<T> for Tumbling {
    const COPY: Option<fn(&T) -> T> = None;
}

/// A record may fall in any number of windows.
pub struct Sliding;

impl<T: FansOut> Overlap<T> for Sliding {
    const COPY: Option<fn(&T) -> T> = Some(T::copy);
}

impl<T, K: Key> Stream<T, K> {
    /// Declares time windows.
    #[inline(always)]
    pub fn time_windows<'b, A: Aggregate<T>, O: Overlap<T>>(
        self,
        step: Step<'b>,
        state: &'b mut OpenWindows<K, A::State>,
        overlap: O,
        aggregate: A,
    ) -> (TimeWindows<'b, T, K, A, O>, Stream<K::WithWindow<A::Output>>) {
        (
            TimeWindows { results: Results::new(step, aggregate), state, _overlap: overlap },
            step.yields(),
        )
    }
}

pub struct TimeWindows<'b, T, K, A: Aggregate<T>, O> {
    pub(super) results: Results<'b, T, A>,
    pub(super) state: &'b mut OpenWindows<K, A::State>,
    _overlap: O,
}

impl<T, K, A: Aggregate<T>, O> Rejects for TimeWindows<'_, T, K, A, O> {
    type Rejected = T;
}

impl<T, K: Key, A: Aggregate<T>, O> TimeWindows<'_, T, K, A, O> {
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        _next: &mut N,
        late: &mut impl Next<T>,
    ) -> Flow
    where
        O: Overlap<T>,
    {
        let OpenWindows { grid, clock, windows } = self.state;
        let is_behind = clock.has_passed(stamp.watermark, stamp.time);
        if O::COPY.is_none() && !is_behind {
            let table = match windows.latest_table(stamp.time) {
                Some(table) => table,
                None => windows.table_at(stamp.time, grid.latest(stamp.time).0, grid),
            };
            table.add(stamp.key, &mut self.results.aggregate, record);
            return Ok(());
        }
        let mut windows = grid.open_windows(stamp.time, clock.watermark.max(stamp.watermark));
        let Some(last) = windows.next_back() else {
            // A record between two windows is dropped, as in Flink.
            return if is_behind { self.results.step.late(record, stamp, late) } else { Ok(()) };
        };
        if let Some(copy) = O::COPY {
            windows.for_each(|index| self.add(index, stamp.key, copy(&record)));
        }
        self.add(last, stamp.key, record);
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, index: i64, key: &K, record: T) {
        self.state.windows.table(index).add(key, &mut self.results.aggregate, record);
    }

    #[inline]
    pub fn advance(
        &mut self,
        next: &mut impl Next<K::WithWindow<A::Output>>,
        _late: &mut impl Next<T>,
    ) -> Flow {
        self.fire(|results, key, window, state| results.emit_window(key, window, state, next))
    }

    /// Gives `emit` the state of each key in each window that is due.
    #[inline(always)]
    pub(in crate::operators) fn fire(
        &mut self,
        mut emit: impl FnMut(&mut Results<'_, T, A>, K, (Window, i64), A::State) -> Flow,
    ) -> Flow {
        let OpenWindows { grid, clock, windows } = self.state;
        let watermark = clock.advance(self.results.step);
        let by_place = Firing::of(self.results.step).is_ordered::<K>();
        while let Some((index, keys)) =
            windows.close_if(|index| has_passed(watermark, grid.window(index).1), by_place)
        {
            let window = grid.window(index);
            for (key, state) in keys {
                emit(&mut self.results, key, window, state)?;
            }
        }
        clock.publish(self.results.step, windows.first().map(|index| grid.window(index).1), true);
        self.results.step.holds_until(windows.first().map(|_| grid.window(windows.last_window).1));
        Ok(())
    }
}

impl<K: SavedKey, S: Saved> Persist for OpenWindows<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(&self.grid);
        self.clock.persist(visitor)?;
        self.windows.persist(visitor)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        self.clock.read_format_1(old)?;
        self.windows.read_format_1(old)
    }
}

impl<K: SavedKey, S: Saved> Migrates for OpenWindows<K, S> {
    type State = S;
}
