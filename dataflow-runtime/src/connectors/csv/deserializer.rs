//! Hands the cells of one row to serde, by name or by position.

use std::fmt::Display;

use dataflow_core::record::{Record, RecordType};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor,
};

use super::cells::{Cells, RowCells};
use super::error::{Error, Kind};
use super::untyped::{Forms, with_point};
use crate::text::{boolean, float, integer, read_digits};

/// A column that has a name.
#[derive(Clone)]
pub(super) struct Key {
    /// As the record's type spells it.
    pub name: String,
    pub column: usize,
}

pub(super) struct RowReader<'r, 'f, C> {
    pub cells: C,
    /// In the order of their columns. `None` if cells are taken by position.
    pub keys: Option<&'r [Key]>,
    pub forms: &'f Forms,
    /// The columns from `next` up to `end` are still to be read.
    pub next: usize,
    pub end: usize,
}

impl RowReader<'_, '_, &Cells> {
    /// Tries to read every cell that has a key.
    pub fn by_name<R: RecordType>(
        cells: &Cells,
        keys: &[Key],
        forms: &mut Forms,
    ) -> Result<(), Error> {
        forms.settle(cells, |forms| {
            Record::<R>::deserialize(&mut RowReader {
                cells,
                keys: Some(keys),
                forms,
                next: 0,
                end: usize::MAX,
            })
            .map(drop)
        })
    }
}

impl<'r, C: RowCells<'r>> RowReader<'r, '_, C> {
    #[inline(always)]
    fn cell(&mut self) -> Result<&'r str, Error> {
        Ok(self.cells.get(self.column()?))
    }

    /// Moves past the next column, and returns it.
    #[inline(always)]
    fn column(&mut self) -> Result<usize, Error> {
        if self.next >= self.end {
            return Err(Error::new(Kind::TooFewCells, "the cell is missing"));
        }
        self.next += 1;
        Ok(self.next - 1)
    }
}

/// Reads a number that may be more than digits.
#[inline(never)]
fn number<'r, N, E: Display>(
    cells: impl RowCells<'r>,
    column: usize,
    forms: &Forms,
    parse: impl Fn(&str) -> Result<N, E>,
) -> Result<N, Error> {
    let cell = cells.get(column);
    let number = if forms.has_decimal_comma { parse(&with_point(cell)) } else { parse(cell) };
    number.map_err(|cause| Error::new(Kind::NotANumber, cause))
}

/// Reads a cell of only digits. Inlined, it would keep a field's code out of its struct's.
#[inline(never)]
fn digits<'r>(cells: impl RowCells<'r>, column: usize) -> Option<u64> {
    let (digits, batch_text) = cells.raw(column);
    read_digits(digits, batch_text)
}

macro_rules! integers {
    ($($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let column = self.column()?;
            visitor.$visit(match digits(self.cells, column).and_then(|it| it.try_into().ok()) {
                Some(number) => number,
                None => number(self.cells, column, self.forms, integer)?,
            })
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $visit:ident),*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(number(self.cells, self.column()?, self.forms, float)?)
        }
    )*};
}

impl<'de, C: RowCells<'de>> Deserializer<'de> for &mut RowReader<'de, '_, C> {
    type Error = Error;

    integers!(deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32);
    integers!(deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32);
    integers!(deserialize_i64 visit_i64, deserialize_i128 visit_i128);
    integers!(deserialize_u64 visit_u64, deserialize_u128 visit_u128);
    floats!( deserialize_f32 visit_f32, deserialize_f64 visit_f64);

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.forms.offer(self.next, self.cell()?, visitor)
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(boolean(self.cell()?).map_err(Error::custom)?)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_char(self.cell()?.parse().map_err(Error::custom)?)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.cell()?)
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_bytes(self.cell()?.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_byte_buf(self.cell()?.into())
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.next < self.end && !self.forms.is_none(self.next, self.cells.get(self.next)) {
            return visitor.visit_some(self);
        }
        self.next += 1;
        visitor.visit_none()
    }

    /// `write_csv` gives a unit a cell.
    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.next += 1;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.cell()?))
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(ByPosition { row: self, expected: 0 })
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(ByPosition { row: self, expected: len })
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_struct("", &[], visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.keys.take() {
            Some(keys) => visitor.visit_map(ByName { end: self.end, row: self, keys }),
            None => self.deserialize_tuple(fields.len(), visitor),
        }
    }
}

struct ByPosition<'a, 'r, 'f, C> {
    row: &'a mut RowReader<'r, 'f, C>,
    /// How many more elements the type has, where it says so.
    expected: usize,
}

impl<'de, C: RowCells<'de>> SeqAccess<'de> for ByPosition<'_, 'de, '_, C> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let is_missing = self.row.next >= self.row.end;
        if is_missing && self.expected == 0 {
            return Ok(None);
        }
        self.expected = self.expected.saturating_sub(1);
        match seed.deserialize(&mut *self.row) {
            Ok(element) => Ok(Some(element)),
            // It is no `Option`, but may have a default.
            Err(_) if is_missing => Ok(None),
            Err(error) => Err(error.in_column(self.row.next.saturating_sub(1))),
        }
    }
}

struct ByName<'a, 'r, 'f, C> {
    row: &'a mut RowReader<'r, 'f, C>,
    keys: &'r [Key],
    end: usize,
}

impl<'de, C: RowCells<'de>> MapAccess<'de> for ByName<'_, 'de, '_, C> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(key) = self.keys.split_off_first().filter(|key| key.column < self.end) else {
            return Ok(None);
        };
        (self.row.next, self.row.end) = (key.column, key.column + 1);
        seed.deserialize(BorrowedStrDeserializer::new(&key.name)).map(Some)
    }

    /// As serde's own, but inlined.
    #[inline(always)]
    fn next_value<V: Deserialize<'de>>(&mut self) -> Result<V, Error> {
        let column = self.row.next;
        V::deserialize(&mut *self.row).map_err(|error| error.in_column(column))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let column = self.row.next;
        seed.deserialize(&mut *self.row).map_err(|error| error.in_column(column))
    }
}
