//! Session windows.
//!
//! Whether an old record joins a session depends on which sessions have fired. So records are
//! applied in the order of their own sources' watermarks, once no input can send one with a lower:
//! that order is the same however the inputs interleave, and on one input it is Flink's.
//! There the records come in that order already, and are applied at once.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Results;
use super::sessions_by_key::{ByKey, last_time};
use crate::graph::Timing;
use crate::operators::clock::Clock;
use crate::operators::firing::{Firing, in_order};
use crate::protocol::{Flow, Merge, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{
    AsIs, Buffered, Format1, Key, Outcome, Persist, ReorderBuffer, Saved, SavedKey, StateVisitor,
};
use crate::time::{END, Window};

/// Waiting records may be more than memory holds, so sessions are fired after every so many.
const APPLIED_TOGETHER: usize = 1 << 14;

/// The open sessions.
pub fn sessions<K, S, L>(mut setup: Setup<'_>, gap: Duration) -> OpenSessions<K, S, L> {
    setup.timing(Timing::Originates);
    OpenSessions {
        gap: setup.positive_millis("a session's gap", gap),
        clock: Clock::default(),
        arrivals: ReorderBuffer::default(),
        open: ByKey::default(),
        sole_origin: None,
    }
}

pub struct OpenSessions<K, S, L> {
    gap: i64,
    clock: Clock,
    /// Ordered by watermark.
    arrivals: ReorderBuffer<K, Arrival<S, L>>,
    pub(super) open: ByKey<K, S>,
    /// Where the first record came from, while the input is sole.
    sole_origin: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Arrival<S, L> {
    time: i64,
    /// The aggregate of this record alone.
    state: S,
    /// What the late stream gets. It is kept only for a record whose own session would have fired.
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
    if_late: Option<L>,
    /// For such a record, its place among those that other workers hold: its run, and its rank there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<Box<[u64]>>,
}

struct Late<L> {
    record: L,
    stamp: Stamp<'static>,
    place: Box<[u64]>,
}

/// The session of one record alone.
#[inline(always)]
fn session_at(time: i64, gap: i64) -> Window {
    Window { start: time, end: time.saturating_add(gap) }
}

impl<T, K: Key> Stream<T, K> {
    /// Declares session windows. `keep` copies a record that may turn out to be late.
    #[inline(always)]
    pub fn sessions<'b, A: Merge<T>, L, F: Fn(&T) -> L>(
        self,
        step: Step<'b>,
        state: &'b mut OpenSessions<K, A::State, L>,
        keep: F,
        aggregate: A,
    ) -> (Sessions<'b, T, K, A, L, F>, Stream<K::WithWindow<A::Output>>) {
        (Sessions { results: Results::new(step, aggregate), state, keep }, step.yields())
    }
}

pub struct Sessions<'b, T, K, A: Merge<T>, L, F> {
    pub(super) results: Results<'b, T, A>,
    pub(super) state: &'b mut OpenSessions<K, A::State, L>,
    keep: F,
}

impl<T, K, A: Merge<T>, L, F> Rejects for Sessions<'_, T, K, A, L, F> {
    type Rejected = L;
}

