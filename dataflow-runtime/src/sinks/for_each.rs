//! `for_each(f)`: calls `f` with each record.

use crate::wiring::{Flow, Step, Stream};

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
}
