//! `process`: state and event-time timers for each key.
//!
//! On one input, timers fire between records just where Flink's do. After a union, they fire
//! between batches, as the lowest watermark moves.

mod context;
mod keys;

use std::marker::PhantomData;

use context::{Clocking, Command, Effects};
pub use context::{Context, Timed, Untimed, WithTimers};
pub use keys::process;
use keys::{Entry, Keys, free};

use dataflow_core::{Error, ErrorKind};

use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::operators::firing::Firing;
use crate::protocol::{Choice, ErrorSource, Fallible, Flow, Next, Stamp, Step, Stream};
use crate::state::Key;
use crate::time::{AFTER_INPUT, LeftOff};

/// How many timers of one key may be set after the input has ended. Time then jumps to its end,
/// so a timer that always sets another would never let the job finish.
const MAX_TIMERS_AFTER_END: u32 = 10_000;

/// How many timers of one key may fire once a stopped job is overdue. Timers that each set the
/// next can take as long as the watermark has jumped.
const MAX_OVERDUE_TIMERS: u32 = 16;

impl<T, K: Key> Stream<T, K> {
    /// Declares `process`.
    #[inline(always)]
    pub fn process<'b, S: Clone, O, C: Clocking, R: Fallible, Q: Fallible>(
        self,
        step: Step<'b>,
        keys: &'b mut Keys<K, S>,
        _clock: C,
        mut on_record: impl FnMut(&mut S, T, &mut Context<'_, K::Owned, O, C>) -> R,
        mut on_timer: impl FnMut(&mut S, &mut Context<'_, K::Owned, O, C>) -> Q,
        (of_record, of_timer): (
            Choice<R::Error, impl ErrorSource<R::Error>>,
            Choice<Q::Error, impl ErrorSource<Q::Error>>,
        ),
    ) -> (
        Process<
            'b,
            K,
            S,
            O,
            C,
            impl FnMut(&mut S, T, &mut Context<'_, K::Owned, O, C>) -> Flow,
            impl FnMut(&mut S, &mut Context<'_, K::Owned, O, C>) -> Flow,
        >,
        Stream<O>,
    ) {
        step.sees_order();
        step.describe(|behavior| behavior.has_timers = C::HAS_TIMERS);
        let effects = Effects { emitted: Vec::new(), commands: Vec::new() };
        let invoker = Invoker { step, emitted: step.tally(), keys, effects, clock: PhantomData };
        let process = Process {
            invoker,
            on_record: move |state: &mut S, record, context: &mut Context<'_, K::Owned, O, C>| {
                of_record.check(step, on_record(state, record, context))
            },
            on_timer: move |state: &mut S, context: &mut Context<'_, K::Owned, O, C>| {
                of_timer.check(step, on_timer(state, context))
            },
        };
        (process, step.yields())
    }
}

pub struct Process<'b, K: Key, S, O, C, F, G> {
    invoker: Invoker<'b, K, S, O, C>,
    on_record: F,
    on_timer: G,
}

