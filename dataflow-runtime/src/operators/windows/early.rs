//! `early = name`: windows that also tell, by the wall clock, their results so far.

use std::time::Duration;

use tokio::time::Instant;

use super::all::{All, OpenAll};
use super::sessions::{OpenSessions, Sessions};
use super::sessions_by_key::last_time;
use super::timed::{OpenWindows, Overlap, TimeWindows};
use crate::metrics::Tally;
use crate::operators::firing::Firing;
use crate::protocol::{Aggregate, Flow, Merge, Next, Rejects, Stamp, Step, Stream};
use crate::state::{Key, Migrates, Outcome, Persist, SavedKey, StateVisitor, Timers};
use crate::time::{BEGINNING, END, has_passed};

/// The state of some windows, and which of them have changed.
pub fn early<W, K>(windows: W, every: Duration) -> Reported<W, K> {
    Reported { windows, changes: Changes { every, keys: Timers::default(), due: None } }
}

pub struct Reported<W, K> {
    windows: W,
    changes: Changes<K>,
}

struct Changes<K> {
    every: Duration,
    /// The keys that have changed since the last report, each at a time that names its window.
    keys: Timers<K>,
    due: Option<Instant>,
}

/// The operator `W`, whose results are of type `R`.
pub struct Early<'b, W, K, R> {
    windows: W,
    reporter: Reporter<'b, K>,
    results: Stream<R>,
}

struct Reporter<'b, K> {
    step: Step<'b>,
    changes: &'b mut Changes<K>,
    /// The count of the early stream, once that has been declared.
    emitted: Option<Tally<'b>>,
}

impl<K> Changes<K> {
    /// Adds early results to what a window's declaration returns.
    #[inline(always)]
    fn declare<'b, W, R>(
        &'b mut self,
        step: Step<'b>,
        (windows, results): (W, Stream<R>),
    ) -> (Early<'b, W, K, R>, Stream<R>) {
        (
            Early { windows, reporter: Reporter { step, changes: self, emitted: None }, results },
            results,
        )
    }
}

impl<K: Key> Reporter<'_, K> {
    /// Forgets the changes of the first windows, while they have fired.
    fn skip(&mut self, has_fired: impl Fn(i64) -> bool) {
        while let Some(window) = self.changes.keys.earliest().filter(|&window| has_fired(window)) {
            self.changes.keys.pop_due(window.max(BEGINNING + 1), false);
        }
    }

    /// If it is time, gives `early` the result so far of each key and window that has changed.
    /// `so_far` also tells the last time in that window.
    fn report<R>(
        &mut self,
        early: &mut impl Next<R>,
        mut so_far: impl FnMut(i64, &K) -> Flow<Option<(i64, R)>>,
    ) -> Flow {
        let (task, Changes { every, keys, due }) = (self.step.task(), &mut *self.changes);
        *due = keys.earliest().and_then(|_| due.or_else(|| task.now().checked_add(*every)));
        if due.take_if(|due| *due <= task.now()).is_none() {
            due.inspect(|&due| task.wake_at(due));
            return Ok(());
        }
        let firing = Firing::of(self.step);
        while let Some(changed) = keys.pop_due(END, firing.is_ordered::<K>()) {
            for key in changed.keys.into_keys() {
                let Some((time, result)) = so_far(changed.time, &key)? else { continue };
                firing.fires(time, &key);
                self.emitted.iter_mut().for_each(|emitted| emitted.add(1));
                early(result, Stamp::untimed(self.step.id))?;
            }
        }
        Ok(())
    }
}

impl<'b> Step<'b> {
    /// Declares the stream of another node's early results.
    #[inline(always)]
    pub fn early<W, K, R>(self, operator: &mut Early<'b, W, K, R>) -> Stream<R> {
        operator.reporter.emitted = Some(self.tally());
        self.yields::<R, ()>();
        operator.results
    }
}

impl<W: Rejects, K, R> Rejects for Early<'_, W, K, R> {
    type Rejected = W::Rejected;
}

