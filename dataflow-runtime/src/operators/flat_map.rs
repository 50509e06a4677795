//! `flat_map`. Each item is pushed on before the next is made, so an endless one needs no memory.

use crate::metrics::Tally;
use crate::wiring::{Flow, Many, Next, Stamp, Step, Stream};

impl<T, K> Stream<T, K> {
    /// Declares `flat_map`.
    #[inline(always)]
    pub fn flat_map<M: Many<Proof, Same = I>, Proof, I: IntoIterator<Item = U>, U>(
        self,
        step: Step<'_>,
        mut f: impl FnMut(T) -> M,
    ) -> (FlatMap<'_, impl FnMut(T) -> I>, Stream<U, K>) {
        (FlatMap { step, emitted: step.tally(), f: move |record| f(record).pass() }, step.yields())
    }
}

pub struct FlatMap<'b, F> {
    step: Step<'b>,
    emitted: Tally<'b>,
    f: F,
}

impl<F> FlatMap<'_, F> {
    #[inline(always)]
    pub fn push<T, K, I: IntoIterator>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<I::Item, K>,
    ) -> Flow
    where
        F: FnMut(T) -> I,
    {
        let mut items = self.step.call(|| (self.f)(record).into_iter());
        while let Some(item) = self.step.call(|| items.next()) {
            self.emitted.add(1);
            next(item, stamp)?;
            self.step.check_cancelled()?;
        }
        Ok(())
    }
}
