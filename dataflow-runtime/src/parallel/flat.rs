//! Finds out whether `Serialize` shows all of a type, so that its copies need no check by `Debug`,
//! which is slow.
//!
//! A type is flat if it is made of structs and tuples of the standard library's types, and hands
//! serde every field as it is. It has no enum or collection of the user's own, so one value speaks
//! for all.

use std::any::type_name;
use std::fmt::Debug;
use std::ops::Range;

use serde::de::value::Error;
use serde::ser::{Error as _, Impossible, Serialize, SerializeStruct, SerializeTuple, Serializer};

use super::encoding::is_from;

pub(super) fn is_flat<T: Serialize>(value: &T, debug: Option<&dyn Debug>) -> bool {
    let is_field = |line: &&str| {
        let name = line.trim_start().split_once(": ").map_or("", |(name, _)| name);
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '#')
    };
    let shown = debug.map(|value| format!("{value:#?}").lines().filter(is_field).count());
    named_fields(value).is_ok_and(|named| shown.is_none_or(|shown| shown == named))
}

/// How many named fields a value gives serde. It fails if the value is not flat.
fn named_fields<T: Serialize + ?Sized>(value: &T) -> Result<usize, Error> {
    match is_from(type_name::<T>(), &[]) {
        true => Ok(0),
        false => value.serialize(Fields { whole: place_of(value), named: 0 }),
    }
}

fn place_of<T: ?Sized>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value).addr();
    start..start + size_of_val(value)
}

struct Fields {
    whole: Range<usize>,
    named: usize,
}

impl Fields {
    /// A field that lies elsewhere has been computed, perhaps with a loss.
    fn add<T: Serialize + ?Sized>(&mut self, field: &T) -> Result<(), Error> {
        let place = place_of(field);
        if place.start < self.whole.start || place.end > self.whole.end {
            return not_flat();
        }
        named_fields(field).map(|named| self.named += named)
    }
}

fn not_flat<T>() -> Result<T, Error> {
    Err(Error::custom("it is not flat"))
}

type Never = Impossible<usize, Error>;

macro_rules! refuse {
    ($($method:ident $(<$T:ident>)? ($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $method $(<$T: Serialize + ?Sized>)? (self, $(_: $argument),*) -> Result<$result, Error> {
            not_flat()
        }
    )*};
    ($($method:ident($argument:ty))*) => { refuse! { $($method($argument) -> usize;)* } };
}

impl Serializer for Fields {
    type Ok = usize;
    type Error = Error;
    type SerializeStruct = Self;
    type SerializeTuple = Self;
    type SerializeSeq = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        inner: &T,
    ) -> Result<usize, Error> {
        if place_of(inner) == self.whole { named_fields(inner) } else { not_flat() }
    }

    refuse! {
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_str(&str) serialize_bytes(&[u8]) serialize_unit_struct(&str)
    }

    refuse! {
        serialize_none() -> usize;
        serialize_some<T>(&T) -> usize;
        serialize_unit() -> usize;
        serialize_unit_variant(&str, u32, &str) -> usize;
        serialize_newtype_variant<T>(&str, u32, &str, &T) -> usize;
        serialize_seq(Option<usize>) -> Never;
        serialize_tuple_struct(&str, usize) -> Never;
        serialize_tuple_variant(&str, u32, &str, usize) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_struct_variant(&str, u32, &str, usize) -> Never;
    }
}

impl SerializeStruct for Fields {
    type Ok = usize;
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, _: &str, field: &T) -> Result<(), Error> {
        self.named += 1;
        self.add(field)
    }

    /// Its type stays unseen.
    fn skip_field(&mut self, _: &str) -> Result<(), Error> {
        not_flat()
    }

    fn end(self) -> Result<usize, Error> {
        Ok(self.named)
    }
}

impl SerializeTuple for Fields {
    type Ok = usize;
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<(), Error> {
        self.add(element)
    }

    fn end(self) -> Result<usize, Error> {
        Ok(self.named)
    }
}

#[cfg(test)]
mod tests {
    use serde::{Serialize, Serializer};

    fn rounded<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        value.round().serialize(serializer)
    }

    macro_rules! is_flat {
        ($($field:tt)*) => {{
            #[derive(Debug, Default, Serialize)]
            #[serde(rename_all = "camelCase")]
            #[allow(dead_code, reason = "some fields are only there to be skipped")]
            struct Record { user_id: u64, $($field)* }
            let value = (1, Record::default());
            super::is_flat(&value, Some(&value))
        }};
    }

    #[derive(Debug, Default, Serialize)]
    struct Inner {
        text: &'static str,
    }

    #[test]
    fn only_what_serde_sees_whole_is_flat() {
        assert!(is_flat!(name: String, tags: Vec<String>, age: Option<u8>, inner: Inner));
        assert!(!is_flat!(small: u8, #[serde(skip)] in_the_padding: bool));
        assert!(!is_flat!(#[serde(serialize_with = "rounded")] price: f64));
        assert!(!is_flat!(inner: Option<Inner>));
        assert!(!is_flat!(inner: Vec<Inner>));
        assert!(!is_flat!(#[serde(flatten)] inner: Inner));
    }
}
