//! Hands a derived struct its cells in the order of its fields, which spares it matching names.
//!
//! Its errors are never shown: a row that fails here is read again by name.

use std::collections::HashSet;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, SeqAccess, Visitor};

use super::cells::RowCells;
use super::deserializer::{Key, RowReader};
use super::error::Error;
use super::untyped::Forms;

/// The column of each field, if each has its own. serde lists aliases as fields: they all have a
/// column only in a header that names a field twice, and then no row is a record.
pub(super) fn columns_of(fields: &[&str], keys: &[Key]) -> Option<Vec<usize>> {
    let mut taken = HashSet::new();
    let column = |field: &&str| {
        let key = keys.iter().find(|key| key.name == *field)?;
        taken.insert(key.column).then_some(key.column)
    };
    fields.iter().map(column).collect()
}

pub(super) struct ByField<'f, C> {
    pub cells: C,
    /// Those of the fields that are still to be read.
    pub columns: &'f [usize],
    pub forms: &'f Forms,
}

impl<'f, C: Copy> ByField<'f, C> {
    #[inline(always)]
    fn next_cell<'r>(&mut self) -> Option<RowReader<'r, 'f, C>> {
        let (&next, cells, forms) = (self.columns.split_off_first()?, self.cells, self.forms);
        Some(RowReader { cells, keys: None, forms, next, end: next + 1 })
    }
}

impl<'de, C: RowCells<'de>> Deserializer<'de> for ByField<'_, C> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, C: RowCells<'de>> SeqAccess<'de> for ByField<'_, C> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next_cell().map(|mut cell| seed.deserialize(&mut cell)).transpose()
    }

    /// As serde's own, but inlined.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Error> {
        let Some(mut cell) = self.next_cell() else { return Ok(None) };
        T::deserialize(&mut cell).map(Some)
    }
}
