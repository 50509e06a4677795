//! `count_distinct`, which keeps every value, and so is exact.

use std::collections::HashSet;
use std::hash::Hash;
use std::mem;

use foldhash::fast::RandomState;

use super::{Summarized, Summary};
use crate::protocol::{Flow, Step, Stream};

#[diagnostic::on_unimplemented(
    message = "`count_distinct` cannot tell values of `{Self}` apart",
    label = "this closure must return what could be a key",
    note = "derive `Hash`, `PartialEq`, `Eq` and `Clone`; for a float, count its `to_bits()`"
)]
pub trait Distinguishable: Hash + Eq + Clone {}

#[diagnostic::do_not_recommend]
impl<V: Hash + Eq + Clone> Distinguishable for V {}

impl<T, K> Stream<T, K> {
    /// `count_distinct`.
    #[inline(always)]
    pub fn count_distinct<V: Distinguishable, F: FnMut(&T) -> V>(
        self,
        step: Step<'_>,
        value_of: F,
    ) -> Summarized<Distinct<'_, F>> {
        Summarized(Distinct { step, value_of })
    }
}

pub struct Distinct<'b, F> {
    step: Step<'b>,
    value_of: F,
}

impl<T, V: Distinguishable, F: FnMut(&T) -> V> Summary<T> for Distinct<'_, F> {
    type State = HashSet<V, RandomState>;
    type Output = u64;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        HashSet::default()
    }

    #[inline(always)]
    fn add(&mut self, seen: &mut Self::State, record: &T) {
        self.step.call(|| seen.insert((self.value_of)(record)));
    }

    /// Moves the smaller side, so that small sessions joining a huge one take no quadratic time.
    fn merge(&mut self, seen: &mut Self::State, mut later: Self::State) {
        if later.len() > seen.len() {
            mem::swap(seen, &mut later);
        }
        self.step.call(|| seen.extend(later));
    }

    fn result(&mut self, seen: &Self::State) -> Flow<Option<u64>> {
        Ok(Some(seen.len() as u64))
    }
}
