//! The trait for aggregates of the user's own.

/// An aggregate of records of type `T`, for the step `using(value)`.
///
/// A job may split a window's records into parts, add each part to a state of its own, and merge
/// those. The result must not depend on how they are split, or on their order. If it does, use `fold`.
///
/// ```
/// # use dataflow_core::Aggregate;
/// /// How many numbers exceed a limit.
/// struct Above(u32);
///
/// impl Aggregate<u32> for Above {
///     type State = u64;
///     type Output = u64;
///
///     fn empty(&self) -> u64 {
///         0
///     }
///
///     fn add(&self, count: &mut u64, number: &u32) {
///         *count += u64::from(*number > self.0);
///     }
///
///     fn merge(&self, count: &mut u64, other: u64) {
///         *count += other;
///     }
///
///     fn finish(&self, count: &u64) -> u64 {
///         *count
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no aggregate of `{T}`",
    label = "`using` takes a value that implements `dataflow::Aggregate<{T}>`",
    note = "implement it, with `empty`, `add`, `merge` and `finish`; for a closure, use `fold`"
)]
pub trait Aggregate<T> {
    /// What is kept for each key and window. Under `#![parallel]` or `#![checkpoint]`, it is also
    /// `Serialize` and `Deserialize`.
    type State: Clone;
    /// The result.
    type Output;

    /// The state of no records.
    fn empty(&self) -> Self::State;

    /// Adds a record.
    fn add(&self, state: &mut Self::State, record: &T);

    /// Adds all the records that `other` stands for.
    fn merge(&self, state: &mut Self::State, other: Self::State);

    /// The result of the records so far.
    fn finish(&self, state: &Self::State) -> Self::Output;
}
