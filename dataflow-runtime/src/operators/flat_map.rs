//! `flat_map`. Each item is pushed on before the next is made, so an endless one needs no memory.

use crate::metrics::Tally;
use crate::wiring::{Flow, Next, Stamp, Step, Stream};

#[diagnostic::on_unimplemented(
    message = "`flat_map` needs a closure that returns something to iterate over, not `{Self}`",
    label = "expected an iterator, a collection or an `Option`",
    note = "to turn each record into one other, use `map`"
)]
pub trait Many {
    type Item;

    fn items(self) -> impl Iterator<Item = Self::Item>;
}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator> Many for I {
    type Item = I::Item;

    #[inline(always)]
    fn items(self) -> impl Iterator<Item = I::Item> {
        self.into_iter()
    }
}

impl<T, K> Stream<T, K> {
    /// Declares `flat_map`.
    #[inline(always)]
    pub fn flat_map<I: Many<Item = U>, U, F: FnMut(T) -> I>(
        self,
        step: Step<'_>,
        f: F,
    ) -> (FlatMap<'_, F>, Stream<U, K>) {
        (FlatMap { step, emitted: step.tally(), f }, step.yields())
    }
}

pub struct FlatMap<'b, F> {
    step: Step<'b>,
    emitted: Tally<'b>,
    f: F,
}

impl<F> FlatMap<'_, F> {
    #[inline(always)]
    pub fn push<T, K, I: Many>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<I::Item, K>,
    ) -> Flow
    where
        F: FnMut(T) -> I,
    {
        let mut items = self.step.call(|| (self.f)(record).items());
        while let Some(item) = self.step.call(|| items.next()) {
            self.emitted.add(1);
            next(item, stamp)?;
            self.step.check_cancelled()?;
        }
        Ok(())
    }
}
