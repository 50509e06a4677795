//! Writes the values that most records are made of as serde_json does, but faster: it looks for the
//! characters that need an escape 16 at a time, and the text needs no second check for UTF-8.

use std::fmt;

use serde::ser::{self, Impossible, Serialize, Serializer};
use wide::u8x16;

use crate::text::BatchText;
use crate::text::json_reader::is_private_name;

/// The record is left to serde_json: it has a rarer kind of value, or is bad.
#[derive(Debug)]
pub(super) struct Declined;

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("left to serde_json")
    }
}

impl std::error::Error for Declined {}

impl ser::Error for Declined {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

type Outcome<T = ()> = Result<T, Declined>;
type Name = &'static str;

pub(super) struct JsonWriter<'b> {
    text: String,
    batch: BatchText<'b>,
    /// Whether an item has been declined. A type may swallow that error, and leave a part of a text.
    has_declined: bool,
}

impl<'b> JsonWriter<'b> {
    #[inline(always)]
    pub fn new(batch: BatchText<'b>) -> Self {
        Self { text: String::new(), batch, has_declined: false }
    }

    /// The text of `record`, unless that is left to serde_json.
    #[inline(always)]
    pub fn write(&mut self, record: &impl Serialize) -> Option<&str> {
        self.text.clear();
        self.has_declined = false;
        (record.serialize(&mut *self).is_ok() && !self.has_declined).then_some(&self.text)
    }

    /// Writes an item of an array, or the value of a field.
    #[inline(always)]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        match value.serialize(&mut *self) {
            Ok(()) => self.put(","),
            Err(Declined) => self.decline(),
        }
    }

    #[inline(always)]
    fn decline(&mut self) -> Outcome {
        self.has_declined = true;
        Err(Declined)
    }

    #[inline(always)]
    fn put(&mut self, text: &str) -> Outcome {
        self.text.push_str(text);
        Ok(())
    }

    fn string(&mut self, mut rest: &str) -> Outcome {
        self.text.push('"');
        while let Some(at) = first_special(rest.as_bytes(), self.batch) {
            self.text.push_str(&rest[..at]);
            match rest.as_bytes()[at] {
                b'"' => self.put("\\\""),
                b'\\' => self.put("\\\\"),
                b'\n' => self.put("\\n"),
                b'\r' => self.put("\\r"),
                b'\t' => self.put("\\t"),
                _ => Err(Declined),
            }?;
            rest = &rest[at + 1..];
        }
        self.text.push_str(rest);
        self.put("\"")
    }

    /// Every item is written with a comma after it, so the last of those has to go.
    #[inline(always)]
    fn close(&mut self, bracket: &str) -> Outcome {
        if self.text.as_bytes().last() == Some(&b',') {
            self.text.pop();
        }
        self.put(bracket)
    }
}

/// Where the first byte is that needs an escape.
#[inline(always)]
fn first_special(bytes: &[u8], batch: BatchText<'_>) -> Option<usize> {
    let specials = |bytes: &[u8; 16]| {
        let lane = u8x16::from_array(*bytes);
        let is = |byte| lane.simd_eq(u8x16::splat(byte));
        (is(b'"') | is(b'\\') | lane.min(u8x16::splat(0x1f)).simd_eq(lane)).to_bitmask()
    };
    bytes.chunks(16).enumerate().find_map(|(number, part)| {
        let at = part
            .first_chunk()
            .map_or_else(|| batch.load(part, specials), specials)
            .trailing_zeros() as usize;
        (at < part.len()).then_some(16 * number + at)
    })
}

macro_rules! integers {
    ($($method:ident $integer:ty),*) => {$(
        #[inline]
        fn $method(self, number: $integer) -> Outcome {
            self.put(itoa::Buffer::new().format(number))
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $float:ty),*) => {$(
        fn $method(self, number: $float) -> Outcome {
            let mut digits = std::io::Cursor::new([0; 32]);
            serde_json::to_writer(&mut digits, &number).ok().filter(|()| number.is_finite()).ok_or(Declined)?;
            self.put(str::from_utf8(&digits.get_ref()[..digits.position() as usize]).or(Err(Declined))?)
        }
    )*};
}

/// Methods that do this, whatever their other arguments.
macro_rules! methods {
    ($self:ident: $($method:ident $(<$value:ident>)? ($($name:tt: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $method$(<$value: Serialize + ?Sized>)?($self, $($name: $type),*) -> Outcome<$output> {
            $body
        }
    )*};
}

impl Serializer for &mut JsonWriter<'_> {
    type Ok = ();
    type Error = Declined;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), Declined>;
    type SerializeMap = Impossible<(), Declined>;
    type SerializeStructVariant = Impossible<(), Declined>;

    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128);
    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128);
    floats!(serialize_f32 f32, serialize_f64 f64);

    methods! { self:
        serialize_bool(value: bool) -> () = self.put(if value { "true" } else { "false" });
        serialize_char(value: char) -> () = self.string(value.encode_utf8(&mut [0; 4]));
        serialize_str(value: &str) -> () = self.string(value);
        serialize_none() -> () = self.put("null");
        serialize_unit() -> () = self.put("null");
        serialize_unit_struct(_: Name) -> () = self.put("null");
        serialize_unit_variant(_: Name, _: u32, variant: Name) -> () = self.string(variant);
        serialize_some<T>(value: &T) -> () = value.serialize(self);
        serialize_newtype_struct<T>(_: Name, value: &T) -> () = value.serialize(self);
        serialize_seq(_: Option<usize>) -> Self = self.put("[").map(|()| self);
        serialize_tuple(_: usize) -> Self = self.serialize_seq(None);
        serialize_tuple_struct(_: Name, _: usize) -> Self = self.serialize_seq(None);
        serialize_struct(name: Name, _: usize) -> Self =
            if is_private_name(name) { Err(Declined) } else { self.put("{").map(|()| self) };
        serialize_bytes(_: &[u8]) -> () = Err(Declined);
        serialize_map(_: Option<usize>) -> Self::SerializeMap = Err(Declined);
        serialize_newtype_variant<T>(_: Name, _: u32, _: Name, _: &T) -> () = Err(Declined);
        serialize_tuple_variant(_: Name, _: u32, _: Name, _: usize) -> Self::SerializeMap = Err(Declined);
        serialize_struct_variant(_: Name, _: u32, _: Name, _: usize) -> Self::SerializeMap = Err(Declined);
    }
}

macro_rules! arrays {
    ($($compound:ident $method:ident),*) => {$(
        impl ser::$compound for &mut JsonWriter<'_> {
            type Ok = ();
            type Error = Declined;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
                self.item(value)
            }

            #[inline(always)]
            fn end(self) -> Outcome {
                self.close("]")
            }
        }
    )*};
}

arrays!(SerializeSeq serialize_element, SerializeTuple serialize_element, SerializeTupleStruct serialize_field);

impl ser::SerializeStruct for &mut JsonWriter<'_> {
    type Ok = ();
    type Error = Declined;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Outcome {
        // The name is a constant, so this check is made while compiling.
        if name.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            return self.decline();
        }
        self.put("\"").and(self.put(name)).and(self.put("\":"))?;
        self.item(value)
    }

    #[inline(always)]
    fn end(self) -> Outcome {
        self.close("}")
    }
}
