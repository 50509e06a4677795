//! `mean`. Its sum is rounded only once, at the end, so the order of its records does not matter.

use serde::{Deserialize, Serialize};

use super::{Real, Summarized, Summary};
use crate::protocol::{Flow, Step, Stream};

/// Values from this size on are summed apart, divided by [`SCALE`], so that no sum overflows.
const HUGE: f64 = 1e280;
/// A power of two, by which dividing does not round.
const SCALE: f64 = (1_u128 << 100) as f64;

impl<T, K> Stream<T, K> {
    /// `mean`.
    #[inline(always)]
    pub fn mean<V: Real, F: FnMut(&T) -> V>(
        self,
        step: Step<'_>,
        value_of: F,
    ) -> Summarized<Mean<'_, F>> {
        Summarized(Mean { step, value_of })
    }
}

pub struct Mean<'b, F> {
    step: Step<'b>,
    value_of: F,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MeanState {
    count: u64,
    sum: ExactSum,
    extremes: Option<Box<Extremes>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Extremes {
    scaled: ExactSum,
    /// The sum of the infinities and NaNs, or 0.
    not_finite: f64,
}

/// A sum as floats whose bits do not overlap: Shewchuk's expansion.
#[derive(Clone, Default, Serialize, Deserialize)]
struct ExactSum {
    /// The smaller terms, smallest first. Integers seldom need any.
    low: Vec<f64>,
    high: f64,
}

/// The rounded sum, and what the rounding has lost.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let of_b = sum - a;
    (sum, (a - (sum - of_b)) + (b - of_b))
}

impl ExactSum {
    #[inline(always)]
    fn add(&mut self, mut value: f64) {
        self.low.retain_mut(|term| {
            (value, *term) = two_sum(value, *term);
            *term != 0.0
        });
        let (high, lost) = two_sum(value, self.high);
        self.high = high;
        if lost != 0.0 {
            self.low.push(lost);
        }
    }

    fn absorb(&mut self, other: Self) {
        other.low.into_iter().chain([other.high]).for_each(|term| self.add(term));
    }

    /// The float that is nearest to the sum.
    fn rounded(&self) -> f64 {
        let (mut sum, mut terms) = (self.high, self.low.iter().rev());
        while let Some(&term) = terms.next() {
            let lost;
            (sum, lost) = two_sum(sum, term);
            if lost != 0.0 {
                // What looked like a tie is none if the smaller terms lean the same way.
                let leans = terms.next().is_some_and(|&next| (next < 0.0) == (lost < 0.0));
                let neighbour = sum + 2.0 * lost;
                return if leans && neighbour - sum == 2.0 * lost { neighbour } else { sum };
            }
        }
        sum
    }
}

impl<T, V: Real, F: FnMut(&T) -> V> Summary<T> for Mean<'_, F> {
    type State = MeanState;
    type Output = f64;

    #[inline(always)]
    fn empty(&self) -> MeanState {
        MeanState::default()
    }

    #[inline(always)]
    fn add(&mut self, state: &mut MeanState, record: &T) {
        let value = self.step.call(|| (self.value_of)(record)).to_f64();
        state.count += 1;
        if value.abs() < HUGE {
            state.sum.add(value);
        } else if value.is_finite() {
            state.extremes.get_or_insert_default().scaled.add(value / SCALE);
        } else {
            state.extremes.get_or_insert_default().not_finite += value;
        }
    }

    fn merge(&mut self, state: &mut MeanState, later: MeanState) {
        state.count += later.count;
        state.sum.absorb(later.sum);
        if let Some(later) = later.extremes {
            let extremes = state.extremes.get_or_insert_default();
            extremes.scaled.absorb(later.scaled);
            extremes.not_finite += later.not_finite;
        }
    }

    fn result(&mut self, state: &MeanState) -> Flow<Option<f64>> {
        let count = state.count as f64;
        let of_extremes = |it: &Extremes| it.scaled.rounded() / count * SCALE + it.not_finite;
        let extremes = state.extremes.as_deref().map_or(0.0, of_extremes);
        Ok((state.count > 0).then(|| state.sum.rounded() / count + extremes))
    }
}