impl<T, K: Key, A: Merge<T>, L, F: Fn(&T) -> L> Sessions<'_, T, K, A, L, F> {
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        _next: &mut N,
        late: &mut impl Next<L>,
    ) -> Flow {
        let OpenSessions { gap, clock, arrivals, open, sole_origin } = self.state;
        let (window, aggregate) = (session_at(stamp.time, *gap), &mut self.results.aggregate);
        let may_be_late = clock.has_passed(stamp.watermark, last_time(window.end));
        let if_late = may_be_late.then(|| (self.keep)(&record));
        let mut state = aggregate.empty();
        aggregate.add(&mut state, record);
        let is_sole =
            clock.input_is_sole() && *sole_origin.get_or_insert(stamp.origin) == stamp.origin;
        // Memory could not hold all that records may set aside of what is on disk.
        let must_wait = !is_sole || !arrivals.is_empty() || open.is_spilled();
        // Other workers may have spilled or restored records, and a late one must not overtake theirs.
        if must_wait || may_be_late && Firing::of(self.results.step).is_shared_and_checkpointed() {
            let place = if_late.as_ref().and_then(|_| Firing::of(self.results.step).arrival());
            let place =
                place.map(|rank| [arrivals.earlier_arrivals].into_iter().chain(rank).collect());
            let arrival = Arrival { time: stamp.time, state, if_late, place };
            arrivals.push(stamp.watermark, false, stamp.origin, stamp.key.clone(), arrival);
            return Ok(());
        }
        open.unfired = open.unfired.max(stamp.watermark);
        if let Some(record) = if_late.filter(|_| !open.touches(stamp.key, window, stamp.watermark))
        {
            return self.results.step.late(record, stamp, late);
        }
        let merge = |total: &mut _, part| aggregate.merge(total, part);
        open.add(stamp.key, (window, stamp.watermark), state, merge);
        Ok(())
    }

    pub fn advance(
        &mut self,
        next: &mut impl Next<K::WithWindow<A::Output>>,
        late: &mut impl Next<L>,
    ) -> Flow {
        let watermark = self.state.clock.advance(self.results.step);
        let sole = self.state.clock.input_is_sole();
        // Behind a `map_async`, records are ahead of the watermark. What they have closed waits for
        // it, since other workers may still have earlier sessions. A checkpoint has no place for it.
        if self.results.step.task().is_saving() || !self.state.arrivals.is_empty() {
            self.fire(self.state.open.unfired, next)?;
        }
        let (mut reached, mut applied, mut found_late) = (watermark, 0, Vec::<Late<L>>::new());
        while let Some(held) = self.state.arrivals.pop_if(|own| sole || own < watermark) {
            // Those of an earlier run may be from several workers, so they are gathered and sorted.
            let is_gathered = |last: &Late<L>| {
                held.arrival <= self.state.arrivals.earlier_arrivals
                    && (last.stamp.watermark, last.stamp.origin) == (held.time, held.origin)
            };
            if found_late.last().is_some_and(|last| !is_gathered(last)) {
                self.release(&mut found_late, late)?;
            }
            (reached, applied) = (reached.max(held.time), applied + 1);
            let is_due = applied % APPLIED_TOGETHER == 0 || self.state.open.is_spilled();
            // A late record follows the sessions that its watermark has closed.
            if is_due || held.value.if_late.is_some() {
                self.fire(held.time, next)?;
            }
            found_late.extend(self.apply(held));
        }
        self.release(&mut found_late, late)?;
        self.fire(reached, next)?;
        let OpenSessions { clock, arrivals, open, .. } = self.state;
        let next_arrival = arrivals.earliest().map(|own| own + 1);
        let due = next_arrival.into_iter().chain(open.earliest()).min();
        clock.publish(self.results.step, due, true);
        // A session may grow for ever.
        self.results.step.holds_until(due.map(|_| END));
        Ok(())
    }

    /// Adds a record to its session, or returns it if it is late.
    fn apply(&mut self, held: Buffered<K, Arrival<A::State, L>>) -> Option<Late<L>> {
        let (key, Arrival { time, state, if_late, place }) = (held.key, held.value);
        let (window, open) = (session_at(time, self.state.gap), &mut self.state.open);
        if let Some(record) = if_late.filter(|_| !open.touches(&key, window, held.time)) {
            let stamp = Stamp { time, watermark: held.time, ..Stamp::untimed(held.origin) };
            return Some(Late {
                record,
                stamp,
                place: place.unwrap_or_else(|| [held.arrival].into()),
            });
        }
        let merge = |total: &mut _, part| self.results.aggregate.merge(total, part);
        open.add(&key, (window, held.time), state, merge);
        None
    }

    /// Passes on late records of one watermark and origin, in the order in which they came.
    fn release(&mut self, records: &mut Vec<Late<L>>, late: &mut impl Next<L>) -> Flow {
        records.sort_by(|a, b| a.place.cmp(&b.place));
        records.drain(..).try_for_each(|Late { record, stamp, place }| {
            let among_held = [in_order(stamp.watermark), u64::MAX, stamp.origin as u64];
            Firing::of(self.results.step).releases(among_held.into_iter().chain(place));
            self.results.step.late(record, stamp, late)
        })
    }

    fn fire(&mut self, watermark: i64, next: &mut impl Next<K::WithWindow<A::Output>>) -> Flow {
        let emit = |key, window, state| self.results.emit_window(key, window, state, next);
        self.state.open.fire(watermark, emit)
    }
}

impl<K: SavedKey, S: Saved, L: Saved> Persist for OpenSessions<K, S, L> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(format_args!("a gap of {}ms", self.gap));
        self.clock.persist(visitor)?;
        self.arrivals.persist::<AsIs>(visitor, "waiting")?;
        self.open.persist(visitor)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<S>("state")?;
        old.holds::<L>("late records")?;
        self.clock.read_format_1(old)?;
        let arrival = |(time, state, if_late)| Arrival { time, state, if_late, place: None };
        self.arrivals.read_format_1(old, arrival)?;
        self.open.read_format_1(old)
    }
}
