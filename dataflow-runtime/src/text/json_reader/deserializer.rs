//! Hands the values of a text to serde, with the calls that serde_json would make.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserializer, Error as _, Visitor};
use serde_json::de::StrRead;
use serde_json::{Error, Result};

use super::cursor::{Cursor, unescaped};
use super::is_private_name;
use super::items::Items;
use super::shapes::{Members, Shape};
use crate::text::{BatchText, read_digits};

pub(super) struct Values<'de, 'i> {
    pub cursor: Cursor<'de, 'i>,
    pub shapes: &'i mut Vec<Shape>,
    /// Holds a string that has had escapes.
    unescaped: &'i mut String,
    /// A type may swallow an error, but what it reads after one depends on the parser.
    pub has_failed: bool,
}

/// serde_json's own deserializer, for the values that are not read here.
pub(super) type Fallback<'de> = serde_json::Deserializer<StrRead<'de>>;

enum Number<'de> {
    Unsigned(u64),
    Negative(i64),
    /// One with a fraction or an exponent.
    Decimal(&'de str),
    /// A long integer, or `-0`.
    Other(&'de str),
}

impl<'de, 'i> Values<'de, 'i> {
    #[inline(always)]
    pub fn new(
        cursor: Cursor<'de, 'i>,
        shapes: &'i mut Vec<Shape>,
        unescaped: &'i mut String,
    ) -> Self {
        Self { cursor, shapes, unescaped, has_failed: false }
    }

    /// Whether the whole text has been read without an error.
    #[inline(always)]
    pub fn is_finished(&self) -> bool {
        !self.has_failed && self.cursor.is_at_end()
    }

    /// Leaves the text to serde_json.
    #[inline(always)]
    pub fn give_up<T>(&mut self) -> Result<T> {
        #[cold]
        fn unseen() -> Error {
            Error::custom("")
        }
        self.has_failed = true;
        Err(unseen())
    }

    /// Gives up unless the cursor finds what `pass` expects.
    #[inline(always)]
    pub fn pass<T>(&mut self, pass: impl FnOnce(&mut Cursor<'de, 'i>) -> Option<T>) -> Result<T> {
        match pass(&mut self.cursor) {
            Some(passed) => Ok(passed),
            None => self.give_up(),
        }
    }

    /// Notes whether `result` is an error.
    #[inline(always)]
    pub fn watch<T>(&mut self, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.has_failed = true;
        }
        result
    }

    /// Has serde_json read the next value.
    #[inline(never)]
    fn delegate<T>(&mut self, read: impl FnOnce(&mut Fallback<'de>) -> Result<T>) -> Result<T> {
        let start = self.cursor.at;
        let value =
            self.pass(|cursor| cursor.skip().and_then(|()| cursor.text(start, cursor.at)))?;
        self.watch(read_apart(value, read))
    }

    /// Reads the string at whose quote the cursor stands.
    #[inline(always)]
    pub fn string<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.cursor.plain_string() {
            Some(text) => self.watch(visitor.visit_borrowed_str(text)),
            None => self.string_with_escapes(visitor),
        }
    }

    #[inline(never)]
    fn string_with_escapes<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        if self.unescape().is_none() {
            return self.delegate(|fallback| fallback.deserialize_str(visitor));
        }
        let result = visitor.visit_str(self.unescaped);
        self.watch(result)
    }

    /// Passes a string, unless it has a `\u`.
    fn unescape(&mut self) -> Option<()> {
        let (mut cursor, out) = (self.cursor, &mut *self.unescaped);
        let mut start = cursor.at + 1;
        out.clear();
        cursor.string(|at, escaped| {
            out.push_str(self.cursor.text(std::mem::replace(&mut start, at + 2), at)?);
            unescaped(escaped).map(|meaning| out.push(meaning))
        })?;
        out.push_str(cursor.text(start, cursor.at - 1)?);
        self.cursor = cursor;
        Some(())
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Number<'de>> {
        self.pass(
            #[inline(always)]
            |cursor| {
                cursor.peek()?;
                let start = cursor.at;
                let (is_negative, digits) = cursor.number()?;
                let text = || cursor.text(start, cursor.at);
                let Some(digits) = digits else { return text().map(Number::Decimal) };
                match read_digits(digits, BatchText::of_bytes(cursor.bytes)) {
                    Some(number) if !is_negative => Some(Number::Unsigned(number)),
                    Some(number @ 1..) => Some(Number::Negative(-(number as i64))),
                    _ => text().map(Number::Other),
                }
            },
        )
    }

    /// Has `visit` read the items between two brackets.
    #[inline(always)]
    fn enter<T>(
        &mut self,
        [opening, closing]: [u8; 2],
        visit: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.pass(|cursor| cursor.open(opening))?;
        let result = visit(self);
        let value = self.watch(result)?;
        self.pass(|cursor| cursor.close(closing)).map(|()| value)
    }
}

