//! `aggregate(…)`: several aggregates in one pass.

use super::{Part, Summarized, Summary};
use crate::protocol::{Flow, Step, Stream};

impl<T, K> Stream<T, K> {
    /// `aggregate`, of a tuple of aggregates.
    #[inline(always)]
    pub fn aggregate<P>(self, _: Step<'_>, parts: P) -> Summarized<P> {
        Summarized(parts)
    }
}

/// Implements [`Summary`] for the tuple of the parts in brackets, and then for each longer one.
macro_rules! tuples {
    ([$($P:ident $index:tt)*]) => {};
    ([$($Earlier:ident $earlier:tt)*] $Next:ident $next:tt $($rest:tt)*) => {
        tuples!(@impl $($Earlier $earlier)* $Next $next);
        tuples!([$($Earlier $earlier)* $Next $next] $($rest)*);
    };
    (@impl $($P:ident $index:tt)*) => {
        impl<T, $($P: Part<T>),*> Summary<T> for ($($P,)*) {
            type State = ($($P::State,)*);
            type Output = ($($P::Output,)*);
            const IS_EXACT: bool = $($P::IS_EXACT)&&*;
            const KEEPS_ORDER: bool = $($P::KEEPS_ORDER)||*;

            #[inline(always)]
            fn empty(&self) -> Self::State {
                ($(self.$index.empty(),)*)
            }

            #[inline(always)]
            fn add(&mut self, state: &mut Self::State, record: &T) {
                $(self.$index.observe(&mut state.$index, record);)*
            }

            #[inline]
            fn merge(&mut self, state: &mut Self::State, later: Self::State) {
                $(self.$index.merge(&mut state.$index, later.$index);)*
            }

            #[inline]
            fn result(&mut self, state: &Self::State) -> Flow<Option<Self::Output>> {
                Ok(Some(($(match self.$index.so_far(&state.$index)? {
                    Some(value) => value,
                    None => return Ok(None),
                },)*)))
            }
        }
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
