//! Aggregates records where they are read, so that only partial results cross workers.
//!
//! Records are combined only with those of their chunk that have the same open windows. Earlier
//! chunks can then make a partial result late only as a whole, and the window's own operator,
//! which takes it as one record, decides that as it would for each of them.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::firing::Firing;
use crate::operators::windows::grid::Grid;
use crate::operators::windows::panes::Panes;
use crate::protocol::{Aggregate, Flow, Merge, Next, Setup, Stamp, Step, Stream};
use crate::state::{Key, OpenTotals, Totals};
use crate::time::Motion;

/// `window(all)` sends its partial results on when it has taken so many keys.
const MAX_KEYS: usize = 1 << 18;

/// If `window(all)` has so many keys, and has hardly seen one twice, combining costs more than it saves.
const SAMPLED_KEYS: usize = 1 << 16;
/// So many records then go on as they are, before it tries again.
const PAUSE: u64 = 1 << 22;

/// The aggregate of so many records.
#[derive(Debug, Serialize, Deserialize)]
pub struct Partial<S> {
    state: S,
    records: u64,
}

/// What both kinds of combiner have.
struct Combiner<'b, T, A> {
    step: Step<'b>,
    emitted: Tally<'b>,
    aggregate: A,
    records: PhantomData<fn(T)>,
}

impl<'b, T, A: Merge<T>> Combiner<'b, T, A> {
    #[inline(always)]
    fn new(step: Step<'b>, aggregate: A) -> Self {
        Self { step, emitted: step.tally(), aggregate, records: PhantomData }
    }

    /// Sends a record on as a partial result of its own.
    #[inline(always)]
    fn pass<K>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<Partial<A::State>, K>,
    ) -> Flow {
        let mut state = self.aggregate.empty();
        self.aggregate.add(&mut state, record);
        self.emit(Partial { state, records: 1 }, stamp, next)
    }

    #[inline(always)]
    fn emit<K>(
        &mut self,
        partial: Partial<A::State>,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<Partial<A::State>, K>,
    ) -> Flow {
        self.emitted.add(1);
        next(partial, stamp)
    }
}

/// The partial results of time windows.
pub fn combine<K, S>(grid: Grid, mut setup: Setup<'_>) -> Partials<K, S> {
    setup.behavior().yields_state = true;
    Partials { grid, panes: Panes::default(), clock: (None, 0) }
}

pub struct Partials<K, S> {
    grid: Grid,
    /// By first and last open window.
    panes: Panes<(i64, i64), K, Partial<S>>,
    /// The `timestamps` step and the origin by whose watermark they are late or not.
    clock: (Option<usize>, usize),
}

/// The partial results of `window(all)`.
pub fn combine_all<K, S>(mut setup: Setup<'_>) -> PartialTotals<K, S> {
    setup.timing(Timing::Relays);
    setup.behavior().yields_state = true;
    PartialTotals { totals: Totals::default(), records: 0, pause: 0 }
}

pub struct PartialTotals<K, S> {
    totals: Totals<K, S>,
    /// How many records have gone into `totals`, if it is keyed.
    records: u64,
    /// How many more records go on as they are.
    pause: u64,
}

impl<T, K: Key> Stream<T, K> {
    /// Declares the combiner of time windows.
    #[inline(always)]
    pub fn combine<'b, A: Merge<T>>(
        self,
        step: Step<'b>,
        state: &'b mut Partials<K, A::State>,
        aggregate: A,
    ) -> (Combine<'b, T, K, A>, Stream<Partial<A::State>, K>) {
        (Combine { combiner: Combiner::new(step, aggregate), state }, step.yields())
    }

    /// Declares the combiner of `window(all)`.
    #[inline(always)]
    pub fn combine_all<'b, A: Merge<T>>(
        self,
        step: Step<'b>,
        state: &'b mut PartialTotals<K, A::State>,
        aggregate: A,
    ) -> (CombineAll<'b, T, K, A>, Stream<Partial<A::State>, K>) {
        let PartialTotals { totals, records, pause } = state;
        let keeps_order = A::KEEPS_ORDER || Firing::of(step).is_ordered::<K>();
        let is_bypassed = keeps_order && step.behavior().stage > 0;
        let totals = totals.open(|| aggregate.empty());
        (
            CombineAll {
                combiner: Combiner::new(step, aggregate),
                totals,
                records,
                pause,
                keeps_order,
                is_bypassed,
            },
            step.yields(),
        )
    }
}

pub struct Combine<'b, T, K, A: Merge<T>> {
    combiner: Combiner<'b, T, A>,
    state: &'b mut Partials<K, A::State>,
}

