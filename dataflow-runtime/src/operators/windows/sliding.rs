//! Sliding `count`, `sum`, `min` and `max`, at a cost that does not grow with the overlap.
//!
//! A record is added once, to the pane of those that share its first and last open window. When
//! its first window is due, the pane joins its key's [`Queue`], and leaves after its last.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::Results;
use super::panes::Panes;
use crate::graph::Timing;
use crate::operators::clock::Clock;
use crate::operators::firing::Firing;
use crate::operators::windows::grid::Grid;
use crate::protocol::{Flow, Merge, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{AsIs, Format1, Key, Keyed, Outcome, Persist, Saved, SavedKey, StateVisitor};
use crate::time::has_passed;

/// The panes of the open windows.
pub fn sliding_panes<K, S>(grid: Grid, mut setup: Setup<'_>) -> OpenPanes<K, S> {
    setup.timing(Timing::Originates);
    OpenPanes {
        grid,
        clock: Clock::default(),
        waiting: Panes::default(),
        queues: Keyed::default(),
        next_window: i64::MIN,
    }
}

pub struct OpenPanes<K, S> {
    grid: Grid,
    clock: Clock,
    /// Panes none of whose windows has fired.
    waiting: Panes<(i64, i64), K, S>,
    /// The keys that have a result in `next_window`.
    queues: Keyed<K, Queue<S>>,
    next_window: i64,
}

impl<K: Key, S> OpenPanes<K, S> {
    /// The next window that is not empty.
    fn due(&self) -> Option<i64> {
        if self.queues.is_empty() {
            self.waiting.first().map(|(first, _)| first)
        } else {
            Some(self.next_window)
        }
    }
}

/// One key's panes, each with its last window, as two stacks: so the total of a window takes a
/// constant number of merges on average, and needs no subtraction.
#[derive(Serialize, Deserialize)]
struct Queue<S> {
    /// The last to leave comes first. Beside each stands the total of it and those before it.
    old: Vec<(i64, S, S)>,
    new: Vec<(i64, S)>,
    /// The total of `new`, and the earliest last window in it.
    new_total: Option<(i64, S)>,
    last_window: i64,
}

impl<S: Clone> Queue<S> {
    const EMPTY: Self =
        Self { old: Vec::new(), new: Vec::new(), new_total: None, last_window: i64::MIN };

    fn push(&mut self, last: i64, pane: S, mut merge: impl FnMut(&mut S, S)) {
        match &mut self.new_total {
            Some((earliest, total)) => {
                *earliest = last.min(*earliest);
                merge(total, pane.clone());
            }
            empty => *empty = Some((last, pane.clone())),
        }
        self.new.push((last, pane));
        self.last_window = last.max(self.last_window);
    }

    /// The total of `window`. Panes that end before it leave.
    fn total(&mut self, window: i64, mut merge: impl FnMut(&mut S, S)) -> Option<S> {
        if self.new_total.take_if(|(earliest, _)| *earliest < window).is_some() {
            // `old` has panes left only if one of `new` came from a record behind the watermark.
            self.new.extend(self.old.drain(..).map(|(last, pane, _)| (last, pane)));
            self.new.sort_by_key(|&(last, _)| Reverse(last));
            for (last, pane) in self.new.drain(..) {
                let mut total = pane.clone();
                self.old
                    .last()
                    .into_iter()
                    .for_each(|(_, _, later)| merge(&mut total, later.clone()));
                self.old.push((last, pane, total));
            }
        }
        while self.old.pop_if(|(last, ..)| *last < window).is_some() {}
        let old = self.old.last().map(|(_, _, total)| total);
        let mut parts =
            old.into_iter().chain(self.new_total.iter().map(|(_, total)| total)).cloned();
        let mut total = parts.next()?;
        parts.for_each(|part| merge(&mut total, part));
        Some(total)
    }
}

impl<T, K: Key> Stream<T, K> {
    /// Declares sliding windows over an aggregate whose order does not matter.
    #[inline(always)]
    pub fn sliding_panes<'b, A: Merge<T>>(
        self,
        step: Step<'b>,
        state: &'b mut OpenPanes<K, A::State>,
        aggregate: A,
    ) -> (SlidingPanes<'b, T, K, A>, Stream<K::WithWindow<A::Output>>) {
        (SlidingPanes { results: Results::new(step, aggregate), state }, step.yields())
    }
}

pub struct SlidingPanes<'b, T, K, A: Merge<T>> {
    results: Results<'b, T, A>,
    state: &'b mut OpenPanes<K, A::State>,
}

impl<T, K, A: Merge<T>> Rejects for SlidingPanes<'_, T, K, A> {
    type Rejected = T;
}

impl<T, K: Key, A: Merge<T, State: Clone>> SlidingPanes<'_, T, K, A> {
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        _next: &mut N,
        late: &mut impl Next<T>,
    ) -> Flow {
        let OpenPanes { grid, clock, waiting, .. } = self.state;
        let is_behind = clock.has_passed(stamp.watermark, stamp.time);
        let table = match waiting.latest_table(stamp.time) {
            Some(table) if !is_behind => table,
            _ => {
                let windows = grid.open_windows(stamp.time, clock.watermark.max(stamp.watermark));
                match (windows.is_empty(), is_behind) {
                    (true, true) => return self.results.step.late(record, stamp, late),
                    (true, false) => return Ok(()),
                    (false, true) => waiting.table(windows.into_inner()),
                    (false, false) => waiting.table_at(stamp.time, windows.into_inner(), grid),
                }
            }
        };
        table.add(stamp.key, &mut self.results.aggregate, record);
        Ok(())
    }

    #[inline]
    pub fn advance(
        &mut self,
        next: &mut impl Next<K::WithWindow<A::Output>>,
        _late: &mut impl Next<T>,
    ) -> Flow {
        let (state, results) = (&mut *self.state, &mut self.results);
        let watermark = state.clock.advance(results.step);
        while let Some(index) =
            state.due().filter(|&index| has_passed(watermark, state.grid.window(index).1))
        {
            let is_due = |(first, _)| first <= index;
            while let Some(((_, last), keys)) = state.waiting.close_if(is_due, false) {
                for (key, pane) in keys {
                    let queue = state.queues.entry(&key, || Queue::EMPTY);
                    queue.push(last, pane, |total, pane| results.aggregate.merge(total, pane));
                }
            }
            let window = state.grid.window(index);
            let (by_place, mut flow) = (Firing::of(results.step).is_ordered::<K>(), Ok(()));
            state.queues.retain(by_place, |key, queue| {
                if let Some(total) =
                    queue.total(index, |all, pane| results.aggregate.merge(all, pane))
                {
                    flow =
                        flow.and_then(|()| results.emit_window(key.clone(), window, total, next));
                }
                queue.last_window > index
            });
            state.next_window = index.saturating_add(1);
            flow?;
        }
        state.clock.publish(
            results.step,
            state.due().map(|index| state.grid.window(index).1),
            true,
        );
        results
            .step
            .holds_until(state.due().map(|_| state.grid.window(state.waiting.last_window).1));
        Ok(())
    }
}

impl<K: SavedKey, S: Saved> Persist for OpenPanes<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(format_args!("sliding {}", self.grid));
        visitor.highest(&mut self.next_window)?;
        self.clock.persist(visitor)?;
        self.waiting.persist(visitor)?;
        self.queues.persist::<AsIs>(visitor, "queues", |_, _| {})
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.highest(&mut self.next_window)?;
        self.clock.read_format_1(old)?;
        self.waiting.read_format_1(old)?;
        old.keyed(|key: K, queue| _ = self.queues.entry(&key, || queue))
    }
}
