//! One value of a row.

use serde::ser::SerializeSeq;

use super::formulas::is_formula;

#[derive(Clone, Copy)]
pub(super) enum Cell<Text> {
    Empty,
    /// A field that `skip_serializing_if` has left out.
    Skipped,
    Bool(bool),
    I64(i64),
    U64(u64),
    I128(i128),
    U128(u128),
    F32(f32),
    F64(f64),
    Text(Text),
}

impl Cell<&str> {
    pub fn into_owned(self) -> Cell<String> {
        match self {
            Self::Empty => Cell::Empty,
            Self::Skipped => Cell::Skipped,
            Self::Bool(value) => Cell::Bool(value),
            Self::I64(number) => Cell::I64(number),
            Self::U64(number) => Cell::U64(number),
            Self::I128(number) => Cell::I128(number),
            Self::U128(number) => Cell::U128(number),
            Self::F32(number) => Cell::F32(number),
            Self::F64(number) => Cell::F64(number),
            Self::Text(text) => Cell::Text(text.to_owned()),
        }
    }
}

impl<Text: AsRef<str>> Cell<Text> {
    /// Inlined where the variant is known, so that the `match` costs nothing.
    #[inline(always)]
    pub fn write<S: SerializeSeq>(self, row: &mut S) -> Result<(), S::Error> {
        match self {
            Self::Empty | Self::Skipped => row.serialize_element(&()),
            Self::Bool(value) => row.serialize_element(&value),
            Self::I64(number) => row.serialize_element(&number),
            Self::U64(number) => row.serialize_element(&number),
            Self::I128(number) => row.serialize_element(&number),
            Self::U128(number) => row.serialize_element(&number),
            Self::F32(number) => row.serialize_element(&number),
            Self::F64(number) => row.serialize_element(&number),
            Self::Text(text) if is_formula(text.as_ref()) => write_as_text(text.as_ref(), row),
            Self::Text(text) => row.serialize_element(text.as_ref()),
        }
    }
}

#[cold]
fn write_as_text<S: SerializeSeq>(formula: &str, row: &mut S) -> Result<(), S::Error> {
    row.serialize_element(&format!("'{formula}"))
}
