//! `process`: state and event-time timers for each key.
//!
//! On one input, timers fire between records just where Flink's do. After a union, they fire
//! between batches, as the lowest watermark moves.

use std::marker::PhantomData;

use dataflow_core::{Error, ErrorKind};

use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::operators::firing::Firing;
use crate::protocol::{Choice, ErrorSource, Fallible, Flow, Next, Setup, Stamp, Step, Stream};
use crate::state::{Key, Outcome, Persist, Saved, SavedKey, StateVisitor, Table, Timeline, Timers};
use crate::time::{AFTER_INPUT, LeftOff};

/// How many timers of one key may be set after the input has ended. Time then jumps to its end,
/// so a timer that always sets another would never let the job finish.
const MAX_TIMERS_AFTER_END: u32 = 10_000;

/// How many timers of one key may fire once a stopped job is overdue. Timers that each set the
/// next can take as long as the watermark has jumped.
const MAX_OVERDUE_TIMERS: u32 = 16;

/// What the closures of `process` are given, beside the key's state.
///
/// `K` is the key, `O` what is emitted, and `C` says whether there are event time and timers.
pub struct Context<'c, K, O, C = WithTimers> {
    key: &'c K,
    time: i64,
    input_ended: bool,
    effects: &'c mut Effects<O>,
    clock: PhantomData<C>,
}

/// What a closure has asked for, which is carried out when it returns.
struct Effects<O> {
    emitted: Vec<O>,
    commands: Vec<Command>,
}

enum Command {
    Set(i64),
    Cancel(i64),
    Forget,
}

/// Says whether a `process` has event time and timers.
pub trait Clocking {
    const HAS_TIMERS: bool = false;
}

impl Clocking for Untimed {}
impl Clocking for Timed {}
impl Clocking for WithTimers {
    const HAS_TIMERS: bool = true;
}

/// A `process` on a stream with no event time.
pub struct Untimed;
/// A `process` with event time but no `on_timer`.
pub struct Timed;
/// A `process` with `on_timer`.
pub struct WithTimers;

#[diagnostic::on_unimplemented(
    message = "this stream has no event time",
    label = "this asks for the record's time",
    note = "put `timestamps(|record| millis, lag = 1s)` or `arrival_time` before `process`"
)]
pub trait HasTime {}

#[diagnostic::do_not_recommend]
impl HasTime for Timed {}
#[diagnostic::do_not_recommend]
impl HasTime for WithTimers {}

#[diagnostic::on_unimplemented(
    message = "this `process` has no `on_timer`, so its timers would do nothing",
    label = "this needs a timer",
    note = "add `on_timer = |state, ctx| …` to `process`"
)]
pub trait HasTimers {}

#[diagnostic::do_not_recommend]
impl HasTimers for WithTimers {}

impl<'c, K, O, C> Context<'c, K, O, C> {
    /// The key of the record or the timer.
    pub fn key(&self) -> &'c K {
        self.key
    }

    /// The event time of the record or the timer, in milliseconds.
    pub fn time(&self) -> i64
    where
        C: HasTime,
    {
        self.time
    }

    /// Whether this timer fires because the input has ended. One that repeats should then stop.
    pub fn input_ended(&self) -> bool {
        self.input_ended
    }

    /// Yields a record, with the current time.
    pub fn emit(&mut self, record: O) {
        self.effects.emitted.push(record);
    }

    /// Has `on_timer` called for this key once the watermark reaches `time`. A key has at most one
    /// timer for each time.
    pub fn set_timer(&mut self, time: i64)
    where
        C: HasTimers,
    {
        self.effects.commands.push(Command::Set(time));
    }

    /// Removes this key's timer for `time`, if it has one.
    pub fn cancel_timer(&mut self, time: i64)
    where
        C: HasTimers,
    {
        self.effects.commands.push(Command::Cancel(time));
    }

    /// Frees this key's state and timers. Its next record starts from the initial state.
    pub fn forget(&mut self) {
        self.effects.commands.push(Command::Forget);
    }
}

/// The state and timers of every key.
pub fn process<K: Key, S>(mut setup: Setup<'_>, init: S) -> Keys<K, S> {
    setup.timing(Timing::Holds);
    Keys { init, clock: Clock::default(), entries: Table::default(), timers: Timers::default() }
}

