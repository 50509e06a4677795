//! `count`, `min`, `max`, `reduce` and `fold`: what a window, or a running aggregate, computes.

use std::mem;

use crate::wiring::{Flow, Step, Stream};

/// Boils records of type `T` down to one value.
pub trait Aggregate<T> {
    /// What is kept for each key and window.
    type State;
    type Output;

    fn empty(&self) -> Self::State;
    fn add(&mut self, state: &mut Self::State, record: T);
    /// `None` if the aggregate of no records has no value.
    fn finish(&mut self, state: Self::State) -> Flow<Option<Self::Output>>;
}

/// An aggregate whose parts can be put together, as sessions and sliding windows need.
pub trait Merge<T>: Aggregate<T> {
    /// Whether the result is the same however the records are grouped into parts.
    const IS_EXACT: bool = true;

    fn merge(&mut self, state: &mut Self::State, later: Self::State);
}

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
        mut value_of: impl FnMut(&T) -> V,
    ) -> Reduce<'_, impl FnMut(T) -> V, impl FnMut(V, V) -> V> {
        let combine = |a: V, b: V| if b < a || is_nan(&a) { b } else { a };
        Reduce { step, lift: move |record| value_of(&record), combine }
    }

    /// `max`. NaN loses to any number, as in `f64::max`.
    #[inline(always)]
    pub fn max<V: PartialOrd>(
        self,
        step: Step<'_>,
        mut value_of: impl FnMut(&T) -> V,
    ) -> Reduce<'_, impl FnMut(T) -> V, impl FnMut(V, V) -> V> {
        let combine = |a: V, b: V| if b > a || is_nan(&a) { b } else { a };
        Reduce { step, lift: move |record| value_of(&record), combine }
    }

    /// `reduce`.
    #[inline(always)]
    pub fn reduce<O, L: FnMut(T) -> O, C: FnMut(O, O) -> O>(
        self,
        step: Step<'_>,
        own: L,
        combine: C,
    ) -> Reduce<'_, L, C> {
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
        FoldLater { step, own, init, f }
    }
}

#[inline(always)]
fn is_nan(value: &impl PartialOrd) -> bool {
    value.partial_cmp(value).is_none()
}

pub struct Count;

impl<T> Aggregate<T> for Count {
    type State = u64;
    type Output = u64;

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
    type State = Vec<O>;
    type Output = A;

    fn empty(&self) -> Vec<O> {
        Vec::new()
    }

    fn add(&mut self, records: &mut Vec<O>, record: T) {
        records.push((self.own)(record));
    }

    fn finish(&mut self, records: Vec<O>) -> Flow<Option<A>> {
        Ok(Some(self.step.call(|| records.into_iter().fold(self.init.clone(), &mut self.f))))
    }
}

impl<T, O, L: FnMut(T) -> O, A: Clone, F: FnMut(A, O) -> A> Merge<T> for FoldLater<'_, L, A, F> {
    fn merge(&mut self, records: &mut Vec<O>, later: Vec<O>) {
        records.extend(later);
    }
}
