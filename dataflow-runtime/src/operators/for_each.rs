//! `for_each(f)` and `try_for_each(f)`: call `f` with each record.

use std::fmt::Display;

use crate::protocol::{Choice, ErrorSource, Flow, Step, Stream};

impl<T, K> Stream<T, K> {
    /// Declares `for_each`.
    #[inline(always)]
    pub fn for_each(self, step: Step<'_>, mut f: impl FnMut(T)) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        #[inline(always)]
        move |record| {
            step.call(|| f(record));
            Ok(())
        }
    }

    /// Declares `try_for_each`.
    #[inline(always)]
    pub fn try_for_each<E: Display>(
        self,
        step: Step<'_>,
        mut f: impl FnMut(T) -> Result<(), E>,
        choice: Choice<E, impl ErrorSource<E>>,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        #[inline(always)]
        move |record| choice.check(step, step.call(|| f(record)))
    }
}
