//! What a window, or a running aggregate, computes.

use super::Flow;

/// Boils records of type `T` down to one value.
pub trait Aggregate<T> {
    /// What is kept for each key and window.
    type State;
    type Output;
    /// Merges two states, if that calls no closure of the user's, and so may be put off.
    const PURE_MERGE: Option<MergeFn<Self::State>> = None;

    fn empty(&self) -> Self::State;
    fn add(&mut self, state: &mut Self::State, record: T);
    /// `None` if the aggregate of no records has no value.
    fn finish(&mut self, state: Self::State) -> Flow<Option<Self::Output>>;

    /// The result so far. An aggregate whose state may be large gives it without a copy of that.
    #[inline(always)]
    fn so_far(&mut self, state: &Self::State) -> Flow<Option<Self::Output>>
    where
        Self::State: Clone,
    {
        self.finish(state.clone())
    }
}

type MergeFn<S> = fn(&mut S, S);

/// An aggregate whose parts can be put together, as sessions and sliding windows need.
pub trait Merge<T>: Aggregate<T> {
    /// Whether the result is the same however the records are grouped into parts.
    const IS_EXACT: bool = true;
    /// Whether its parts must be merged in the order in which their records came.
    const KEEPS_ORDER: bool = false;

    fn merge(&mut self, state: &mut Self::State, later: Self::State);
}
