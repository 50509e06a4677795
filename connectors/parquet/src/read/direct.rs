//! The most common columns, whose values need little or no conversion. For them this is the part of
//! [`Leaf::visit`] that is worth inlining; `None` leaves a value to that.

use parquet::data_type::ByteArray;

use super::columns::Values;
use super::leaf::{Leaf, MICRO, MILLI};

#[derive(Clone, Copy)]
pub(super) enum Direct<'de> {
    I64(&'de [i64]),
    I32(&'de [i32]),
    /// Times in microseconds.
    Micros(&'de [i64]),
    F64(&'de [f64]),
    Indexed(&'de [i32], &'de [Box<str>]),
    Text(&'de [ByteArray]),
    Other,
}

impl<'de> Direct<'de> {
    #[inline(always)]
    pub fn of(leaf: Leaf, values: &'de Values) -> Self {
        match (leaf, values) {
            (Leaf::Plain(_) | Leaf::Time(_, MILLI), Values::I64(values)) => Self::I64(values),
            (Leaf::Plain(_), Values::I32(values)) => Self::I32(values),
            (Leaf::Time(_, MICRO), Values::I64(values)) => Self::Micros(values),
            (_, Values::F64(values)) => Self::F64(values),
            (_, Values::Indexed(indices, texts)) => Self::Indexed(indices, texts),
            (Leaf::Text, Values::Bytes(values)) => Self::Text(values),
            _ => Self::Other,
        }
    }

    #[inline(always)]
    pub fn integer(self, index: usize) -> Option<i64> {
        match self {
            Self::I64(values) => values.get(index).copied(),
            Self::I32(values) => values.get(index).map(|&value| value.into()),
            Self::Micros(values) => values.get(index).map(|time| time.div_euclid(MILLI / MICRO)),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn float(self, index: usize) -> Option<f64> {
        if let Self::F64(values) = self { values.get(index).copied() } else { None }
    }

    #[inline(always)]
    pub fn text(self, index: usize) -> Option<&'de str> {
        match self {
            Self::Indexed(indices, texts) => Some(texts.get(*indices.get(index)? as usize)?),
            Self::Text(values) => str::from_utf8(values.get(index)?.data()).ok(),
            _ => None,
        }
    }
}

/// Gives the macro `$define` the methods of a deserializer that ask for one plain value. Each comes
/// with what it wants, the method of [`Direct`] that gets that, and the visitor's that takes it.
macro_rules! scalar_methods {
    ($define:ident) => {
        $define! {
            Integer, integer, visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
                deserialize_i128 deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
            Float, float, visit_f64: deserialize_f32 deserialize_f64;
            Any, text, visit_borrowed_str: deserialize_bool deserialize_char deserialize_str deserialize_string
                deserialize_bytes deserialize_byte_buf;
        }
    };
}
pub(super) use scalar_methods;
