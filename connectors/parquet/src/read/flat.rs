//! Reads a derived struct whose fields are each one column, with no look at names or nesting.
//!
//! Its errors are never shown: a row that fails here is read again by the general deserializer.

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error as _, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::columns::{Column, Values};
use super::direct::{Direct, scalar_methods};
use super::error::Error;
use super::leaf::{Leaf, Wanted};
use super::schema::Layout;

type Outcome<T> = Result<T, Error>;

/// The index of a null among a column's values.
const NULL: u32 = u32::MAX;

/// The columns of a batch, in the order of the struct's fields.
pub(super) struct Flat<'de>(Vec<Field<'de>>);

struct Field<'de> {
    direct: Direct<'de>,
    leaf: Leaf,
    values: &'de Values,
    /// The index of each row's value, unless no row has a null.
    indices: Vec<u32>,
}

impl<'de> Flat<'de> {
    /// `None` unless the layout is [flat](Layout::flat).
    pub fn new(columns: &'de [Column], layout: &Layout) -> Option<Self> {
        let field = |&(column, leaf): &(usize, Leaf)| {
            let Column { definitions, values, .. } = &columns[column];
            let (mut indices, mut taken) = (Vec::new(), 0);
            if values.len() < definitions.len() {
                indices.extend(definitions.iter().map(|&level| {
                    let has_value = level == layout.defined_at[column];
                    taken += u32::from(has_value);
                    if has_value { taken - 1 } else { NULL }
                }));
            }
            Field { direct: Direct::of(leaf, values), leaf, values, indices }
        };
        Some(Self(layout.flat.as_ref()?.iter().map(field).collect()))
    }

    /// The row with this index in the batch.
    #[inline(always)]
    pub fn read<T: Deserialize<'de>>(&self, row: usize) -> Option<T> {
        T::deserialize(Row { fields: &self.0, row }).ok()
    }
}

struct Row<'f, 'de> {
    /// Those that have not been read.
    fields: &'f [Field<'de>],
    row: usize,
}

#[cold]
fn misfit() -> Error {
    Error::custom("the fields are not the columns")
}

impl<'de> Deserializer<'de> for Row<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(mut self, visitor: V) -> Outcome<V::Value> {
        let value = visitor.visit_seq(&mut self)?;
        // A field's alias has a column too, so the fields after it have taken the wrong ones.
        if self.fields.is_empty() { Ok(value) } else { Err(misfit()) }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'f, 'de> Row<'f, 'de> {
    #[inline(always)]
    fn next_cell(&mut self) -> Outcome<Cell<'f, 'de>> {
        let field = self.fields.split_off_first().ok_or_else(misfit)?;
        let index = field.indices.get(self.row).map_or(self.row, |&index| index as usize);
        Ok(Cell { field, index })
    }
}

impl<'de> SeqAccess<'de> for &mut Row<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        seed.deserialize(self.next_cell()?).map(Some)
    }

    // As serde's own, but inlined.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Outcome<Option<T>> {
        T::deserialize(self.next_cell()?).map(Some)
    }
}

/// One value of a column, or a null.
struct Cell<'f, 'de> {
    field: &'f Field<'de>,
    index: usize,
}

impl<'de> Cell<'_, 'de> {
    #[inline(always)]
    fn is_null(&self) -> bool {
        self.index == NULL as usize
    }

    #[inline(never)]
    fn visit<V: Visitor<'de>>(self, wanted: Wanted, visitor: V) -> Outcome<V::Value> {
        match self.is_null() {
            true => visitor.visit_unit(),
            false => self.field.leaf.visit((self.field.values, self.index), wanted, visitor),
        }
    }
}

macro_rules! scalars {
    ($($wanted:ident, $convert:ident, $visit:ident: $($method:ident)*;)*) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            match self.field.direct.$convert(self.index) {
                Some(value) => visitor.$visit(value),
                None => {
                    std::hint::cold_path();
                    self.visit(Wanted::$wanted, visitor)
                }
            }
        }
    )*)*};
}

macro_rules! others {
    ($($method:ident($($unused:ty),*) => $wanted:ident;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Outcome<V::Value> {
            self.visit(Wanted::$wanted, visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_, 'de> {
    type Error = Error;

    scalar_methods!(scalars);

    others! {
        deserialize_any() => Any;
        deserialize_seq() => Sequence;
        deserialize_tuple(usize) => Sequence;
        deserialize_tuple_struct(&str, usize) => Sequence;
        deserialize_enum(&str, &[&str]) => Enum;
    }

    forward_to_deserialize_any!(unit unit_struct map identifier);

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        _: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.visit(if name == "SystemTime" { Wanted::SystemTime } else { Wanted::Any }, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_unit()
    }
}
