//! Aggregates that only look at their records, so that `aggregate(…)` can give each record to several.
//!
//! Each is declared as an `impl Part`, so that a wrong type is one error and not one for each use.

mod distinct;
mod mean;
pub(super) mod quantile;
mod several;
mod top;
mod using;

use crate::protocol::{Aggregate, Flow, Merge};

/// An aggregate that may stand in `aggregate(…)`.
pub trait Part<T>: Merge<T, State: Clone> {
    /// As [`Aggregate::add`], for a record that other aggregates need too.
    fn observe(&mut self, state: &mut Self::State, record: &T);
}

/// All that such an aggregate has to say. [`Summarized`] makes an [`Aggregate`] of it.
pub trait Summary<T> {
    type State: Clone;
    type Output;
    /// See [`Merge::IS_EXACT`].
    const IS_EXACT: bool = true;
    /// See [`Merge::KEEPS_ORDER`].
    const KEEPS_ORDER: bool = false;

    fn empty(&self) -> Self::State;
    fn add(&mut self, state: &mut Self::State, record: &T);
    fn merge(&mut self, state: &mut Self::State, later: Self::State);
    /// `None` if the summary of no records has no value.
    fn result(&mut self, state: &Self::State) -> Flow<Option<Self::Output>>;
}

pub struct Summarized<S>(S);

impl<T, S: Summary<T>> Aggregate<T> for Summarized<S> {
    type State = S::State;
    type Output = S::Output;

    #[inline(always)]
    fn empty(&self) -> S::State {
        self.0.empty()
    }

    #[inline(always)]
    fn add(&mut self, state: &mut S::State, record: T) {
        self.0.add(state, &record);
    }

    #[inline(always)]
    fn finish(&mut self, state: S::State) -> Flow<Option<S::Output>> {
        self.0.result(&state)
    }

    #[inline(always)]
    fn so_far(&mut self, state: &S::State) -> Flow<Option<S::Output>> {
        self.0.result(state)
    }
}

impl<T, S: Summary<T>> Merge<T> for Summarized<S> {
    const IS_EXACT: bool = S::IS_EXACT;
    const KEEPS_ORDER: bool = S::KEEPS_ORDER;

    #[inline(always)]
    fn merge(&mut self, state: &mut S::State, later: S::State) {
        self.0.merge(state, later);
    }
}

impl<T, S: Summary<T>> Part<T> for Summarized<S> {
    #[inline(always)]
    fn observe(&mut self, state: &mut S::State, record: &T) {
        self.0.add(state, record);
    }
}

#[diagnostic::on_unimplemented(
    message = "`mean` and `quantile` take integers or floats, not `{Self}`",
    label = "this closure must return a number",
    note = "convert the value, as with `duration.as_secs_f64()`"
)]
pub trait Real {
    fn to_f64(self) -> f64;
}

macro_rules! reals {
    ($($number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Real for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

reals!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);