impl<T, K: Key, A: Merge<T>> Combine<'_, T, K, A> {
    #[inline(always)]
    pub fn push(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<Partial<A::State>, K>,
    ) -> Flow {
        if (stamp.clock, stamp.origin) != self.state.clock {
            self.advance(next)?;
            self.state.clock = (stamp.clock, stamp.origin);
        }
        let (Partials { grid, panes, .. }, Stamp { time, watermark, .. }) =
            (&mut *self.state, stamp);
        let pane = match panes.latest_table(time) {
            Some(pane) if time > watermark => pane,
            _ => match grid.open_windows(time, watermark) {
                windows if !A::IS_EXACT || windows.is_empty() => {
                    return self.combiner.pass(record, stamp, next);
                }
                windows if time > watermark => panes.table_at(time, windows.into_inner(), grid),
                windows => panes.table(windows.into_inner()),
            },
        };
        let aggregate = &mut self.combiner.aggregate;
        let partial = pane.entry(stamp.key, || Partial { state: aggregate.empty(), records: 0 });
        partial.records += 1;
        aggregate.add(&mut partial.state, record);
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<Partial<A::State>, K>) -> Flow {
        let Partials { grid, panes, clock: (clock, origin) } = self.state;
        while let Some(((first, last), partials)) = panes.close_if(|_| true, false) {
            // The stamp of a record that has just these windows open.
            let (time, watermark) =
                (grid.window(last).0.start, grid.window(first.saturating_sub(1)).1);
            let stamp = Stamp { time, watermark, clock: *clock, ..Stamp::untimed(*origin) };
            for (key, partial) in partials {
                self.combiner.emit(partial, stamp.with_key(&key), next)?;
            }
        }
        Ok(())
    }
}

pub struct CombineAll<'b, T, K, A: Merge<T>> {
    combiner: Combiner<'b, T, A>,
    totals: OpenTotals<'b, K, A::State>,
    records: &'b mut u64,
    pause: &'b mut u64,
    /// If the order of records, or that in which keys first came, is seen, they cannot wait for later chunks.
    keeps_order: bool,
    /// A later stage takes the chunks of many workers at once. Combining them would lose their order,
    /// so where that is seen, every record goes on as it is.
    is_bypassed: bool,
}

impl<T, K: Key, A: Merge<T>> CombineAll<'_, T, K, A> {
    #[inline(always)]
    pub fn push(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<Partial<A::State>, K>,
    ) -> Flow {
        if !A::IS_EXACT {
            return self.combiner.pass(record, stamp, next);
        }
        // The constants compile out each test that cannot hold for these types.
        let is_keyed = K::ABSENT.is_none();
        let is_paused = is_keyed && *self.pause > 0;
        if is_paused || (is_keyed || A::KEEPS_ORDER) && self.is_bypassed {
            *self.pause -= u64::from(is_paused);
            return self.combiner.pass(record, stamp, next);
        }
        *self.records += u64::from(is_keyed);
        self.totals.add(stamp.key, &mut self.combiner.aggregate, record);
        Ok(())
    }

    #[inline(always)]
    pub fn advance(&mut self, next: &mut impl Next<Partial<A::State>, K>) -> Flow {
        let step = self.combiner.step;
        let progress = step.input_progress();
        step.publish(progress);
        let is_due =
            progress.motion == Motion::Ended || step.task().is_saving() || self.keeps_order;
        let keys = self.totals.keys();
        let has_few_repeats = keys > SAMPLED_KEYS && *self.records < (keys + keys / 10) as u64;
        if A::IS_EXACT && (is_due || has_few_repeats || keys > MAX_KEYS) {
            *self.records = 0;
            if has_few_repeats {
                *self.pause = PAUSE;
            }
            for (key, state) in self.totals.drain() {
                let stamp = Stamp::untimed(step.id).with_key(&key);
                self.combiner.emit(Partial { state, records: 0 }, stamp, next)?;
            }
        }
        Ok(())
    }
}

/// Aggregates partial results, by the merge of an aggregate over `V`.
pub struct Merged<V, A>(A, PhantomData<fn(V)>);

impl<V, A: Merge<V>> Aggregate<Partial<A::State>> for Merged<V, A> {
    type State = A::State;
    type Output = A::Output;
    const PURE_MERGE: Option<fn(&mut A::State, A::State)> = A::PURE_MERGE;

    #[inline(always)]
    fn empty(&self) -> A::State {
        self.0.empty()
    }

    #[inline(always)]
    fn add(&mut self, state: &mut A::State, partial: Partial<A::State>) {
        self.0.merge(state, partial.state);
    }

    #[inline(always)]
    fn finish(&mut self, state: A::State) -> Flow<Option<A::Output>> {
        self.0.finish(state)
    }
}

impl<V, A: Merge<V>> Merge<Partial<A::State>> for Merged<V, A> {
    #[inline(always)]
    fn merge(&mut self, state: &mut A::State, later: A::State) {
        self.0.merge(state, later);
    }
}

impl<T, K> Stream<T, K> {
    /// The rest of an aggregate of this stream, after its combiner. It adds no records itself.
    #[inline(always)]
    pub fn merged<A>(self, aggregate: A) -> Merged<T, A> {
        Merged(aggregate, PhantomData)
    }
}

impl Step<'_> {
    /// `late = drop` for partial results. The window has counted each as one record.
    #[inline(always)]
    pub fn dropping_partials<S>(self) -> impl Next<Partial<S>> {
        move |partial: Partial<S>, _: Stamp<'_>| {
            self.counters().late.add(partial.records - 1);
            Ok(())
        }
    }
}
