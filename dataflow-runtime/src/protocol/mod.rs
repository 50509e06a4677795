//! What operators, workers and expansions share.
//!
//! An expansion fills a plan with the graph and makes each step's state, once. It then gives the
//! plan one closure, which a [`Task`] calls with one [`Trigger`] at a time. The closure:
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

mod aggregate;
mod call;
mod caller;
mod choices;
mod control;
mod either;
mod erased;
mod failing;
mod feed;
mod in_flight;
mod inputs;
mod owning;
mod prefilter;
mod rank;
mod requests;
mod setup;
mod step;
mod stream;
mod task;
mod value;
mod waiting;
mod writers;

pub use aggregate::{Aggregate, Merge};
pub use call::Call;
pub(crate) use call::{Chunk, Numbering, Provenance, Trigger};
pub(crate) use caller::Caller;
pub use choices::{Choice, undecided};
pub(crate) use control::{Control, STOP_GRACE, Service, Unparker};
pub use either::Either;
pub use erased::TypeKey;
pub(crate) use erased::{Erased, Keyed};
pub use failing::{ErrorSource, Fallible, PickErrorSource};
pub(crate) use feed::AnyBatch;
pub(crate) use inputs::{Event, Input, InputKind, NewSplit, Phase, ReadReport};
pub(crate) use owning::NotYetInferred;
pub use owning::{Own, Shape, Tag};
pub(crate) use prefilter::Needles;
pub(crate) use rank::Rank;
pub(crate) use requests::{Answer, Requests};
pub(crate) use setup::Draft;
pub use setup::Setup;
pub use step::{Rejects, Step};
pub use stream::{Flow, GO_ON, Halt, Next, NoKey, Stamp, Stream, proceed};
pub(crate) use task::{Body, Duty, Task, Unwinding};
pub(crate) use value::AnyValue;
pub(crate) use waiting::race;
pub(crate) use writers::{AnyWriter, OpenWriter};
pub use writers::{Output, Routing, WriterKey};

/// What running a job returns.
pub type Result<T, E = dataflow_core::Error> = std::result::Result<T, E>;
