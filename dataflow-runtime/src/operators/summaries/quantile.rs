//! `quantile`, on DDSketch: counts of the values in buckets that grow by a fixed ratio. Counts add
//! up in any order, so the result does not depend on it.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sketches_ddsketch::{Config, DDSketch};

use super::{Part, Real, Summarized, Summary};
use crate::protocol::{Flow, Setup, Step, Stream};

/// So many values are kept as they are, in less memory than the smallest sketch takes.
const FEW: usize = 64;

/// The error is a little under 1%, to allow for rounding. There are buckets for every normal `f64`,
/// so none are ever joined. Only those between the extremes take memory.
static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::new(0.0099, 1 << 17, f64::MIN_POSITIVE));

/// The argument of `quantile`.
pub fn fraction(mut setup: Setup<'_>, fraction: f64) -> f64 {
    if !(0.0..=1.0).contains(&fraction) {
        setup.refuse(format_args!("a quantile must be from 0 to 1, but is {fraction}"));
    }
    fraction
}

impl<T, K> Stream<T, K> {
    /// `quantile`.
    #[inline(always)]
    pub fn quantile<V: Real, F: FnMut(&T) -> V>(
        self,
        step: Step<'_>,
        &fraction: &f64,
        value_of: F,
    ) -> impl Part<T, State = Distribution, Output = f64> {
        Summarized(Quantile { step, fraction, value_of })
    }
}

struct Quantile<'b, F> {
    step: Step<'b>,
    fraction: f64,
    value_of: F,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Distribution {
    /// The finite values in order, until there are more than [`FEW`]. Then `sketch` has them all.
    few: Vec<f64>,
    sketch: Option<Box<DDSketch>>,
    /// How many are negative infinity, and how many positive.
    infinite: [u64; 2],
    has_nan: bool,
}

impl Distribution {
    #[inline]
    fn add(&mut self, value: f64) {
        // This makes 0 of -0, which compares equal to it.
        let value = value + 0.0;
        match &mut self.sketch {
            _ if value.is_nan() => self.has_nan = true,
            _ if value.is_infinite() => self.infinite[usize::from(value > 0.0)] += 1,
            Some(sketch) => sketch.add(value),
            None if self.few.len() == FEW => self.sketch().add(value),
            None => self.few.insert(self.few.partition_point(|&held| held <= value), value),
        }
    }

    fn sketch(&mut self) -> &mut DDSketch {
        let sketch = self.sketch.get_or_insert_with(|| Box::new(DDSketch::new(*CONFIG)));
        std::mem::take(&mut self.few).into_iter().for_each(|value| sketch.add(value));
        sketch
    }

    fn absorb(&mut self, other: Self) {
        if let Some(sketch) = &other.sketch {
            self.sketch().merge(sketch).expect("all sketches have one configuration");
        }
        other.few.into_iter().for_each(|value| self.add(value));
        self.infinite = [0, 1].map(|sign| self.infinite[sign] + other.infinite[sign]);
        self.has_nan |= other.has_nan;
    }

    fn at(&self, fraction: f64) -> Option<f64> {
        let finite = self.sketch.as_ref().map_or(self.few.len(), |sketch| sketch.count()) as u64;
        let [below, above] = self.infinite;
        let Some(last) = (below + finite + above).checked_sub(1) else {
            return self.has_nan.then_some(f64::NAN);
        };
        match (((fraction * last as f64) as u64).checked_sub(below), &self.sketch) {
            (None, _) => Some(f64::NEG_INFINITY),
            (Some(rank), _) if rank >= finite => Some(f64::INFINITY),
            (Some(rank), None) => Some(self.few[rank as usize]),
            (Some(0), Some(sketch)) => sketch.min(),
            (Some(rank), Some(sketch)) => {
                // The sketch rounds down to a rank, so it is asked for the middle of this one.
                let fraction = ((rank as f64 + 0.5) / (finite - 1) as f64).min(1.0);
                Some(sketch.quantile(fraction).ok()??.clamp(sketch.min()?, sketch.max()?))
            }
        }
    }
}

impl<T, V: Real, F: FnMut(&T) -> V> Summary<T> for Quantile<'_, F> {
    type State = Distribution;
    type Output = f64;

    #[inline(always)]
    fn empty(&self) -> Distribution {
        Distribution::default()
    }

    #[inline(always)]
    fn add(&mut self, values: &mut Distribution, record: &T) {
        values.add(self.step.call(|| (self.value_of)(record)).to_f64());
    }

    fn merge(&mut self, values: &mut Distribution, later: Distribution) {
        values.absorb(later);
    }

    fn result(&mut self, values: &Distribution) -> Flow<Option<f64>> {
        Ok(values.at(self.fraction))
    }
}