impl<K: Key, S: Clone, O, C, F, G> Process<'_, K, S, O, C, F, G>
where
    G: FnMut(&mut S, &mut Context<'_, K::Owned, O, C>) -> Flow,
{
    #[inline(always)]
    pub fn push<T>(&mut self, record: T, stamp: Stamp<'_, K>, next: &mut impl Next<O>) -> Flow
    where
        F: FnMut(&mut S, T, &mut Context<'_, K::Owned, O, C>) -> Flow,
    {
        self.reach(stamp.watermark, next)?;
        if let Keys { expiry: Some(expiry), entries, .. } = self.invoker.keys
            && expiry.renew_by(stamp)
        {
            free(entries, stamp.key);
        }
        self.invoker.call(
            stamp,
            false,
            |state, context| (self.on_record)(state, record, context),
            next,
        )
    }

    /// Notes the watermark of the next record, which may be for another worker.
    #[inline(always)]
    pub fn reach(&mut self, watermark: i64, next: &mut impl Next<O>) -> Flow {
        let clock = &mut self.invoker.keys.clock;
        if watermark > clock.watermark && clock.input_is_sole() {
            let before = std::mem::replace(&mut clock.watermark, watermark);
            self.fire(before, next)?;
        }
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<O>) -> Flow {
        let before = self.invoker.keys.clock.watermark;
        if self.invoker.keys.clock.advance(self.invoker.step) > before {
            self.fire(before, next)?;
        }
        let Keys { clock, timers, entries, expiry, .. } = self.invoker.keys;
        if let Some(expiry) = expiry {
            expiry.sweep(clock.watermark, |key| free(entries, key));
        }
        clock.publish(self.invoker.step, timers.index.earliest(), clock.input_is_sole());
        Ok(())
    }

    /// Fires the timers that are due now that the watermark has moved on from `before`.
    #[inline]
    fn fire(&mut self, mut before: i64, next: &mut impl Next<O>) -> Flow {
        // The last records may share a batch with the end. Their timers fire as if they did not.
        if is_at_end(&self.invoker.keys.clock)
            && let Some(LeftOff(last, _)) = self.invoker.step.task().left_off(self.invoker.step.id)
            && (before + 1..self.invoker.keys.clock.watermark).contains(&last)
        {
            let end = std::mem::replace(&mut self.invoker.keys.clock.watermark, last);
            self.fire_due(before, next)?;
            (before, self.invoker.keys.clock.watermark) = (last, end);
        }
        self.fire_due(before, next)
    }

    #[inline]
    fn fire_due(&mut self, before: i64, next: &mut impl Next<O>) -> Flow {
        // One that was set in the past is due with the first move of the watermark.
        let mut due = before.saturating_add(1);
        // The latest time that has fired, and how often timers have since been set at or before it.
        let (mut latest, mut pass) = (None, 0);
        let firing = Firing::of(self.invoker.step);
        let (watermark, by_place) = (self.invoker.keys.clock.watermark, firing.is_by_place::<K>());
        while let Some(timers) = self.invoker.keys.timers.index.pop_due(watermark, by_place) {
            self.invoker.step.check_cancelled()?;
            let time = timers.time;
            due = due.max(time);
            pass = if Some(time) > latest { 0 } else { pass + u64::from(!timers.is_continued) };
            latest = latest.max(Some(time));
            for key in timers.keys.into_keys() {
                firing.fires_in_pass(latest.unwrap_or(time), pass, &key);
                let stamp = Stamp { key: &key, time, watermark: due - 1, origin: 0, clock: None };
                self.invoker.call(stamp, true, &mut self.on_timer, next)?;
            }
        }
        Ok(())
    }
}

/// Whether time has jumped to its end, or to the results of `all` and count windows just before.
fn is_at_end(clock: &Clock) -> bool {
    clock.watermark >= AFTER_INPUT - 1
}

/// Calls a closure for one key, and carries out what it asks for.
struct Invoker<'b, K: Key, S, O, C> {
    step: Step<'b>,
    emitted: Tally<'b>,
    keys: &'b mut Keys<K, S>,
    effects: Effects<O>,
    clock: PhantomData<C>,
}

impl<K: Key, S: Clone, O, C> Invoker<'_, K, S, O, C> {
    /// For a timer, the origin in `stamp` is that of the record which has set it.
    #[inline(always)]
    fn call(
        &mut self,
        mut stamp: Stamp<'_, K>,
        is_timer: bool,
        closure: impl FnOnce(&mut S, &mut Context<'_, K::Owned, O, C>) -> Flow,
        next: &mut impl Next<O>,
    ) -> Flow {
        let Keys { init, clock, entries, timers, .. } = self.keys;
        let entry = match is_timer {
            true => entries.get_mut(stamp.key),
            false => Some(
                entries
                    .entry(stamp.key, || Entry::new(stamp.key.clone().into_owned(), init.clone())),
            ),
        };
        let Some(entry) = entry else { return Ok(()) };
        if is_timer {
            let Some(origin) = timers.take((stamp.key, &mut entry.timers), stamp.time) else {
                if entry.is_forgotten && entry.timers.is_empty() {
                    entries.remove(stamp.key);
                }
                return Ok(());
            };
            stamp.origin = origin;
            entry.overdue_timers += u32::from(self.step.task().control().is_overdue());
            if entry.overdue_timers > MAX_OVERDUE_TIMERS {
                let undelivered = format!("the timers from {} on have not fired", stamp.time);
                return Err(self.step.overrun(&undelivered));
            }
        }
        entry.is_forgotten = false;
        let (time, input_ended) = (stamp.time, is_at_end(clock));
        let mut context = Context {
            key: &entry.key,
            time,
            input_ended,
            effects: &mut self.effects,
            clock: PhantomData,
        };
        let outcome = self.step.call(|| closure(&mut entry.state, &mut context));

        if !self.effects.commands.is_empty() {
            self.carry_out(stamp)?;
        }
        if self.effects.emitted.is_empty() {
            return outcome;
        }

        // What a closure emitted before it failed goes through, as the records before it have.
        let flow = self.effects.emitted.drain(..).try_for_each(|record| {
            self.emitted.add(1);
            next(record, stamp.unkeyed())
        });

        outcome.and(flow)
    }

    fn carry_out(&mut self, stamp: Stamp<'_, K>) -> Flow {
        let Keys { init, clock, entries, timers, .. } = self.keys;
        let Some(entry) = entries.get_mut(stamp.key) else { return Ok(()) };
        let mut forgotten = false;
        for command in self.effects.commands.drain(..) {
            let own = (stamp.key, &mut entry.timers);
            match command {
                Command::Set(time) => {
                    let is_new = timers.set(own, time, stamp.origin);
                    entry.timers_after_end += u32::from(is_new && is_at_end(clock));
                }
                Command::Cancel(time) => timers.cancel(own, time),
                Command::Forget => {
                    timers.forget(own);
                    forgotten = true;
                }
            }
        }
        if entry.timers_after_end > MAX_TIMERS_AFTER_END {
            let message = format!(
                "one key has set {MAX_TIMERS_AFTER_END} timers since the input ended, so the job \
                 would never finish. Set the next timer only `if !ctx.input_ended()`"
            );
            return Err(self.step.fail_with(Error::new(ErrorKind::Limit, message)));
        }
        match forgotten {
            true if entry.timers.is_empty() => drop(entries.remove(stamp.key)),
            true => (entry.state, entry.is_forgotten) = (init.clone(), true),
            false => {}
        }
        Ok(())
    }
}
