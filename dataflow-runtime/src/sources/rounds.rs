//! `union(for …)`: one source and its steps, made once for each round of a loop.

use std::marker::PhantomData;

use crate::wiring::{Flow, Next, Stamp, Step, Stream, Tag};

/// For each round, the loop's variables and the state of its source and steps.
pub struct Rounds<V, S> {
    variables: Vec<V>,
    states: Vec<S>,
}

impl<V, S> Default for Rounds<V, S> {
    fn default() -> Self {
        Self { variables: Vec::new(), states: Vec::new() }
    }
}

impl<V, S> Rounds<V, S> {
    /// Adds a round.
    pub fn push(&mut self, variables: V, state: S) {
        self.variables.push(variables);
        self.states.push(state);
    }
}

impl<'b> Step<'b> {
    /// Declares the union of a loop. `body` declares, wires and feeds one round, as the job's
    /// closure does the whole graph. Records may borrow the loop's variables.
    #[inline(always)]
    pub fn rounds<V, S, T, F>(
        self,
        rounds: &'b mut Rounds<V, S>,
        mut body: F,
    ) -> (Loop<'b, V, S, T, F>, Stream<T>)
    where
        F: FnMut(&'b V, &'b mut S, &mut dyn Next<T>) -> Flow,
    {
        let Rounds { variables, states } = rounds;
        let mut round =
            variables.iter().zip(states).nth(self.batch.turn.map_or(0, |turn| turn.member));
        if let Some((variables, state)) = round.take_if(|_| self.batch.description.is_some()) {
            let _nothing_is_fed = body(variables, state, &mut |_, _: Stamp<'_>| Ok(()));
        }
        (Loop { round, body, records: PhantomData }, self.yields())
    }
}

pub struct Loop<'b, V, S, T, F> {
    /// The round whose turn it is.
    round: Option<(&'b V, &'b mut S)>,
    body: F,
    records: PhantomData<fn() -> T>,
}

impl<'b, V, S, T, F: FnMut(&'b V, &'b mut S, &mut dyn Next<T>) -> Flow> Loop<'b, V, S, T, F> {
    /// Feeds the batch through the loop's steps to `next`.
    #[inline(always)]
    pub fn feed(&mut self, mut next: impl Next<T>) -> Flow {
        self.round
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
macro_rules! __per_round {
    ($variable:ident) => {{
        #[allow(unused_imports)]
        use $crate::wiring::{Copied as _, Lent as _};
        (&&$crate::wiring::Tag::of($variable)).dataflow_variable($variable)
    }};
}
