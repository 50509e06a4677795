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
}

type MergeFn<S> = fn(&mut S, S);

/// An aggregate whose parts can be put together, as sessions and sliding windows need.
pub trait Merge<T>: Aggregate<T> {
    /// Whether the result is the same however the records are grouped into parts.
    const IS_EXACT: bool = true;

    fn merge(&mut self, state: &mut Self::State, later: Self::State);
}
