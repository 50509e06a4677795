//! The rows of the nodes that only a flow, or a job that calls one, has.

use super::rows::step;
use super::{Form, Helper, KeyRule, Step};

/// The call of a flow. An exit for each of its streams comes before it, and an entry for each of
/// its results after it.
pub(crate) static CALL: Step = step("flow", Form::Call).state();
pub(crate) static ENTRY: Step = step("entry", Form::Entry);
pub(crate) static EXIT: Step = step("exit", Form::Exit).key(KeyRule::Drops);

/// Exchanges that the runtime leaves out where it finds no need for them.
pub(crate) static OPTIONAL_EXCHANGE: Step =
    step("exchange", Form::OptionalExchange).choices("optional_transport");
pub(crate) static OPTIONAL_LINE_EXCHANGE: Step =
    step("exchange", Form::OptionalExchange).helper(Helper::Show);
