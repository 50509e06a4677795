//! Asks a record's type which columns it wants.

use std::cell::Cell;

use dataflow_core::record::is_derived;
use serde::de::{Deserialize, Deserializer, Error as _, Visitor};
use serde::forward_to_deserialize_any;

use super::error::Error;

/// What a struct reads.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    pub names: &'static [&'static str],
    /// Whether serde has derived it. It then also takes its fields as a sequence, in that order.
    pub is_derived: bool,
}

/// Those of `T`, if it is a struct that states them.
pub(super) fn fields_of<'de, T: Deserialize<'de>>() -> Option<Fields> {
    let fields = Cell::new(None);
    let _always_fails = T::deserialize(Probe(&fields));
    fields.get()
}

struct Probe<'p>(&'p Cell<Option<Fields>>);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("there is no value"))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let fields = Fields { names: fields, is_derived: is_derived::<V>() };
        self.0.set(Some(fields).filter(|_| name != "SystemTime"));
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
