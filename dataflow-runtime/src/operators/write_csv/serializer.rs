//! Takes a record apart into cells, each with the name of its column if it has one.

use serde::ser::{self, Error as _, Impossible, Serialize, Serializer};

use super::cell::Cell;

/// Only a message.
pub(super) type Error = serde::de::value::Error;
pub(super) type Outcome = Result<(), Error>;

pub(super) trait TakeCells {
    /// Comes before each named cell, where a field's name is still a constant and so is quick to
    /// compare.
    #[inline(always)]
    fn announce(&mut self, _name: &str) {}

    fn take(&mut self, name: Option<&str>, cell: Cell<&str>) -> Outcome;
}

#[inline(always)]
pub(super) fn take_apart(
    record: &(impl Serialize + ?Sized),
    cells: &mut impl TakeCells,
) -> Outcome {
    record.serialize(Part { cells, name: None })
}

/// A record, or some part of it.
struct Part<'a, C> {
    cells: &'a mut C,
    /// The field or key whose value it is.
    name: Option<&'a str>,
}

impl<C: TakeCells> Part<'_, C> {
    #[inline(always)]
    fn cell(self, cell: Cell<&str>) -> Outcome {
        self.cells.take(self.name, cell)
    }

    /// A column holds one value.
    #[inline(always)]
    fn several(self) -> Result<Self, Error> {
        match self.name {
            None => Ok(self),
            Some(name) => Err(Error::custom(format_args!(
                "`{name}` holds several values, but has one column: make it text, or flatten it \
                 with `#[serde(flatten)]`"
            ))),
        }
    }
}

#[cold]
fn variant_with_data<T>(name: &str, variant: &str) -> Result<T, Error> {
    Err(Error::custom(format_args!(
        "no cell would say that this is a `{name}::{variant}`: give the enum \
         `#[serde(tag = \"kind\")]` or `#[serde(untagged)]`, or pick the cells with `map`"
    )))
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $cell:ident),*) => {$(
        #[inline(always)]
        fn $method(self, value: $type) -> Outcome {
            self.cell(Cell::$cell(value.into()))
        }
    )*};
}

impl<'a, C: TakeCells> Serializer for Part<'a, C> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeMap = Entries<'a, C>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    scalars!(serialize_i8(i8) => I64, serialize_i16(i16) => I64, serialize_i32(i32) => I64);
    scalars!(serialize_u8(u8) => U64, serialize_u16(u16) => U64, serialize_u32(u32) => U64);
    scalars!(serialize_i64(i64) => I64, serialize_i128(i128) => I128, serialize_f32(f32) => F32);
    scalars!(serialize_u64(u64) => U64, serialize_u128(u128) => U128, serialize_f64(f64) => F64);
    scalars!(serialize_bool(bool) => Bool, serialize_str(&str) => Text);
    scalars!(serialize_unit_struct(&'static str) => Text);

    fn serialize_char(self, value: char) -> Outcome {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome {
        self.serialize_str(
            str::from_utf8(bytes).map_err(|_| Error::custom("its bytes are not UTF-8"))?,
        )
    }

    #[inline(always)]
    fn serialize_none(self) -> Outcome {
        self.cell(Cell::Empty)
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome {
        self.cell(Cell::Empty)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Outcome {
        self.serialize_str(variant)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Outcome {
        variant_with_data(name, variant)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Error>, Error> {
        variant_with_data(name, variant)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Error>, Error> {
        variant_with_data(name, variant)
    }

    #[inline(always)]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        self.several()
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        self.several()
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        self.several()
    }

    #[inline(always)]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        self.several()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries<'a, C>, Error> {
        Ok(Entries { cells: self.several()?.cells, key: Key::default() })
    }
}

macro_rules! by_position {
    ($($compound:ident::$method:ident),*) => {$(
        impl<C: TakeCells> ser::$compound for Part<'_, C> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
                take_apart(value, self.cells)
            }

            #[inline(always)]
            fn end(self) -> Outcome {
                Ok(())
            }
        }
    )*};
}

by_position!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
);

impl<C: TakeCells> ser::SerializeStruct for Part<'_, C> {
    type Ok = ();
    type Error = Error;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Outcome {
        self.cells.announce(name);
        value.serialize(Part { cells: self.cells, name: Some(name) })
    }

    #[inline(always)]
    fn skip_field(&mut self, name: &'static str) -> Outcome {
        self.cells.announce(name);
        self.cells.take(Some(name), Cell::Skipped)
    }

    #[inline(always)]
    fn end(self) -> Outcome {
        Ok(())
    }
}

/// A map, or a struct with `#[serde(flatten)]`.
struct Entries<'a, C> {
    cells: &'a mut C,
    key: Key,
}

impl<C: TakeCells> ser::SerializeMap for Entries<'_, C> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        key.serialize(Part { cells: &mut self.key, name: Some("a key") })
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        self.cells.announce(&self.key.0);
        value.serialize(Part { cells: self.cells, name: Some(&self.key.0) })
    }

    fn end(self) -> Outcome {
        Ok(())
    }
}

/// The text of the last key.
#[derive(Default)]
struct Key(String);

impl TakeCells for Key {
    fn take(&mut self, _: Option<&str>, cell: Cell<&str>) -> Outcome {
        match cell {
            Cell::Text(text) => text.clone_into(&mut self.0),
            Cell::Bool(value) => self.0 = value.to_string(),
            Cell::I64(number) => self.0 = number.to_string(),
            Cell::U64(number) => self.0 = number.to_string(),
            _ => return Err(Error::custom("a key must be text, an integer or a boolean")),
        }
        Ok(())
    }
}
