//! `map`, `inspect`, `filter` and `filter_map`. They keep order, time and key.

use crate::protocol::{Step, Stream};

impl<T, K> Stream<T, K> {
    /// Declares `map`.
    #[inline(always)]
    pub fn map<U>(
        self,
        step: Step<'_>,
        mut f: impl FnMut(T) -> U,
    ) -> (impl FnMut(T) -> U, Stream<U, K>) {
        (
            #[inline(always)]
            move |record| step.call(|| f(record)),
            step.yields(),
        )
    }

    /// Declares `inspect`.
    #[inline(always)]
    pub fn inspect(self, step: Step<'_>, mut f: impl FnMut(&T)) -> (impl FnMut(T) -> T, Self) {
        self.map(
            step,
            #[inline(always)]
            move |record| {
                f(&record);
                record
            },
        )
    }

    /// Declares `filter`.
    #[inline(always)]
    pub fn filter(
        self,
        step: Step<'_>,
        mut f: impl FnMut(&T) -> bool,
    ) -> (impl FnMut(T) -> Option<T>, Self) {
        self.filter_map(
            step,
            #[inline(always)]
            move |record| f(&record).then_some(record),
        )
    }

    /// Declares `filter_map`.
    #[inline(always)]
    pub fn filter_map<U>(
        self,
        step: Step<'_>,
        mut f: impl FnMut(T) -> Option<U>,
    ) -> (impl FnMut(T) -> Option<U>, Stream<U, K>) {
        let mut kept = step.tally();
        (
            #[inline(always)]
            move |record| {
                let record = step.call(|| f(record));
                kept.add(record.is_some().into());
                record
            },
            step.yields(),
        )
    }
}
