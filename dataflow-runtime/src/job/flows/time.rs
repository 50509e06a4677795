//! Event time across the ends of flows.
//!
//! The macro cannot tell whether a flow's result has event time, so the flow's type says, and rustc
//! checks it. Where even that does not know, the job is checked as it is built.

use super::joining::Joined;
use super::{Part, TimeRule};
use crate::graph::Role;
use crate::job::Plan;
use crate::operators::setup::{Timed, Untimed};

/// A stream has event time, or a parameter asks for it.
#[derive(Clone, Copy, Default)]
pub struct HasTime;

/// A stream has none.
#[derive(Clone, Copy, Default)]
pub struct NoTime;

/// A stream may have it or not.
#[derive(Clone, Copy, Default)]
pub struct AnyTime;

/// A flow's result has it if the first input has.
#[derive(Clone, Copy, Default)]
pub struct AsFirstInput;

/// What a flow says of a result's time, given that of its first input.
pub trait Promise<First> {
    type Time: Default;
}

impl<First: Default> Promise<First> for AsFirstInput {
    type Time = First;
}

/// What is known of a stream's time.
pub trait Known {
    /// The marker of a `process` on it.
    type Clock;
    const CLOCK: Self::Clock;
}

macro_rules! known {
    ($($Time:ident => $Clock:ident),*) => {$(
        impl Known for $Time {
            type Clock = $Clock;
            const CLOCK: $Clock = $Clock;
        }

        impl<First> Promise<First> for $Time {
            type Time = Self;
        }
    )*};
}

known!(HasTime => Timed, NoTime => Untimed, AnyTime => Untimed);

#[diagnostic::on_unimplemented(
    message = "event time is needed here, but this stream has no timestamps",
    label = "neither the flow before this nor its input gives event time",
    note = "before it, add `timestamps(|record| millis, lag = 1s)`, or `arrival_time` for the wall clock"
)]
pub trait MayHaveTime {}

#[diagnostic::on_unimplemented(
    message = "this flow needs event time, but the stream that it is given has no timestamps",
    label = "the flow takes this as `Timed<…>`",
    note = "before it, add `timestamps(|record| millis, lag = 1s)`, or `arrival_time` for the wall clock"
)]
pub trait Satisfies<Parameter> {}

#[diagnostic::on_unimplemented(
    message = "cannot combine a stream that has event time and one that has none",
    label = "only one of this and the first input has timestamps",
    note = "no window after them could fire; give the other event time too, with `timestamps(|record| millis, lag = 1s)` or `arrival_time`"
)]
pub trait Agrees<Other> {}

macro_rules! holds {
    ($($Trait:path: $($Time:ident)*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl $Trait for $Time {}
    )*)*};
}

holds! {
    MayHaveTime: HasTime AnyTime;
    Satisfies<HasTime>: HasTime AnyTime;
    Satisfies<AnyTime>: HasTime NoTime AnyTime;
    Agrees<HasTime>: HasTime AnyTime;
    Agrees<NoTime>: NoTime AnyTime;
    Agrees<AnyTime>: HasTime NoTime AnyTime;
}

/// Checks the input of a step that needs event time.
#[inline(always)]
pub fn needs_time(_: impl MayHaveTime) {}

/// Checks a stream that a flow is given.
#[inline(always)]
pub fn input_time<Parameter>(_: Parameter, _: impl Satisfies<Parameter>) {}

/// Checks two inputs of a union or a `connect`.
#[inline(always)]
pub fn same_time<First>(_: First, _: impl Agrees<First>) {}

/// The time of a flow's result.
#[inline(always)]
pub fn result_time<First, P: Promise<First>>(_: P, _: First) -> P::Time {
    Default::default()
}

/// The marker of a `process` after a flow.
#[inline(always)]
pub fn clock_of<T: Known>(_: T) -> T::Clock {
    T::CLOCK
}

/// Refuses a job that lacks event time where the types could not tell.
pub(super) fn check(plan: &mut Plan<'_>, joined: &[Joined]) {
    // `None` fits both.
    let mut has_time: Vec<Option<bool>> = Vec::new();
    for Joined { outline, file, inputs, .. } in joined {
        let inputs = if outline.time == TimeRule::KeepsFirst { &inputs[..1] } else { inputs };
        let any = |has| inputs.iter().any(|&input| has_time[input] == Some(has));
        let (timed, untimed) = (any(true), any(false));
        let problem = match outline.time {
            TimeRule::Needs if untimed => Some("needs event time, but its input has none"),
            _ if timed && untimed => {
                Some("combines a stream that has event time and one that has none")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            let line = outline.line;
            let what = if outline.part == Part::Entry { outline.text } else { outline.kind };
            plan.refuse(format_args!(
                "`{what}` at {file}:{line} {problem}. Add `timestamps` or `arrival_time` before it"
            ));
        }
        let owner = inputs.first().map(|&input| &joined[input]);
        has_time.push(match owner {
            // A record that `timestamps` refuses keeps the time that it had.
            Some(owner)
                if outline.part == Part::Node(Role::SideOutput)
                    && owner.outline.time == TimeRule::Gives =>
            {
                has_time[owner.inputs[0]]
            }
            _ if timed || outline.time == TimeRule::Gives => Some(true),
            _ => {
                (untimed || inputs.is_empty() && outline.time != TimeRule::Either).then_some(false)
            }
        });
    }
}