impl<T, K: Key> Stream<T, K> {
    /// Declares time windows with early results.
    #[inline(always)]
    pub fn early_time_windows<'b, A: Aggregate<T>, O: Overlap<T>>(
        self,
        step: Step<'b>,
        state: &'b mut Reported<OpenWindows<K, A::State>, K>,
        overlap: O,
        aggregate: A,
    ) -> (
        Early<'b, TimeWindows<'b, T, K, A, O>, K, K::WithWindow<A::Output>>,
        Stream<K::WithWindow<A::Output>>,
    ) {
        state.changes.declare(step, self.time_windows(step, &mut state.windows, overlap, aggregate))
    }

    /// Declares sessions with early results.
    #[inline(always)]
    pub fn early_sessions<'b, A: Merge<T>, L, F: Fn(&T) -> L>(
        self,
        step: Step<'b>,
        state: &'b mut Reported<OpenSessions<K, A::State, L>, K>,
        keep: F,
        aggregate: A,
    ) -> (
        Early<'b, Sessions<'b, T, K, A, L, F>, K, K::WithWindow<A::Output>>,
        Stream<K::WithWindow<A::Output>>,
    ) {
        state.windows.open.added.get_or_insert_default();
        state.changes.declare(step, self.sessions(step, &mut state.windows, keep, aggregate))
    }

    /// Declares `window(all)` with early results.
    #[inline(always)]
    pub fn early_all<'b, A: Aggregate<T>>(
        self,
        step: Step<'b>,
        state: &'b mut Reported<OpenAll<K, A::State>, K>,
        aggregate: A,
    ) -> (Early<'b, All<'b, T, K, A>, K, K::With<A::Output>>, Stream<K::With<A::Output>>) {
        state.changes.declare(step, self.all(step, &mut state.windows, aggregate))
    }
}

/// A window is named by its number.
impl<T, K: Key, A: Aggregate<T, State: Clone>, O: Overlap<T>, R>
    Early<'_, TimeWindows<'_, T, K, A, O>, K, R>
{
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
            self.reporter.changes.keys.set(index, stamp.key);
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
        let OpenWindows { grid, clock, windows } = &mut *self.windows.state;
        let aggregate = &mut self.windows.results.aggregate;
        self.reporter.skip(|index| has_passed(clock.watermark, grid.window(index).1));
        self.reporter.report(early, |index, key| {
            let (window, time) = grid.window(index);
            let state = windows.table(index).entry(key, || aggregate.empty());
            Ok(aggregate.so_far(state)?.map(|value| (time, key.clone().with_window(window, value))))
        })
    }
}

/// A session is named by its last time. If it grows, that name no longer counts.
impl<T, K: Key, A: Merge<T, State: Clone>, L, F: Fn(&T) -> L, R>
    Early<'_, Sessions<'_, T, K, A, L, F>, K, R>
{
    #[inline(always)]
    pub fn push<N, E>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut N,
        late: &mut impl Next<L>,
        _early: &mut E,
    ) -> Flow {
        self.windows.push(record, stamp, next, late)
    }

    pub fn advance(
        &mut self,
        next: &mut impl Next<K::WithWindow<A::Output>>,
        late: &mut impl Next<L>,
        early: &mut impl Next<K::WithWindow<A::Output>>,
    ) -> Flow {
        self.windows.advance(next, late)?;
        let (open, aggregate) = (&mut self.windows.state.open, &mut self.windows.results.aggregate);
        for (key, time) in open.added.replace(Vec::new()).into_iter().flatten() {
            if let Some((window, _)) = open.holding(&key, time) {
                self.reporter.changes.keys.set(last_time(window.end), &key);
            }
        }
        self.reporter.report(early, |time, key| {
            let session =
                open.holding(key, time).filter(|(window, _)| last_time(window.end) == time);
            let Some((window, state)) = session else { return Ok(None) };
            Ok(aggregate.so_far(state)?.map(|value| (time, key.clone().with_window(window, value))))
        })
    }
}

/// The one window is named 0.
impl<T, K: Key, A: Aggregate<T, State: Clone>, R> Early<'_, All<'_, T, K, A>, K, R> {
    #[inline(always)]
    pub fn push<N, E>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut N,
        _early: &mut E,
    ) -> Flow {
        self.reporter.changes.keys.set(0, stamp.key);
        self.windows.push(record, stamp, next)
    }

    pub fn advance(
        &mut self,
        next: &mut impl Next<K::With<A::Output>>,
        early: &mut impl Next<K::With<A::Output>>,
    ) -> Flow {
        self.windows.advance(next)?;
        let All { results, totals, closed, .. } = &mut self.windows;
        self.reporter.skip(|_| **closed);
        self.reporter.report(early, |time, key| {
            let state = totals.entry(key, || results.aggregate.empty());
            Ok(results.aggregate.so_far(state)?.map(|value| (time, key.clone().with(value))))
        })
    }
}

impl<W: Persist, K: SavedKey> Persist for Reported<W, K> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.changes.keys.persist(visitor);
        self.windows.persist(visitor)
    }
}

impl<W: Migrates, K: SavedKey> Migrates for Reported<W, K> {
    type State = W::State;
}
