//! `sum`. An integer sum is exact: it fails if, and only if, the result does not fit, so the
//! order of its records does not matter.

use std::any::type_name;

use dataflow_core::{Error, ErrorKind};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::summaries::Part;
use crate::protocol::{Aggregate, Flow, Merge, Step, Stream};

#[diagnostic::on_unimplemented(
    message = "`sum` adds integers or floats, not `{Self}`",
    label = "this closure must return a number",
    note = "to combine other values, use `reduce` or `fold`"
)]
pub trait Number: Copy + Default {
    /// Whether adding never rounds.
    const IS_EXACT: bool = true;

    /// The wrapped sum, and 1 or -1 if it has wrapped up or down.
    fn carrying_sum(self, other: Self) -> (Self, i64);
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $integer {
            #[inline(always)]
            fn carrying_sum(self, other: Self) -> (Self, i64) {
                match self.overflowing_add(other) {
                    (sum, false) => (sum, 0),
                    (sum, true) => (sum, if other > 0 { 1 } else { -1 }),
                }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

macro_rules! floats {
    ($($float:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $float {
            const IS_EXACT: bool = false;


            #[inline(always)]
            fn carrying_sum(self, other: Self) -> (Self, i64) {
                (self + other, 0)
            }
        }
    )*};
}

floats!(f32, f64);

impl<T, K> Stream<T, K> {
    /// `sum`.
    #[inline(always)]
    pub fn sum<V: Number, F: FnMut(&T) -> V>(self, step: Step<'_>, value_of: F) -> Sum<'_, F> {
        if !V::IS_EXACT {
            step.sees_order();
        }
        Sum { step, value_of }
    }
}

pub struct Sum<'b, F> {
    step: Step<'b>,
    value_of: F,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Total<V> {
    wrapped: V,
    carries: i64,
}

/// Of our encodings, only that of checkpoints is human-readable. It is spared the names for every key.
impl<V: Serialize> Serialize for Total<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return (&self.wrapped, self.carries).serialize(serializer);
        }
        let mut fields = serializer.serialize_struct("Total", 2)?;
        fields.serialize_field("wrapped", &self.wrapped)?;
        fields.serialize_field("carries", &self.carries)?;
        fields.end()
    }
}

impl<V: Number> Total<V> {
    #[inline(always)]
    fn absorb(&mut self, later: Self) {
        let (wrapped, carry) = self.wrapped.carrying_sum(later.wrapped);
        self.wrapped = wrapped;
        if carry + later.carries != 0 {
            self.carries += carry + later.carries;
        }
    }
}

impl<T, V: Number, F: FnMut(&T) -> V> Aggregate<T> for Sum<'_, F> {
    type State = Total<V>;
    type Output = V;
    const PURE_MERGE: Option<fn(&mut Total<V>, Total<V>)> = Some(Total::absorb);

    #[inline(always)]
    fn empty(&self) -> Total<V> {
        Total { wrapped: V::default(), carries: 0 }
    }

    #[inline(always)]
    fn add(&mut self, total: &mut Total<V>, record: T) {
        self.observe(total, &record);
    }

    #[inline]
    fn finish(&mut self, total: Total<V>) -> Flow<Option<V>> {
        if total.carries != 0 {
            let message = format!("the sum overflows `{}` (sum a wider type)", type_name::<V>());
            return Err(self.step.fail_with(Error::new(ErrorKind::Limit, message)));
        }
        Ok(Some(total.wrapped))
    }
}

impl<T, V: Number, F: FnMut(&T) -> V> Merge<T> for Sum<'_, F> {
    const IS_EXACT: bool = V::IS_EXACT;

    #[inline(always)]
    fn merge(&mut self, total: &mut Total<V>, later: Total<V>) {
        total.absorb(later);
    }
}

impl<T, V: Number, F: FnMut(&T) -> V> Part<T> for Sum<'_, F> {
    #[inline(always)]
    fn observe(&mut self, total: &mut Total<V>, record: &T) {
        let value = self.step.call(|| (self.value_of)(record));
        total.absorb(Total { wrapped: value, carries: 0 });
    }
}
