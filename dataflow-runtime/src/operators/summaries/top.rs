//! `top`. Of records with equal scores, the one that came first ranks higher.

use super::{Summarized, Summary};
use crate::protocol::{Flow, Step, Stream};

#[diagnostic::on_unimplemented(
    message = "`top` cannot rank records by `{Self}`",
    label = "this closure must return a score",
    note = "a score is `PartialOrd` and `Clone`, as numbers, text and tuples of them are"
)]
pub trait Score: PartialOrd + Clone {}

#[diagnostic::do_not_recommend]
impl<V: PartialOrd + Clone> Score for V {}

impl<T, K> Stream<T, K> {
    /// `top`. `keep` makes an owned copy of a record.
    #[inline(always)]
    pub fn top<'b, O, V: Score, L: Fn(&T) -> O, F: FnMut(&T) -> V>(
        self,
        step: Step<'b>,
        keep: L,
        &n: &usize,
        score_of: F,
    ) -> Summarized<Top<'b, L, F>> {
        step.sees_order();
        Summarized(Top { step, n, keep, score_of })
    }
}

pub struct Top<'b, L, F> {
    step: Step<'b>,
    n: usize,
    keep: L,
    score_of: F,
}

/// Whether `score` is higher than `other`. NaN loses to any number.
#[inline(always)]
fn beats<V: PartialOrd>(score: &V, other: &V) -> bool {
    let is_nan = |value: &V| value.partial_cmp(value).is_none();
    score.partial_cmp(other).map_or_else(|| is_nan(other) && !is_nan(score), |order| order.is_gt())
}

/// Gives a record its place among the `n` best, if it has one. Only then is it made.
#[inline(always)]
fn offer<V: PartialOrd, O>(best: &mut Vec<(V, O)>, n: usize, score: V, record: impl FnOnce() -> O) {
    if best.len() < n || best.last().is_some_and(|(lowest, _)| beats(&score, lowest)) {
        let place = best.partition_point(|(held, _)| !beats(&score, held));
        best.insert(place, (score, record()));
        best.truncate(n);
    }
}

impl<T, O: Clone, V: Score, L: Fn(&T) -> O, F: FnMut(&T) -> V> Summary<T> for Top<'_, L, F> {
    /// Highest first.
    type State = Vec<(V, O)>;
    type Output = Vec<O>;
    const KEEPS_ORDER: bool = true;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        Vec::new()
    }

    #[inline(always)]
    fn add(&mut self, best: &mut Self::State, record: &T) {
        self.step.call(|| offer(best, self.n, (self.score_of)(record), || (self.keep)(record)));
    }

    fn merge(&mut self, best: &mut Self::State, later: Self::State) {
        for (score, record) in later {
            self.step.call(|| offer(best, self.n, score, || record));
        }
    }

    fn result(&mut self, best: &Self::State) -> Flow<Option<Vec<O>>> {
        // A job may have resumed with a lower `n`.
        Ok(Some(best.iter().take(self.n).map(|(_, record)| record.clone()).collect()))
    }
}
