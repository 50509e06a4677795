//! The deserializer.

use minicbor::data::{IanaTag, Type};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::{Error, Result, SOME, skips_a_field};

/// Reads one value after another.
#[derive(Clone)]
pub(crate) struct Decoder<'de> {
    items: minicbor::Decoder<'de>,
    /// The name of the last field, for an error.
    field: &'de str,
    is_lenient: bool,
}

impl<'de> Decoder<'de> {
    #[inline]
    pub fn new(bytes: &'de [u8]) -> Self {
        Self { items: minicbor::Decoder::new(bytes), field: "", is_lenient: false }
    }

    /// Fails if the value has a field that `T` lacks, or `T` one that serde skips, since its
    /// contents would be lost.
    #[inline]
    pub fn next<T: Deserialize<'de>>(&mut self) -> Result<T> {
        T::deserialize(self)
    }

    pub fn next_leniently<T: Deserialize<'de>>(&mut self) -> Result<T> {
        self.is_lenient = true;
        let value = self.next();
        self.is_lenient = false;
        value
    }

    #[inline]
    pub fn next_integer(&mut self) -> Result<i64> {
        Ok(self.items.i64()?)
    }

    /// The bytes of the next value.
    pub fn next_encoded(&mut self) -> Result<&'de [u8]> {
        let before = self.rest();
        self.items.skip()?;
        Ok(&before[..before.len() - self.rest().len()])
    }

    #[inline]
    pub fn rest(&self) -> &'de [u8] {
        &self.items.input()[self.items.position()..]
    }

    fn tagged<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        let tag = self.items.tag()?;
        if tag.as_u64() == SOME {
            return visitor.visit_some(self);
        }
        let magnitude =
            self.items.bytes()?.iter().fold(0, |all, &byte| all << 8 | u128::from(byte));
        match tag == IanaTag::NegBignum.tag() {
            true => visitor.visit_i128(!magnitude as i128),
            false => visitor.visit_u128(magnitude),
        }
    }

    fn elements<R>(
        &mut self,
        left: Option<u64>,
        visit: impl FnOnce(&mut Elements<'_, 'de>) -> Result<R>,
    ) -> Result<R> {
        let mut elements = Elements { decoder: self, left, values: 0, value_bytes: 0 };
        let value = visit(&mut elements)?;
        match elements.has_next()? {
            true => Err(Error::new("it has more elements than the type")),
            false => Ok(value),
        }
    }

    /// Reads a struct of so many fields. If the value leaves one out, their size is unknown.
    #[inline]
    fn structure<V: Visitor<'de>>(
        &mut self,
        name: &str,
        fields: usize,
        visitor: V,
    ) -> Result<V::Value> {
        let (length, has_names) = match self.items.datatype()? {
            Type::Array | Type::ArrayIndef => (self.items.array()?, false),
            Type::Map | Type::MapIndef => (self.items.map()?, true),
            _ => return de::Deserializer::deserialize_any(self, visitor),
        };
        self.elements(length, |parts| {
            let value = if has_names {
                visitor.visit_map(&mut *parts)
            } else {
                visitor.visit_seq(&mut *parts)
            }?;
            let is_checked = !parts.decoder.is_lenient && parts.values == fields;
            if is_checked && skips_a_field::<V>(parts.value_bytes) {
                return Err(Error::new(format_args!(
                    "`{name}` is larger than its saved fields, so a `#[serde(skip)]` field would \
                     lose its value. Save that field, or rebuild it with `#[serde(from, into)]`"
                )));
            }
            Ok(value)
        })
    }
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items = &mut self.items;
        match items.datatype()? {
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => visitor.visit_u64(items.u64()?),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => visitor.visit_i64(items.i64()?),
            Type::Int => visitor.visit_i128(items.int()?.into()),
            Type::Bool => visitor.visit_bool(items.bool()?),
            Type::F32 => visitor.visit_f32(items.f32()?),
            Type::F64 => visitor.visit_f64(items.f64()?),
            Type::String => visitor.visit_borrowed_str(items.str()?),
            Type::Bytes => visitor.visit_borrowed_bytes(items.bytes()?),
            Type::Null => items.null().map(|()| visitor.visit_none())?,
            Type::Undefined => items.undefined().map(|()| visitor.visit_unit())?,
            Type::Tag => self.tagged(visitor),
            Type::Array | Type::ArrayIndef => {
                let length = items.array()?;
                self.elements(length, |elements| visitor.visit_seq(elements))
            }
            Type::Map | Type::MapIndef => {
                let length = items.map()?;
                self.elements(length, |elements| visitor.visit_map(elements))
            }
            other => Err(Error::new(format_args!("unexpected {other}"))),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.items.datatype()? {
            Type::Null => self.items.null().map(|()| visitor.visit_none())?,
            Type::Tag if self.items.probe().tag()?.as_u64() == SOME => self.tagged(visitor),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.structure(name, fields.len(), visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.structure(name, fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.items.datatype()? == Type::String {
            return visitor.visit_enum(BorrowedStrDeserializer::new(self.items.str()?));
        }
        let length = self.items.map()?;
        self.elements(length, |entry| {
            visitor.visit_enum(de::value::MapAccessDeserializer::new(entry))
        })
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.items.datatype()? != Type::String {
            return self.deserialize_any(visitor);
        }
        self.field = self.items.str()?;
        visitor.visit_borrowed_str(self.field)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !self.is_lenient {
            return Err(Error::new(format_args!("the type has no field `{}`", self.field)));
        }
        self.items.skip()?;
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple map
    }
}

/// The elements of a list, or the entries of a map.
struct Elements<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    /// `None` if a mark ends them.
    left: Option<u64>,
    /// How many have been read, and their size in memory. Keys do not count.
    values: usize,
    value_bytes: usize,
}

impl Elements<'_, '_> {
    #[inline]
    fn has_next(&mut self) -> Result<bool> {
        let items = &mut self.decoder.items;
        if self.left.is_none() && items.datatype()? == Type::Break {
            items.set_position(items.position() + 1);
            self.left = Some(0);
        }
        let has_next = self.left != Some(0);
        self.left = self.left.map(|left| left.saturating_sub(1));
        Ok(has_next)
    }
}

impl<'de> de::SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.has_next()?.then(|| de::MapAccess::next_value_seed(self, seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        self.left?.try_into().ok()
    }
}

impl<'de> de::MapAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.has_next()?.then(|| seed.deserialize(&mut *self.decoder)).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.values += 1;
        self.value_bytes += size_of::<S::Value>();
        seed.deserialize(&mut *self.decoder)
    }

    fn size_hint(&self) -> Option<usize> {
        de::SeqAccess::size_hint(self)
    }
}
