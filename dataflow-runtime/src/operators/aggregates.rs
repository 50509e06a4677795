//! `count`, `min`, `max`, `reduce` and `fold`: what a window, or a running aggregate, computes.

use std::collections::VecDeque;
use std::mem;

use super::summaries::Part;
use crate::protocol::{Aggregate, Flow, Merge, Step, Stream};

impl<T, K> Stream<T, K> {
    /// `count`.
    #[inline(always)]
    pub fn count(self, _: Step<'_>) -> Count {
        Count
    }

    /// `min`. NaN loses to any number, as in `f64::min`.
    #[inline(always)]
    pub fn min<V: PartialOrd>(
        self,
        step: Step<'_>,
        value_of: impl FnMut(&T) -> V,
    ) -> Extreme<'_, impl FnMut(&T) -> V, false> {
        Extreme { step, value_of }
    }

    /// `max`. NaN loses to any number, as in `f64::max`.
    #[inline(always)]
    pub fn max<V: PartialOrd>(
        self,
        step: Step<'_>,
        value_of: impl FnMut(&T) -> V,
    ) -> Extreme<'_, impl FnMut(&T) -> V, true> {
        Extreme { step, value_of }
    }

    /// `reduce`.
    #[inline(always)]
    pub fn reduce<O, L: FnMut(T) -> O, C: FnMut(O, O) -> O>(
        self,
        step: Step<'_>,
        own: L,
        combine: C,
    ) -> Reduce<'_, L, C> {
        step.sees_order();
        Reduce { step, lift: own, combine }
    }

    /// `fold`.
    #[inline(always)]
    pub fn fold<'b, A: Clone, F: FnMut(A, T) -> A>(
        self,
        step: Step<'b>,
        init: &'b A,
        f: F,
    ) -> Fold<'b, A, F> {
        step.sees_order();
        Fold { step, init, spare: None, f }
    }

    /// `fold` over a session. Folds cannot be merged, so it keeps the records until the session closes.
    #[inline(always)]
    pub fn fold_later<'b, O, L: FnMut(T) -> O, A: Clone, F: FnMut(A, O) -> A>(
        self,
        step: Step<'b>,
        own: L,
        init: &'b A,
        f: F,
    ) -> FoldLater<'b, L, A, F> {
        step.sees_order();
        FoldLater { step, own, init, f }
    }
}

pub struct Count;

impl<T> Aggregate<T> for Count {
    type State = u64;
    type Output = u64;
    const PURE_MERGE: Option<fn(&mut u64, u64)> = Some(|count, later| *count += later);

    #[inline(always)]
    fn empty(&self) -> u64 {
        0
    }

    #[inline(always)]
    fn add(&mut self, count: &mut u64, _: T) {
        *count += 1;
    }

    #[inline(always)]
    fn finish(&mut self, count: u64) -> Flow<Option<u64>> {
        Ok(Some(count))
    }
}

impl<T> Merge<T> for Count {
    #[inline(always)]
    fn merge(&mut self, count: &mut u64, later: u64) {
        *count += later;
    }
}

impl<T> Part<T> for Count {
    #[inline(always)]
    fn observe(&mut self, count: &mut u64, _: &T) {
        *count += 1;
    }
}

/// `max`, or `min`.
pub struct Extreme<'b, F, const IS_MAX: bool> {
    step: Step<'b>,
    value_of: F,
}

impl<F, const IS_MAX: bool> Extreme<'_, F, IS_MAX> {
    #[inline(always)]
    fn keep_better<V: PartialOrd>(best: &mut Option<V>, later: Option<V>) {
        let Some(later) = later else { return };
        let is_beaten = |best: &V| {
            let is_nan = || best.partial_cmp(best).is_none();
            (if IS_MAX { later > *best } else { later < *best }) || is_nan()
        };
        if best.as_ref().is_none_or(is_beaten) {
            *best = Some(later);
        }
    }
}

impl<T, V: PartialOrd, F: FnMut(&T) -> V, const IS_MAX: bool> Aggregate<T>
    for Extreme<'_, F, IS_MAX>
{
    type State = Option<V>;
    type Output = V;
    const PURE_MERGE: Option<fn(&mut Option<V>, Option<V>)> = Some(Self::keep_better);

    #[inline(always)]
    fn empty(&self) -> Option<V> {
        None
    }

    #[inline(always)]
    fn add(&mut self, best: &mut Option<V>, record: T) {
        self.step.call(|| Self::keep_better(best, Some((self.value_of)(&record))));
    }

    #[inline(always)]
    fn finish(&mut self, best: Option<V>) -> Flow<Option<V>> {
        Ok(best)
    }
}

