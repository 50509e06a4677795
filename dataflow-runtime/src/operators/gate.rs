//! Lets a named stream into a branch of an `if`, if that is the chosen one.

use crate::protocol::{Step, Stream};

impl<T, K> Stream<T, K> {
    /// Declares a gate.
    #[inline(always)]
    pub fn gate(self, step: Step<'_>) -> (impl FnMut(T) -> Option<T>, Self) {
        let is_open = !step.behavior().is_left_out;
        self.filter(step, move |_| is_open)
    }
}
