//! Session windows.
//!
//! Whether an old record joins a session depends on which sessions have fired. So records are
//! applied in the order of their own sources' watermarks, once no input can send one with a lower:
//! that order is the same however the inputs interleave, and on one input it is Flink's.

use std::collections::VecDeque;
use std::time::Duration;

use super::Results;
use crate::Window;
use crate::engine::Timing;
use crate::keys::{Key, Table};
use crate::operators::Rejects;
use crate::operators::aggregates::Merge;
use crate::time::{Clock, END, Held, Hold, Timers};
use crate::wiring::{Flow, Next, Setup, Stamp, Step, Stream};

/// The open sessions.
pub fn sessions<K, S, L>(mut setup: Setup<'_>, gap: Duration) -> OpenSessions<K, S, L> {
    setup.timing(Timing::Originates);
    OpenSessions {
        gap: setup.positive_millis("a session's gap", gap),
        clock: Clock::default(),
        arrivals: Hold::default(),
        sessions: Table::default(),
        timers: Timers::default(),
    }
}

pub struct OpenSessions<K, S, L> {
    gap: i64,
    clock: Clock,
    /// Ordered by watermark.
    arrivals: Hold<(K, Arrival<S, L>)>,
    /// For each key, in order of time.
    sessions: Table<K, VecDeque<(Window, S)>>,
    /// Each key has one that is no later than its first session's end.
    timers: Timers<K>,
}

#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
struct Arrival<S, L> {
    time: i64,
    /// The aggregate of this record alone.
    state: S,
    /// What the late stream gets. It is kept only for a record whose own session would have fired.
    if_late: Option<L>,
}

/// The last time in a session. One that is cut off at the end of `i64` holds that time too.
fn last_time(end: i64) -> i64 {
    if end == END { END } else { end - 1 }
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
    results: Results<'b, T, A>,
    state: &'b mut OpenSessions<K, A::State, L>,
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
        _late: &mut impl Next<L>,
    ) -> Flow {
        let OpenSessions { gap, clock, arrivals, .. } = self.state;
        let if_late = clock
            .has_passed(stamp.watermark, last_time(stamp.time.saturating_add(*gap)))
            .then(|| (self.keep)(&record));
        let mut state = self.results.aggregate.empty();
        self.results.aggregate.add(&mut state, record);
        let arrival = Arrival { time: stamp.time, state, if_late };
        arrivals.push(stamp.watermark, false, stamp.origin, (stamp.key.clone(), arrival));
        Ok(())
    }

    pub fn advance(
        &mut self,
        next: &mut impl Next<K::WithWindow<A::Output>>,
        late: &mut impl Next<L>,
    ) -> Flow {
        let watermark = self.state.clock.advance(self.results.step);
        let sole = self.state.clock.input_is_sole();
        while let Some(held) = self.state.arrivals.pop_if(|own| sole || own < watermark) {
            self.fire(held.time, next)?;
            self.apply(held, late)?;
        }
        self.fire(watermark, next)?;
        let OpenSessions { clock, arrivals, timers, .. } = self.state;
        let due = arrivals.earliest().map(|own| own + 1).into_iter().chain(timers.earliest()).min();
        clock.publish(self.results.step, due, true);
        // A session may grow for ever.
        self.results.step.holds_until(due.map(|_| crate::time::END));
        Ok(())
    }

    fn apply(&mut self, held: Held<(K, Arrival<A::State, L>)>, late: &mut impl Next<L>) -> Flow {
        let (key, Arrival { time, state, if_late }) = held.value;
        let stamp = Stamp { time, watermark: held.time, ..Stamp::untimed(held.origin) };
        let mut window =
            Window { start: stamp.time, end: stamp.time.saturating_add(self.state.gap) };
        let sessions = self.state.sessions.entry(&key, VecDeque::new);
        let first = sessions.partition_point(|(open, _)| open.end < window.start);
        let touched = first..sessions.partition_point(|(open, _)| open.start <= window.end);

        if touched.is_empty() {
            if let Some(record) = if_late {
                if sessions.is_empty() {
                    self.state.sessions.remove(&key);
                }
                return self.results.step.late(record, stamp, late);
            }
            sessions.insert(first, (window, state));
            self.state.timers.set(last_time(window.end), &key, ());
            return Ok(());
        }
        // A record is one gap long, so it touches at most two sessions.
        let bridged = (touched.len() > 1).then(|| sessions.remove(first + 1)).flatten();
        let (open, total) = &mut sessions[first];
        if let Some((later, later_total)) = bridged {
            window.end = later.end;
            self.results.aggregate.merge(total, later_total);
        }
        self.results.aggregate.merge(total, state);
        *open = Window { start: open.start.min(window.start), end: open.end.max(window.end) };
        Ok(())
    }

    fn fire(&mut self, watermark: i64, next: &mut impl Next<K::WithWindow<A::Output>>) -> Flow {
        let OpenSessions { sessions: by_key, timers, .. } = self.state;
        while let Some((time, mut keys)) = timers.pop_due(watermark) {
            for (key, ()) in keys.drain() {
                let Some(sessions) = by_key.get_mut(&key) else { continue };
                let closed = sessions.pop_front_if(|(window, _)| last_time(window.end) <= time);
                match sessions.front() {
                    Some((window, _)) => timers.set(last_time(window.end), &key, ()),
                    None => drop(by_key.remove(&key)),
                }
                if let Some((window, state)) = closed {
                    self.results.emit_window(key, (window, time), state, next)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(feature = "checkpoint")]
const _: () = {
    use crate::checkpoint::{Outcome, Persist, Saved, Shelf};

    impl<K: Key + Saved, S: Saved, L: Saved> Persist for OpenSessions<K, S, L> {
        fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
            shelf.setting(format_args!("a gap of {}ms", self.gap));
            shelf.holds::<S>("state");
            shelf.holds::<L>("late records");
            self.clock.persist(shelf)?;
            self.arrivals.persist(shelf)?;
            self.sessions.persist(shelf)?;
            self.timers.persist(shelf)
        }
    }
};
