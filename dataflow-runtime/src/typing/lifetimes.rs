//! Words the borrow checker's error for a record that is kept while it borrows from its line.
//!
//! That error takes no message of ours. It does name each of its two lifetimes by the first
//! parameter of the closure that has it, and prints that parameter's type. So the closure's body
//! runs with two empty parameters in front, whose types say what is wrong and hide the runtime's.

use std::marker::PhantomData;

use self::{LineThatNeedsToString as Line, StateThatOutlivesTheLine as State};
use crate::protocol::{Call, Flow};

/// Has the lifetime of the batch's lines.
#[derive(Default)]
pub struct LineThatNeedsToString<'b>(PhantomData<&'b ()>);

/// Has a lifetime that all the steps' state outlives.
#[derive(Clone, Copy, Default)]
pub struct StateThatOutlivesTheLine<'s>(PhantomData<fn(&'s ())>);

impl<'s> StateThatOutlivesTheLine<'s> {
    /// Ties the lifetimes in one step's state to this one.
    #[inline(always)]
    pub fn includes<S: 's>(self, _state: &S) {}
}

/// Calls `body` with the parameters of the job's closure.
#[inline(always)]
pub fn with_named_lifetimes<'a, 's, S, F>(batch: &'a Call<'a>, state: &'a mut S, body: F) -> Flow
where
    F: for<'b> FnOnce(Line<'b>, State<'s>, &'b Call<'b>, &'b mut S) -> Flow,
{
    body(Line(PhantomData), State(PhantomData), batch, state)
}
