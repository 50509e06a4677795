//! `collect`: gathers the records into the job's result.

use crate::protocol::{Flow, Setup, Step, Stream};
use crate::state::Collected;

/// The records so far.
pub fn collect<O>(_: Setup<'_>) -> Collected<O> {
    Collected::default()
}

/// The result of `collect`.
pub fn collected<O>(state: Collected<O>) -> Vec<O> {
    state.records
}

impl<T, K> Stream<T, K> {
    /// Declares `collect`.
    #[inline(always)]
    pub fn collect<O>(
        self,
        step: Step<'_>,
        state: &mut Collected<O>,
        own: impl Fn(T) -> O,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let records = &mut state.records;
        #[inline(always)]
        move |record| {
            records.push(own(record));
            Ok(())
        }
    }
}
