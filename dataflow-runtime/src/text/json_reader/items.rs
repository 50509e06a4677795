//! Hands the items of an array or an object to serde.

use std::mem;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};
use serde_json::{Error, Result};

use super::deserializer::{Fallback, Name, Values, forward};
use super::is_private_name;

pub(super) struct Items<'v, 'de, 'i> {
    values: &'v mut Values<'de, 'i>,
    is_first: bool,
}

impl<'v, 'de, 'i> Items<'v, 'de, 'i> {
    /// `values` has passed the opening bracket.
    #[inline(always)]
    pub fn new(values: &'v mut Values<'de, 'i>) -> Self {
        Self { values, is_first: true }
    }

    /// Whether an item comes before the closing `bracket`.
    #[inline(always)]
    fn has_item(&mut self, bracket: u8) -> Result<bool> {
        let cursor = &mut self.values.cursor;
        let has_item = cursor.has_item(bracket, mem::take(&mut self.is_first));
        // After an error the items end, or a visitor that skips bad ones would ask for ever.
        if has_item || cursor.sees(bracket) || self.values.has_failed {
            Ok(has_item)
        } else {
            self.values.give_up()
        }
    }

    /// The value after a key.
    #[inline(always)]
    fn value(&mut self) -> Result<&mut Values<'de, 'i>> {
        self.values.pass(|cursor| cursor.eat(b':'))?;
        Ok(self.values)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.has_item(b']')? { seed.deserialize(&mut *self.values).map(Some) } else { Ok(None) }
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.has_item(b'}')? {
            seed.deserialize(Key::at(self.values)?).map(Some)
        } else {
            Ok(None)
        }
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.value()?)
    }
}

impl<'de> EnumAccess<'de> for Items<'_, 'de, '_> {
    type Error = Error;
    type Variant = Self;

    #[inline(always)]
    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self)> {
        let variant = seed.deserialize(Key::at(self.values)?)?;
        self.value()?;
        Ok((variant, self))
    }
}

impl<'de> VariantAccess<'de> for Items<'_, 'de, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Deserialize::deserialize(self.values)
    }

    #[inline(always)]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.values)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.values.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        self.values.deserialize_struct("", fields, visitor)
    }
}

/// An object's key. The cursor stands at its quote.
pub(super) struct Key<'v, 'de, 'i>(&'v mut Values<'de, 'i>);

impl<'v, 'de, 'i> Key<'v, 'de, 'i> {
    #[inline(always)]
    pub fn at(values: &'v mut Values<'de, 'i>) -> Result<Self> {
        if values.cursor.sees(b'"') { Ok(Self(values)) } else { values.give_up() }
    }

    /// Has serde_json read the number or the `bool` that is all of the key's text.
    #[inline(never)]
    fn unquoted<T>(self, read: impl FnOnce(&mut Fallback<'de>) -> Result<T>) -> Result<T> {
        let is_bare = |text: &&str| text.len() == text.trim_ascii().len();
        let text = self.0.pass(|cursor| cursor.plain_string().filter(is_bare))?;
        let mut fallback = Fallback::from_str(text);
        self.0.watch(read(&mut fallback).and_then(|value| fallback.end().map(|()| value)))
    }
}

macro_rules! unquoted {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.unquoted(|fallback| fallback.$method(visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'_, 'de, '_> {
    type Error = Error;

    unquoted!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    unquoted!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    unquoted!(deserialize_f32 deserialize_f64 deserialize_bool);

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.0.string(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        self.0.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.0.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: Name,
        visitor: V,
    ) -> Result<V::Value> {
        match is_private_name(name) {
            true => self.0.deserialize_newtype_struct(name, visitor),
            false => visitor.visit_newtype_struct(self),
        }
    }

    forward! {
        deserialize_byte_buf() => deserialize_bytes;
        deserialize_identifier() => deserialize_any;
    }

    serde::forward_to_deserialize_any! {
        char str string unit unit_struct seq tuple tuple_struct map struct ignored_any
    }
}
