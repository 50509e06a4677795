//! `union(for …)`: one source and its steps, made once for each member of a loop.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::protocol::{Flow, Next, Stamp, Step, Stream, Tag};

/// For each member, the loop's variables and the state of its source and steps.
#[derive(Clone)]
pub struct Members<L, S> {
    variables: L,
    states: Vec<S>,
}

impl<V, S> Default for Members<Vec<V>, S> {
    fn default() -> Self {
        Self { variables: Vec::new(), states: Vec::new() }
    }
}

impl<V, S> Members<Vec<V>, S> {
    /// Adds a member.
    pub fn push(&mut self, variables: V, state: S) {
        self.variables.push(variables);
        self.states.push(state);
    }

    /// Lets each task have a clone, with the same variables.
    pub fn share(self) -> Members<std::sync::Arc<[V]>, S> {
        Members { variables: self.variables.into(), states: self.states }
    }
}

impl<'b> Step<'b> {
    /// Declares the union of a loop. `body` declares, wires and feeds one member, as the job's
    /// closure does the whole graph. Records may borrow the loop's variables.
    #[inline(always)]
    pub fn members<V, S, T, F>(
        self,
        members: &'b mut Members<impl Deref<Target = [V]>, S>,
        mut body: F,
    ) -> (Loop<'b, V, S, T, F>, Stream<T>)
    where
        F: FnMut(&'b V, &'b mut S, &mut dyn Next<T>) -> Flow,
    {
        let Members { variables, states } = members;
        let mut member =
            variables.iter().zip(states).nth(self.call.chunk().map_or(0, |chunk| chunk.member));
        if let Some((variables, state)) = member.take_if(|_| self.call.is_describing()) {
            let _nothing_is_fed = body(variables, state, &mut |_, _: Stamp<'_>| Ok(()));
        }
        (Loop { member, body, records: PhantomData }, self.yields())
    }
}

pub struct Loop<'b, V, S, T, F> {
    /// The member whose turn it is.
    member: Option<(&'b V, &'b mut S)>,
    body: F,
    records: PhantomData<fn() -> T>,
}

impl<'b, V, S, T, F: FnMut(&'b V, &'b mut S, &mut dyn Next<T>) -> Flow> Loop<'b, V, S, T, F> {
    /// Feeds the batch through the loop's steps to `next`.
    #[inline(always)]
    pub fn feed(&mut self, mut next: impl Next<T>) -> Flow {
        self.member
            .take()
            .map_or(Ok(()), |(variables, state)| (self.body)(variables, state, &mut next))
    }
}

/// Gives steps a copy of a loop variable that is `Copy`.
pub trait Copied<T: Copy> {
    /// The copy.
    fn dataflow_variable(&self, variable: &T) -> T {
        *variable
    }
}

impl<T: Copy> Copied<T> for &Tag<T> {}

/// Gives steps a reference to any other loop variable.
pub trait Lent<T> {
    /// The reference.
    fn dataflow_variable<'v>(&self, variable: &'v T) -> &'v T {
        variable
    }
}

impl<T> Lent<T> for Tag<T> {}

/// A loop variable as its steps see it.
#[doc(hidden)]
#[macro_export]
macro_rules! __per_member {
    ($variable:ident) => {{
        #[allow(unused_imports)]
        use $crate::wiring::{Copied as _, Lent as _};
        (&&$crate::wiring::Tag::of($variable)).dataflow_variable($variable)
    }};
}