pub struct Keys<K: Key, S> {
    init: S,
    clock: Clock,
    entries: Table<K, Entry<K::Owned, S>>,
    /// Each carries the origin of the record that set it.
    timers: Timers<K, usize>,
}

struct Entry<K, S> {
    key: K,
    state: S,
    timers: Timeline<()>,
    timers_after_end: u32,
    /// How many of its timers have fired since a stopped job should have ended.
    overdue_timers: u32,
}

impl<K, S> Entry<K, S> {
    fn new(key: K, state: S, timers: Timeline<()>) -> Self {
        Self { key, state, timers, timers_after_end: 0, overdue_timers: 0 }
    }

    /// Returns whether it had a timer at `time`.
    #[inline]
    fn remove_timer(&mut self, time: i64) -> bool {
        self.timers.remove_last_until(time, |last, ()| last == time).is_some()
    }
}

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
        let Keys { clock, timers, .. } = &*self.invoker.keys;
        clock.publish(self.invoker.step, timers.earliest(), clock.input_is_sole());
        Ok(())
    }

    /// Fires the timers that are due now that the watermark has moved on from `before`.
    #[inline]
    fn fire(&mut self, mut before: i64, next: &mut impl Next<O>) -> Flow {
        // The last records may share a batch with the end. Their timers fire as if they did not.
        if is_at_end(&self.invoker.keys.clock)
            && let Some(LeftOff(last, _)) = self.invoker.step.input_progress().left_off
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
        while let Some((time, keys)) =
            self.invoker.keys.timers.pop_due(self.invoker.keys.clock.watermark)
        {
            self.invoker.step.check_cancelled()?;
            let firing = Firing::of(self.invoker.step);
            due = due.max(time);
            pass = if Some(time) > latest { 0 } else { pass + 1 };
            latest = latest.max(Some(time));
            for (key, origin) in firing.order(keys) {
                firing.fires_in_pass(latest.unwrap_or(time), pass, &key);
                let stamp = Stamp { key: &key, time, watermark: due - 1, origin, clock: None };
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
    #[inline(always)]
    fn call(
        &mut self,
        stamp: Stamp<'_, K>,
        is_timer: bool,
        closure: impl FnOnce(&mut S, &mut Context<'_, K::Owned, O, C>) -> Flow,
        next: &mut impl Next<O>,
    ) -> Flow {
        let Keys { init, clock, entries, .. } = self.keys;
        let entry = entries.entry(stamp.key, || {
            Entry::new(stamp.key.clone().into_owned(), init.clone(), Timeline::default())
        });
        if is_timer {
            entry.remove_timer(stamp.time);
            entry.overdue_timers += u32::from(self.step.task().control().is_overdue());
            if entry.overdue_timers > MAX_OVERDUE_TIMERS {
                let undelivered = format!("the timers from {} on have not fired", stamp.time);
                return Err(self.step.overrun(&undelivered));
            }
        }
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
        let Keys { init, clock, entries, timers } = self.keys;
        let Some(entry) = entries.get_mut(stamp.key) else { return Ok(()) };
        let mut forgotten = false;
        for command in self.effects.commands.drain(..) {
            match command {
                Command::Set(time) => {
                    if entry.timers.last_until(time).is_none_or(|(last, ())| last != time) {
                        entry.timers.insert(time, ());
                        entry.timers_after_end += u32::from(is_at_end(clock));
                        timers.set(time, stamp.key, stamp.origin);
                    }
                }
                Command::Cancel(time) => {
                    if entry.remove_timer(time) {
                        timers.cancel(time, stamp.key);
                    }
                }
                Command::Forget => {
                    let own = std::mem::take(&mut entry.timers);
                    own.iter_from(i64::MIN).for_each(|(time, ())| timers.cancel(time, stamp.key));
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
            true if entry.timers.first().is_none() => drop(entries.remove(stamp.key)),
            true => entry.state = init.clone(),
            false => {}
        }
        Ok(())
    }
}

impl<K: SavedKey, S: Saved> Persist for Keys<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.holds::<S>("state");
        visitor.save_each(
            self.entries.iter().map(|(key, entry)| (key, (&entry.state, &entry.timers))),
        )?;
        visitor.restore_keyed(|_, key: K, (state, timers)| {
            self.entries.entry(&key, || Entry::new(key.clone().into_owned(), state, timers));
        })?;
        self.clock.persist(visitor)?;
        self.timers.persist(visitor)
    }
}