impl<T, V: PartialOrd, F: FnMut(&T) -> V, const IS_MAX: bool> Merge<T> for Extreme<'_, F, IS_MAX> {
    #[inline(always)]
    fn merge(&mut self, best: &mut Option<V>, later: Option<V>) {
        self.step.call(|| Self::keep_better(best, later));
    }
}

impl<T, V: PartialOrd + Clone, F: FnMut(&T) -> V, const IS_MAX: bool> Part<T>
    for Extreme<'_, F, IS_MAX>
{
    #[inline(always)]
    fn observe(&mut self, best: &mut Option<V>, record: &T) {
        self.step.call(|| Self::keep_better(best, Some((self.value_of)(record))));
    }
}

pub struct Reduce<'b, L, C> {
    step: Step<'b>,
    lift: L,
    combine: C,
}

impl<T, V, L: FnMut(T) -> V, C: FnMut(V, V) -> V> Aggregate<T> for Reduce<'_, L, C> {
    type State = Option<V>;
    type Output = V;

    #[inline(always)]
    fn empty(&self) -> Option<V> {
        None
    }

    #[inline(always)]
    fn add(&mut self, state: &mut Option<V>, record: T) {
        let value = self.step.call(|| (self.lift)(record));
        self.merge(state, Some(value));
    }

    #[inline(always)]
    fn finish(&mut self, state: Option<V>) -> Flow<Option<V>> {
        Ok(state)
    }
}

impl<T, V, L: FnMut(T) -> V, C: FnMut(V, V) -> V> Merge<T> for Reduce<'_, L, C> {
    #[inline(always)]
    fn merge(&mut self, state: &mut Option<V>, later: Option<V>) {
        *state = match (state.take(), later) {
            (Some(a), Some(b)) => Some(self.step.call(|| (self.combine)(a, b))),
            (a, b) => a.or(b),
        };
    }
}

pub struct Fold<'b, A, F> {
    step: Step<'b>,
    init: &'b A,
    /// Stands in for an accumulator while the user's closure owns it.
    spare: Option<A>,
    f: F,
}

impl<T, A: Clone, F: FnMut(A, T) -> A> Aggregate<T> for Fold<'_, A, F> {
    type State = A;
    type Output = A;

    #[inline(always)]
    fn empty(&self) -> A {
        self.init.clone()
    }

    #[inline(always)]
    fn add(&mut self, state: &mut A, record: T) {
        if mem::needs_drop::<A>() {
            let old = mem::replace(state, self.spare.take().unwrap_or_else(|| self.init.clone()));
            self.spare = Some(mem::replace(state, self.step.call(|| (self.f)(old, record))));
        } else {
            *state = self.step.call(|| (self.f)(state.clone(), record));
        }
    }

    #[inline(always)]
    fn finish(&mut self, state: A) -> Flow<Option<A>> {
        Ok(Some(state))
    }
}

pub struct FoldLater<'b, L, A, F> {
    step: Step<'b>,
    own: L,
    init: &'b A,
    f: F,
}

impl<T, O, L: FnMut(T) -> O, A: Clone, F: FnMut(A, O) -> A> Aggregate<T>
    for FoldLater<'_, L, A, F>
{
    type State = VecDeque<O>;
    type Output = A;

    fn empty(&self) -> VecDeque<O> {
        VecDeque::new()
    }

    fn add(&mut self, records: &mut VecDeque<O>, record: T) {
        records.push_back((self.own)(record));
    }

    fn finish(&mut self, records: VecDeque<O>) -> Flow<Option<A>> {
        Ok(Some(self.step.call(|| records.into_iter().fold(self.init.clone(), &mut self.f))))
    }
}

impl<T, O, L: FnMut(T) -> O, A: Clone, F: FnMut(A, O) -> A> Merge<T> for FoldLater<'_, L, A, F> {
    /// Moves the shorter side, so that small sessions joining a huge one take no quadratic time.
    fn merge(&mut self, records: &mut VecDeque<O>, later: VecDeque<O>) {
        if later.len() <= records.len() {
            records.extend(later);
        } else {
            let earlier = mem::replace(records, later);
            earlier.into_iter().rev().for_each(|record| records.push_front(record));
        }
    }
}
