//! A checksum of any serde value, which is the same in every run of a program.

use std::fmt::Error;

use serde::{Serialize, Serializer, ser};

/// It ignores the order within maps and sequences, since a hash table has none that lasts.
pub(super) fn checksum(value: &(impl Serialize + ?Sized)) -> u32 {
    value.serialize(Checksum(0)).unwrap_or(0)
}

/// The checksum of `value` after those that have made `before`.
pub(super) fn chained(before: u32, value: u32) -> u32 {
    // CRCs are linear, so sums of them would often be equal.
    (before.rotate_left(13) ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b1)
}

/// What the parts so far come to.
struct Checksum(u32);

impl Checksum {
    fn with(self, value: &(impl Serialize + ?Sized)) -> Result<u32, Error> {
        Ok(chained(self.0, checksum(value)))
    }

    fn add_unordered(&mut self, part: u32) -> Result<(), Error> {
        self.0 = self.0.wrapping_add(chained(0, part).rotate_left(16).wrapping_mul(0x85eb_ca6b));
        Ok(())
    }
}

macro_rules! numbers {
    ($($method:ident $number:ty),*) => {$(
        fn $method(self, number: $number) -> Result<u32, Error> {
            self.serialize_bytes(&number.to_le_bytes())
        }
    )*};
}

/// Methods that give `$result`, whatever their other arguments.
macro_rules! methods {
    ($($method:ident($($name:tt: $type:ty),*) -> $output:ty = $result:expr;)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<$output, Error> {
            Ok($result)
        }
    )*};
}

type Name = &'static str;

impl Serializer for Checksum {
    type Ok = u32;
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    numbers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    numbers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    numbers!(serialize_i128 i128, serialize_u128 u128, serialize_f32 f32, serialize_f64 f64);

    methods! {
        serialize_bool(value: bool) -> u32 = value.into();
        serialize_char(value: char) -> u32 = value.into();
        serialize_str(text: &str) -> u32 = crc32fast::hash(text.as_bytes());
        serialize_bytes(bytes: &[u8]) -> u32 = crc32fast::hash(bytes);
        serialize_none() -> u32 = 0;
        serialize_unit() -> u32 = 0;
        serialize_unit_struct(_: Name) -> u32 = 0;
        serialize_unit_variant(_: Name, _: u32, variant: Name) -> u32 = checksum(variant);
        serialize_seq(_: Option<usize>) -> Self = Self(0);
        serialize_map(_: Option<usize>) -> Self = Self(0);
        serialize_tuple(_: usize) -> Self = Self(0);
        serialize_struct(_: Name, _: usize) -> Self = Self(0);
        serialize_tuple_struct(_: Name, _: usize) -> Self = Self(0);
        serialize_tuple_variant(_: Name, _: u32, variant: Name, _: usize) -> Self = Self(checksum(variant));
        serialize_struct_variant(_: Name, _: u32, variant: Name, _: usize) -> Self = Self(checksum(variant));
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<u32, Error> {
        self.with(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<u32, Error> {
        self.with(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Result<u32, Error> {
        Self(checksum(variant)).with(value)
    }
}

macro_rules! in_order {
    ($($compound:ident $method:ident($($name:ty)?)),*) => {$(
        impl ser::$compound for Checksum {
            type Ok = u32;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result<(), Error> {
                self.0 = chained(self.0, checksum(value));
                Ok(())
            }

            fn end(self) -> Result<u32, Error> {
                Ok(self.0)
            }
        }
    )*};
}

in_order!(SerializeTuple serialize_element(), SerializeTupleStruct serialize_field());
in_order!(SerializeTupleVariant serialize_field(), SerializeStruct serialize_field(Name));
in_order!(SerializeStructVariant serialize_field(Name));

impl ser::SerializeSeq for Checksum {
    type Ok = u32;
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.add_unordered(checksum(value))
    }

    fn end(self) -> Result<u32, Error> {
        Ok(self.0)
    }
}

impl ser::SerializeMap for Checksum {
    type Ok = u32;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.add_unordered(!checksum(key))
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.add_unordered(checksum(value))
    }

    fn end(self) -> Result<u32, Error> {
        Ok(self.0)
    }
}
