//! What the closures of `process` see, and can ask for.

use std::marker::PhantomData;

/// What the closures of `process` are given, beside the key's state.
///
/// `K` is the key, `O` what is emitted, and `C` says whether there are event time and timers.
pub struct Context<'c, K, O, C = WithTimers> {
    pub(super) key: &'c K,
    pub(super) time: i64,
    pub(super) input_ended: bool,
    pub(super) effects: &'c mut Effects<O>,
    pub(super) clock: PhantomData<C>,
}

/// What a closure has asked for, which is carried out when it returns.
pub(super) struct Effects<O> {
    pub emitted: Vec<O>,
    pub commands: Vec<Command>,
}

pub(super) enum Command {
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
