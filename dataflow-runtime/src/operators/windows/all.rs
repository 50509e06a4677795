//! `window(all)`: one window, which the end of the input closes.
//!
//! Its keys fire in the order in which they first came. One table keeps that order by itself. Where
//! several workers have a part each, and a later step sees the order, each key notes its arrival.

use super::Results;
use crate::graph::{Site, Timing};
use crate::operators::firing::Firing;
use crate::protocol::{Aggregate, Flow, Next, Setup, Stamp, Step, Stream};
use crate::state::{
    Key, OpenTotals, Outcome, Persist, Saved, SavedKey, StateVisitor, Table, Totals,
};
use crate::time::{AFTER_INPUT, Motion};

/// The aggregate so far, for each key.
pub fn all<K, S>(mut setup: Setup<'_>) -> OpenAll<K, S> {
    setup.timing(Timing::Holds);

    let arrivals = Arrivals { run: 0, by_key: Table::default() };
    OpenAll { totals: Totals::default(), arrivals, closed: false, is_order_seen: false }
}

pub struct OpenAll<K, S> {
    totals: Totals<K, S>,
    arrivals: Arrivals<K>,
    closed: bool,
    is_order_seen: bool,
}

/// When each key first came: the run of the job, and then the place in that run. A key that has
/// none came later than those that have.
struct Arrivals<K> {
    run: u64,
    by_key: Table<K, Box<[u64]>>,
}

impl<K: Key> Arrivals<K> {
    #[inline(never)]
    fn note(&mut self, key: &K, firing: Firing<'_>) {
        let place = || std::iter::once(self.run).chain(firing.arrival().into_iter().flatten());
        self.by_key.entry(key, || place().collect());
    }
}

impl<T, K: Key> Stream<T, K> {
    /// Declares `window(all)`.
    #[inline(always)]
    pub fn all<'b, A: Aggregate<T>>(
        self,
        step: Step<'b>,
        state: &'b mut OpenAll<K, A::State>,
        aggregate: A,
    ) -> (All<'b, T, K, A>, Stream<K::With<A::Output>>) {
        let OpenAll { totals, arrivals, closed, is_order_seen } = state;
        *is_order_seen = Firing::of(step).is_ordered::<K>();
        let all = All {
            totals: totals.open(|| aggregate.empty()),
            notes_arrivals: *is_order_seen && step.behavior().site == Site::Keyed,
            results: Results::new(step, aggregate),
            arrivals,
            closed,
        };
        (all, step.yields())
    }
}

pub struct All<'b, T, K, A: Aggregate<T>> {
    results: Results<'b, T, A>,
    totals: OpenTotals<'b, K, A::State>,
    notes_arrivals: bool,
    arrivals: &'b mut Arrivals<K>,
    closed: &'b mut bool,
}

impl<T, K: Key, A: Aggregate<T>> All<'_, T, K, A> {
    #[inline(always)]
    pub fn push<N>(&mut self, record: T, stamp: Stamp<'_, K>, _next: &mut N) -> Flow {
        if K::ABSENT.is_none() && self.notes_arrivals {
            std::hint::cold_path();
            self.arrivals.note(stamp.key, Firing::of(self.results.step));
        }
        self.totals.add(stamp.key, &mut self.results.aggregate, record);
        Ok(())
    }

    #[inline(always)]
    pub fn advance(&mut self, next: &mut impl Next<K::With<A::Output>>) -> Flow {
        let progress = self.results.step.input_progress();
        self.results.step.publish(progress);
        if progress.motion != Motion::Ended || std::mem::replace(self.closed, true) {
            return Ok(());
        }
        let (firing, stamp) =
            (Firing::of(self.results.step), Stamp::on_time(AFTER_INPUT, self.results.step.id));
        // With no key, the rest is compiled out, and the state can stay in a register.
        if K::ABSENT.is_some() || self.arrivals.by_key.is_empty() {
            for (key, state) in self.totals.drain() {
                self.results.emit(key, stamp, state, next)?;
            }
            return Ok(());
        }
        let mut arrivals = std::mem::take(&mut self.arrivals.by_key);
        let mut place =
            |key: &K| arrivals.remove(key).map_or([u64::MAX].into(), |(_, place)| place);
        let mut totals = Vec::from_iter(self.totals.drain().map(|entry| (place(&entry.0), entry)));
        totals.sort_by(|a: &(Box<[u64]>, _), b| a.0.cmp(&b.0));
        totals.into_iter().try_for_each(|(place, (key, state))| {
            firing.releases(place);
            self.results.emit(key, stamp, state, next)
        })
    }
}

impl<K: SavedKey, S: Saved> Persist for OpenAll<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting("one window");
        visitor.holds::<S>("state");
        visitor.highest(&mut self.closed)?;
        self.totals.persist(visitor)?;
        visitor.optional(|visitor| {
            let Arrivals { run, by_key } = &mut self.arrivals;
            // The next run may have more workers than this one.
            if self.is_order_seen
                && !visitor.is_restoring()
                && by_key.len() < self.totals.keyed.len()
            {
                for ((key, _), place) in self.totals.keyed.iter().zip(0..) {
                    by_key.entry(key, || [*run, place].into());
                }
            }
            let mut next_run = *run + 1;
            visitor.value(&mut next_run)?;
            *run = if visitor.is_restoring() { next_run } else { *run };
            by_key.persist(visitor)
        })
    }
}
