//! Describes a type by what it asks of a deserializer: its fields, variants and primitives.
//!
//! postcard writes no names, so this is what tells that a type has changed since a checkpoint in
//! format 1 was saved, or that a record would lose a field on its way to another process.

use std::collections::HashMap;
use std::fmt::Write;

use serde::de::value::{Error, U32Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};

use crate::cbor::skips_a_field;

/// Ends the descent into a type that cannot do without itself.
const MAX_DEPTH: usize = 48;

/// Stands in the shape of a type that can only be read from an encoding with names.
const NEEDS_NAMES: &str = "<anything>";

/// Such as `{count: u64, last: Option<str>}`. A type with enums is described once for each
/// variant. One that refuses the made-up values is described as far as it takes them.
pub(super) fn shape_of<T: DeserializeOwned>() -> String {
    trace::<T>(&mut Tracer::default())
}

/// The name of a struct in `T` that is larger than the fields which it reads.
pub(crate) fn struct_with_skipped_field<'de, T: de::Deserialize<'de>>() -> Option<&'static str> {
    let mut tracer = Tracer::default();
    trace::<T>(&mut tracer);
    tracer.too_large
}

fn trace<'de, T: de::Deserialize<'de>>(tracer: &mut Tracer) -> String {
    let mut passes = Vec::new();
    loop {
        if T::deserialize(&mut *tracer).is_err() {
            tracer.text +=
                &format!("… in {}", crate::graph::short_type_name(std::any::type_name::<T>()));
        }
        passes.push(std::mem::take(&mut tracer.text));
        tracer.path.clear();
        if !std::mem::take(&mut tracer.has_news) {
            return passes.join(" or ");
        }
    }
}

#[derive(Default)]
struct Tracer {
    text: String,
    /// The named types that are being read, outermost first.
    path: Vec<&'static str>,
    /// For each enum, the variant to read next.
    variants: HashMap<&'static str, usize>,
    /// Whether this pass has moved an enum on to another variant.
    has_news: bool,
    /// The size of the fields that the innermost struct has read.
    field_bytes: usize,
    too_large: Option<&'static str>,
}

impl Tracer {
    fn is_recursing(&self) -> bool {
        self.path.split_last().is_some_and(|(last, outer)| outer.contains(last))
    }

    fn within<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.path.len() == MAX_DEPTH {
            return Err(Error::custom("too deep"));
        }
        self.path.push(std::any::type_name::<T>());
        let value = read(self);
        self.path.pop();
        value
    }

    fn within_struct<'de, V: Visitor<'de>>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<V::Value, Error>,
    ) -> Result<V::Value, Error> {
        self.field_bytes = 0;
        let value = self.within(read)?;
        if skips_a_field::<V>(self.field_bytes) {
            self.too_large = Some(std::any::type_name::<V::Value>());
        }
        Ok(value)
    }

    fn bracketed<T>(
        &mut self,
        [open, close]: [&str; 2],
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.text += open;
        let value = read(self)?;
        self.text += close;
        Ok(value)
    }

    /// A collection is given one element, unless that would never end.
    fn elements(&mut self) -> Parts<'_> {
        Parts { count: usize::from(!self.is_recursing()), names: &[], next: 0, tracer: self }
    }
}

