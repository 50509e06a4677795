//! Asks a type which columns it wants.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::Error;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error as _, SeqAccess, Visitor};

use super::table::is_filled;

pub(super) enum Shape {
    /// A struct, with the names of its fields and their aliases.
    Fields(&'static [&'static str]),
    /// A map or a flattened struct, which takes any names.
    Named,
    /// A tuple, a sequence or one value.
    Positional,
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        let mut shape = Self::Positional;
        let _always_an_error = T::deserialize(Probe(&mut shape));
        shape
    }
}

struct Probe<'s>(&'s mut Shape);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("a probe has no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = Shape::Fields(fields);
        self.deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.0 = Shape::Named;
        self.deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple tuple_struct enum identifier ignored_any
    }
}

/// A `T` from the first cells of a row, and whether no other cell has content.
pub(super) struct Leading<T>(pub T, pub bool);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Leading<T> {
    fn deserialize<D: Deserializer<'de>>(row: D) -> Result<Self, D::Error> {
        row.deserialize_seq(Cells(PhantomData))
    }
}

struct Cells<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Cells<T> {
    type Value = Leading<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<Leading<T>, A::Error> {
        let record = cells.next_element()?.ok_or_else(|| A::Error::invalid_length(0, &self))?;
        let mut is_all = true;
        while let Some(cell) = cells.next_element()? {
            is_all &= !is_filled(cell);
        }
        Ok(Leading(record, is_all))
    }
}
