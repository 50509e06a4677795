//! `collect`: gathers the records into the job's result.

use crate::protocol::{Flow, Setup, Step, Stream};

/// The records so far.
pub fn collect<O>(_: Setup<'_>) -> Vec<O> {
    Vec::new()
}

impl<T, K> Stream<T, K> {
    /// Declares `collect`.
    #[inline(always)]
    pub fn collect<O>(
        self,
        step: Step<'_>,
        records: &mut Vec<O>,
        own: impl Fn(T) -> O,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        #[inline(always)]
        move |record| {
            records.push(own(record));
            Ok(())
        }
    }
}