macro_rules! primitives {
    ($($deserialize:ident $visit:ident($($value:expr)?) $text:expr;)*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.text += $text;
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Tracer {
    type Error = Error;

    primitives! {
        deserialize_bool visit_bool(true) "bool";
        deserialize_i8 visit_i8(1) "i8";
        deserialize_i16 visit_i16(1) "i16";
        deserialize_i32 visit_i32(1) "i32";
        deserialize_i64 visit_i64(1) "i64";
        deserialize_i128 visit_i128(1) "i128";
        deserialize_u8 visit_u8(1) "u8";
        deserialize_u16 visit_u16(1) "u16";
        deserialize_u32 visit_u32(1) "u32";
        deserialize_u64 visit_u64(1) "u64";
        deserialize_u128 visit_u128(1) "u128";
        deserialize_f32 visit_f32(1.0) "f32";
        deserialize_f64 visit_f64(1.0) "f64";
        deserialize_char visit_char('1') "char";
        deserialize_str visit_borrowed_str("1") "str";
        deserialize_string visit_borrowed_str("1") "str";
        deserialize_bytes visit_borrowed_bytes(&[1; 16]) "bytes";
        deserialize_byte_buf visit_borrowed_bytes(&[1; 16]) "bytes";
        deserialize_unit visit_unit() "()";
        deserialize_any visit_unit() NEEDS_NAMES;
        deserialize_identifier visit_unit() NEEDS_NAMES;
        deserialize_ignored_any visit_unit() NEEDS_NAMES;
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.bracketed(["Option<", ">"], |tracer| {
            if tracer.is_recursing() { visitor.visit_none() } else { visitor.visit_some(tracer) }
        })
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.within(|tracer| visitor.visit_newtype_struct(tracer))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.bracketed(["[", "]"], |tracer| visitor.visit_seq(tracer.elements()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.bracketed(["Map<", ">"], |tracer| visitor.visit_map(tracer.elements()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        count: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.bracketed(["(", ")"], |tracer| {
            visitor.visit_seq(Parts { tracer, count, names: &[], next: 0 })
        })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        count: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.within_struct::<V>(|tracer| tracer.deserialize_tuple(count, visitor))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.within_struct::<V>(|tracer| de::VariantAccess::struct_variant(tracer, names, visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let name = std::any::type_name::<V::Value>();
        // Inside itself, it tries each variant in turn, to find one that ends.
        let nested = self.path.iter().filter(|outer| **outer == name).count().checked_sub(1);
        let index = nested.unwrap_or(*self.variants.entry(name).or_default()) % names.len().max(1);
        self.text += names.get(index).unwrap_or(&"");
        let had_news = std::mem::take(&mut self.has_news);
        let value = self.within(|tracer| visitor.visit_enum(Variant(tracer, index as u32)));
        // It stays on this variant until the enums inside have shown all of theirs.
        if nested.is_none() && !self.has_news && index + 1 < names.len() {
            self.variants.insert(name, index + 1);
            self.has_news = true;
        }
        self.has_news |= had_news;
        value
    }
}

/// The fields of a struct, or the elements of a tuple or a collection.
struct Parts<'t> {
    tracer: &'t mut Tracer,
    count: usize,
    names: &'static [&'static str],
    next: usize,
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.next == self.count {
            return Ok(None);
        }
        self.tracer.text += if self.next > 0 { ", " } else { "" };
        if let Some(name) = self.names.get(self.next) {
            write!(self.tracer.text, "{name}: ").map_err(Error::custom)?;
        }
        self.next += 1;
        let field_bytes = self.tracer.field_bytes + size_of::<S::Value>();
        let value = seed.deserialize(&mut *self.tracer)?;
        self.tracer.field_bytes = field_bytes;
        Ok(Some(value))
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.tracer.bracketed([", ", ""], |tracer| seed.deserialize(tracer))
    }
}

struct Variant<'t>(&'t mut Tracer, u32);

impl<'de, 't> de::EnumAccess<'de> for Variant<'t> {
    type Error = Error;
    type Variant = &'t mut Tracer;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), Error> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(self.1))?, self.0))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Tracer {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.bracketed(["(", ")"], |tracer| seed.deserialize(tracer))
    }

    fn tuple_variant<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self, count, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.bracketed(["{", "}"], |tracer| {
            visitor.visit_seq(Parts { tracer, count: names.len(), names, next: 0 })
        })
    }
}

#[cfg(test)]
mod tests {
    #![allow(dead_code, reason = "only the types' shapes are read")]

    use serde::Deserialize;

    use super::shape_of;

    #[test]
    fn shows_every_variant_of_nested_and_recursive_types() {
        #[derive(Deserialize)]
        enum Leaf {
            Small(u8),
            Named { name: String },
        }
        #[derive(Deserialize)]
        enum Tree {
            Pair(Box<Tree>, Vec<Tree>),
            Leaf(Option<Leaf>),
        }
        let pair = "Pair(Pair(Leaf(Option<>), []), [Pair(Leaf(Option<>), [])])";
        let expected =
            format!("{pair} or Leaf(Option<Small(u8)>) or Leaf(Option<Named{{name: str}}>)");
        assert_eq!(shape_of::<Tree>(), expected);
        assert_eq!(
            shape_of::<std::collections::HashMap<char, (i8, f32)>>(),
            "Map<char, (i8, f32)>"
        );
    }
}
