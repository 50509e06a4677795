//! `early = name`: time windows that also tell, by the wall clock, their results so far.

use std::time::Duration;

use tokio::time::Instant;

use super::grid::Grid;
use super::timed::{OpenWindows, Overlap, TimeWindows, time_windows};
use crate::metrics::Tally;
use crate::operators::firing::Firing;
use crate::protocol::{Aggregate, Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{Key, Migrates, Outcome, Persist, Saved, SavedKey, StateVisitor, Timers};
use crate::time::{END, has_passed};

/// The open windows, and which of them have changed.
pub fn early_windows<K, S>(grid: Grid, setup: Setup<'_>, every: Duration) -> Reported<K, S> {
    let changes = Changes { every, keys: Timers::default(), due: None };
    Reported { windows: time_windows(grid, setup), changes }
}

pub struct Reported<K, S> {
    windows: OpenWindows<K, S>,
    changes: Changes<K>,
}

struct Changes<K> {
    every: Duration,
    /// The keys that have changed since the last report, with a window's number in place of a time.
    keys: Timers<K>,
    due: Option<Instant>,
}

impl<T, K: Key> Stream<T, K> {
    /// Declares time windows with early results.
    #[inline(always)]
    pub fn early_windows<'b, A: Aggregate<T>, O: Overlap<T>>(
        self,
        step: Step<'b>,
        state: &'b mut Reported<K, A::State>,
        overlap: O,
        aggregate: A,
    ) -> (EarlyWindows<'b, T, K, A, O>, Stream<K::WithWindow<A::Output>>) {
        let (windows, results) = self.time_windows(step, &mut state.windows, overlap, aggregate);
        (EarlyWindows { windows, changes: &mut state.changes, reported: None }, results)
    }
}

impl<'b> Step<'b> {
    /// Declares the stream of another node's early results.
    #[inline(always)]
    pub fn early<T, K: Key, A: Aggregate<T>, O>(
        self,
        operator: &mut EarlyWindows<'b, T, K, A, O>,
    ) -> Stream<K::WithWindow<A::Output>> {
        operator.reported = Some(self.tally());
        self.yields()
    }
}

pub struct EarlyWindows<'b, T, K, A: Aggregate<T>, O> {
    windows: TimeWindows<'b, T, K, A, O>,
    changes: &'b mut Changes<K>,
    /// The count of the early stream, once that has been declared.
    reported: Option<Tally<'b>>,
}

impl<T, K, A: Aggregate<T>, O> Rejects for EarlyWindows<'_, T, K, A, O> {
    type Rejected = T;
}

impl<T, K: Key, A: Aggregate<T, State: Clone>, O: Overlap<T>> EarlyWindows<'_, T, K, A, O> {
    #[inline(always)]
    pub fn push<N, E>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut N,
        late: &mut impl Next<T>,
        _early: &mut E,
    ) -> Flow {
        let OpenWindows { grid, clock, .. } = &*self.windows.state;
        for index in grid.open_windows(stamp.time, clock.watermark.max(stamp.watermark)) {
            self.changes.keys.set(index, stamp.key);
        }
        self.windows.push(record, stamp, next, late)
    }

    pub fn advance(
        &mut self,
        next: &mut impl Next<K::WithWindow<A::Output>>,
        late: &mut impl Next<T>,
        early: &mut impl Next<K::WithWindow<A::Output>>,
    ) -> Flow {
        self.windows.advance(next, late)?;
        let (step, Changes { every, keys, due }) = (self.windows.results.step, &mut *self.changes);
        let OpenWindows { grid, clock, windows } = &mut *self.windows.state;
        // A window that has fired has nothing more to tell.
        while let Some(index) =
            keys.earliest().filter(|&it| has_passed(clock.watermark, grid.window(it).1))
        {
            keys.pop_due(index.max(i64::MIN + 1), false);
        }
        let now = step.task().now();
        *due = keys.earliest().and_then(|_| due.or_else(|| now.checked_add(*every)));
        if due.take_if(|due| *due <= now).is_none() {
            due.inspect(|&due| step.task().wake_at(due));
            return Ok(());
        }
        let (firing, aggregate) = (Firing::of(step), &mut self.windows.results.aggregate);
        while let Some(changed) = keys.pop_due(END, firing.is_ordered::<K>()) {
            let (window, time) = grid.window(changed.time);
            for key in changed.keys.into_keys() {
                let state = windows.table(changed.time).entry(&key, || aggregate.empty());
                let Some(value) = aggregate.so_far(state)? else { continue };
                firing.fires(time, &key);
                self.reported.iter_mut().for_each(|count| count.add(1));
                early(key.with_window(window, value), Stamp::untimed(step.id))?;
            }
        }
        Ok(())
    }
}

impl<K: SavedKey, S: Saved> Persist for Reported<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.changes.keys.persist(visitor);
        self.windows.persist(visitor)
    }
}

impl<K: SavedKey, S: Saved> Migrates for Reported<K, S> {
    type State = S;
}