#[inline(never)]
fn read_apart<'de, T>(
    value: &'de str,
    read: impl FnOnce(&mut Fallback<'de>) -> Result<T>,
) -> Result<T> {
    read(&mut Fallback::from_str(value))
}

/// Gives `$visitor` a number: an integer as it is, and any other by `$method` of serde_json.
macro_rules! visit_number {
    ($values:ident, $visitor:ident, $method:ident $(, $decimal:pat => $result:expr)?) => {{
        let result = match $values.number()? {
            Number::Unsigned(number) => $visitor.visit_u64(number),
            Number::Negative(number) => $visitor.visit_i64(number),
            $($decimal => $result,)?
            #[allow(unreachable_patterns)]
            Number::Decimal(text) | Number::Other(text) => read_apart(text, |fallback| fallback.$method($visitor)),
        };
        $values.watch(result)
    }};
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visit_number!(self, visitor, $method)
        }
    )*};
}

/// Both parsers give the nearest float, as serde_json's feature `float_roundtrip` is on.
macro_rules! floats {
    ($($method:ident $float:ty),*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visit_number!(self, visitor, $method, Number::Decimal(text) => match text.parse::<$float>() {
                Ok(number) if number.is_finite() => visitor.visit_f64(number.into()),
                _ => self.give_up(),
            })
        }
    )*};
}

macro_rules! delegated {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            // serde_json reads the digits of `1.5` as an `i128`, and leaves the rest.
            self.delegate(|fallback| fallback.$method(visitor).and_then(|value| fallback.end().map(|()| value)))
        }
    )*};
}

/// Methods that do as another does.
macro_rules! forward {
    ($($method:ident($($unused:ty),*) => $other:ident;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )*};
}

pub(super) use forward;

pub(super) type Name = &'static str;

impl<'de> Deserializer<'de> for &mut Values<'de, '_> {
    type Error = Error;

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    floats!(deserialize_f32 f32, deserialize_f64 f64);
    delegated!(deserialize_i128 deserialize_u128 deserialize_unit);

    forward! {
        deserialize_char() => deserialize_str;
        deserialize_string() => deserialize_str;
        deserialize_identifier() => deserialize_str;
        deserialize_byte_buf() => deserialize_bytes;
        deserialize_unit_struct(Name) => deserialize_unit;
        deserialize_tuple(usize) => deserialize_seq;
        deserialize_tuple_struct(Name, usize) => deserialize_seq;
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.pass(Cursor::peek)? {
            b'{' => self.deserialize_map(visitor),
            b'[' => self.deserialize_seq(visitor),
            b'"' => self.string(visitor),
            b't' | b'f' => self.deserialize_bool(visitor),
            b'n' => self.pass(Cursor::literal).and_then(|()| self.watch(visitor.visit_unit())),
            _ => visit_number!(self, visitor, deserialize_any),
        }
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let first = self.pass(|cursor| cursor.peek().filter(|&first| first != b'n'))?;
        self.pass(Cursor::literal)?;
        self.watch(visitor.visit_bool(first == b't'))
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.cursor.sees(b'"') { self.string(visitor) } else { self.give_up() }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.cursor.sees(b'[') {
            true => self.deserialize_seq(visitor),
            false => self.delegate(|fallback| fallback.deserialize_bytes(visitor)),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.cursor.peek() != Some(b'n') {
            return visitor.visit_some(self);
        }
        self.pass(Cursor::literal).and_then(|()| visitor.visit_none())
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: Name,
        visitor: V,
    ) -> Result<V::Value> {
        if is_private_name(name) {
            return self.delegate(|fallback| fallback.deserialize_newtype_struct(name, visitor));
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.enter(*b"[]", |values| visitor.visit_seq(Items::new(values)))
    }

    #[inline(always)]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.enter(*b"{}", |values| visitor.visit_map(Items::new(values)))
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        match Shape::find::<V>(self.shapes, fields) {
            _ if !self.cursor.sees(b'{') => self.deserialize_seq(visitor),
            Some(shape) => {
                self.enter(*b"{}", |values| visitor.visit_map(Members::new(values, shape)))
            }
            None => self.deserialize_map(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        if self.pass(Cursor::peek)? != b'"' {
            return self.enter(*b"{}", |values| visitor.visit_enum(Items::new(values)));
        }
        match self.cursor.plain_string() {
            Some(text) => self.watch(visitor.visit_enum(BorrowedStrDeserializer::new(text))),
            None => self.delegate(|fallback| fallback.deserialize_enum(name, variants, visitor)),
        }
    }

    #[inline(always)]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.pass(Cursor::skip).and_then(|()| visitor.visit_unit())
    }
}
