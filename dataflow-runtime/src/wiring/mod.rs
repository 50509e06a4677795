//! What an expansion calls, under the name `rt`. None of it is stable.
//!
//! An expansion fills a [`Plan`] with the graph and makes each step's state, once. It then gives
//! the plan one closure, which the engine calls with a [`Batch`] at a time. The closure:
//!
//! 1. **Declares** the steps from source to sink. Each is a method of the [`Stream`] before it
//!    and returns an operator and the next stream. Streams are empty: they only carry types.
//! 2. **Wires** the operators from sink to source, into closures called segments. A segment takes
//!    a record with its [`Stamp`] and returns a [`Flow`].
//! 3. **Feeds** the batch to the segment of its source.
//! 4. **Advances** the operators that hold records back, in graph order, so that they emit what
//!    is due and tell the steps after them how far time has come.
//!
//! Operators live for one batch, so their counters stay in registers and users' closures may
//! borrow from the batch. What must last is in the state that they borrow.

mod checks;
mod choices;
mod closures;
mod expected;
mod failing;
mod lifetimes;
mod majority;
mod owning;
mod plan;
mod showing;
mod stream;

pub use std::cell::RefCell;
pub use std::option::Option::{None, Some};
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;

pub use checks::*;
pub use choices::{Choice, undecided};
pub use closures::*;
pub use expected::*;
pub use failing::{ErrorSource, Fallible, PickErrorSource};
pub use lifetimes::{LineThatNeedsToString, StateThatOutlivesTheLine, with_named_lifetimes};
pub use owning::{Own, Shape, Tag};
pub use plan::{Node, Plan, Setup, Unblamed};
pub use showing::Show;
pub use stream::{Flow, GO_ON, Halt, Next, Stamp, Stream, proceed};

#[cfg(feature = "checkpoint")]
pub use crate::checkpoint::SavingStep;
pub use crate::engine::{Batch, Step};
#[cfg(feature = "kafka")]
pub use crate::kafka::setup::*;
pub use crate::keys::KeyKind;
pub use crate::operators::setup::*;
#[cfg(feature = "parallel")]
pub use crate::parallel::setup::*;
pub use crate::sinks::setup::*;
pub use crate::sources::setup::*;
pub use crate::{
    __default_error as default_error, __error_source as error_source,
    __error_sources as error_sources, __key as key, __owned as owned, __per_member as per_member,
    __show as show, Either,
};
// For the signatures in the library's `reference`.
pub use {crate::text::Line, futures_core, tokio::sync::mpsc};
