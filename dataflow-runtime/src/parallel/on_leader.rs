//! Sources and sinks exist once, on the leader. The other workers declare them only for their types.

use std::ops::{Deref, DerefMut};

use crate::operators::Rejects;
use crate::wiring::Stream;

/// An operator that only the leader has, and only the leader calls.
pub struct OnLeader<O>(Option<O>);

/// Declares a source, if this worker has its state.
#[inline(always)]
pub fn source_on_leader<'b, S, O, T>(
    state: &'b mut Option<S>,
    declare: impl FnOnce(&'b mut S) -> (O, Stream<T>),
) -> (OnLeader<O>, Stream<T>) {
    (sink_on_leader(state, |state| declare(state).0), Stream::new())
}

/// Declares a sink, if this worker has its state.
#[inline(always)]
pub fn sink_on_leader<'b, S, O>(
    state: &'b mut Option<S>,
    declare: impl FnOnce(&'b mut S) -> O,
) -> OnLeader<O> {
    OnLeader(state.as_mut().map(declare))
}

const ELSEWHERE: &str = "only the leader feeds the steps that run on it";

impl<O> Deref for OnLeader<O> {
    type Target = O;

    fn deref(&self) -> &O {
        self.0.as_ref().expect(ELSEWHERE)
    }
}

impl<O> DerefMut for OnLeader<O> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut O {
        self.0.as_mut().expect(ELSEWHERE)
    }
}

impl<O: Rejects> Rejects for OnLeader<O> {
    type Rejected = O::Rejected;
}
