//! `flat_map`. Each item is pushed on before the next is made, so an endless one needs no memory.

use crate::metrics::Tally;
use crate::protocol::{Flow, Next, Stamp, Step, Stream};
use crate::typing::Many;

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
        let mut overdue_items = 0;
        while let Some(item) = self.step.call(|| items.next()) {
            self.emitted.add(1);
            next(item, stamp)?;
            if self.step.task().control().is_interrupted() {
                check_interrupted(self.step, &mut overdue_items)?;
            }
        }
        Ok(())
    }
}

/// Keeps a record that never ends from holding up a job that has been stopped.
#[cold]
fn check_interrupted(step: Step<'_>, overdue_items: &mut u32) -> Flow {
    const MAX_OVERDUE_ITEMS: u32 = 10_000;
    step.check_cancelled()?;
    *overdue_items += u32::from(step.task().control().is_overdue());
    if *overdue_items > MAX_OVERDUE_ITEMS {
        return Err(step.overrun("the rest of this record's items were not delivered"));
    }
    Ok(())
}
