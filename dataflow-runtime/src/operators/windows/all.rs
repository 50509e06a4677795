//! `window(all)`: one window, which the end of the input closes.
//!
//! Its keys fire in the order in which they first came. One table keeps that order by itself. Where
//! several workers have a part each, and a later step sees the order, each key notes its arrival.

use super::Results;
use crate::graph::{Site, Timing};
use crate::operators::firing::Firing;
use crate::protocol::{Aggregate, Flow, Next, Setup, Stamp, Step, Stream};
use crate::state::{
    AsIs, Format1, Key, Keyed, Migrates, OpenTotals, Outcome, Persist, Saved, SavedKey,
    StateVisitor, Totals,
};
use crate::time::{AFTER_INPUT, Motion};

/// The aggregate so far, for each key.
pub fn all<K, S>(mut setup: Setup<'_>) -> OpenAll<K, S> {
    setup.timing(Timing::Holds);

    OpenAll { totals: Totals::default(), arrivals: Keyed::default(), closed: false }
}

pub struct OpenAll<K, S> {
    totals: Totals<K, S>,
    /// When each key first came: the run of the job, and then the place in that run. A key that
    /// has none came in a run that did not need it, and goes by its table's own order.
    arrivals: Keyed<K, Vec<u64>>,
    closed: bool,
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
        let OpenAll { totals, arrivals, closed } = state;
        let is_order_seen = Firing::of(step).is_ordered::<K>();
        let all = All {
            totals: totals.open(|| aggregate.empty()),
            notes_arrivals: is_order_seen && step.behavior().site == Site::Keyed,
            results: Results::new(step, aggregate),
            arrivals,
            closed,
        };
        (all, step.yields())
    }
}

pub struct All<'b, T, K, A: Aggregate<T>> {
    pub(super) results: Results<'b, T, A>,
    pub(super) totals: OpenTotals<'b, K, A::State>,
    notes_arrivals: bool,
    arrivals: &'b mut Keyed<K, Vec<u64>>,
    pub(super) closed: &'b mut bool,
}

impl<T, K: Key, A: Aggregate<T>> All<'_, T, K, A> {
    #[inline(always)]
    pub fn push<N>(&mut self, record: T, stamp: Stamp<'_, K>, _next: &mut N) -> Flow {
        if K::ABSENT.is_none() && self.notes_arrivals {
            std::hint::cold_path();
            let (aggregate, run) = (&self.results.aggregate, self.totals.arrival_of_run());
            self.totals.keyed().entry(stamp.key, || {
                note_arrival(self.arrivals, stamp.key, run, Firing::of(self.results.step));
                aggregate.empty()
            });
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
        // With no key it would have a result, though it has had no record.
        if self.results.step.behavior().is_left_out {
            return Ok(());
        }
        let (firing, stamp) =
            (Firing::of(self.results.step), Stamp::on_time(AFTER_INPUT, self.results.step.id));
        // With no key, the rest is compiled out, and the state can stay in a register.
        if K::ABSENT.is_some() || !self.notes_arrivals && self.arrivals.is_empty() {
            for (key, state) in self.totals.drain() {
                self.results.emit(key, stamp, state, next)?;
            }
            return Ok(());
        }
        let mut place =
            |key: &K, own| self.arrivals.remove(key).map_or(vec![own], |(_, place)| place);
        self.totals.keyed().drain_by(&mut place).try_for_each(|(place, (key, state))| {
            firing.releases(place);
            self.results.emit(key, stamp, state, next)
        })
    }
}

#[inline(never)]
fn note_arrival<K: Key>(arrivals: &mut Keyed<K, Vec<u64>>, key: &K, run: u64, firing: Firing<'_>) {
    arrivals
        .entry(key, || [run].into_iter().chain(firing.arrival().into_iter().flatten()).collect());
}

impl<K: SavedKey, S: Saved> Persist for OpenAll<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting("one window");
        visitor.highest(&mut self.closed)?;
        self.arrivals.persist::<AsIs>(visitor, "arrivals", |_, _| {})?;
        self.totals.persist(visitor)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.highest(&mut self.closed)?;
        self.totals.read_format_1(old)?;
        old.next().map(|unkeyed| self.totals.unkeyed = unkeyed)
    }
}

impl<K: SavedKey, S: Saved> Migrates for OpenAll<K, S> {
    type State = S;
}
