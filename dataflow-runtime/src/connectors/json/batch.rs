//! The texts of JSON values, which are parsed as they are fed.

use std::marker::PhantomData;

use dataflow_core::record::{Record, RecordType};
use dataflow_core::{BadRecord, Batch, Collector, Stop};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::connectors::lines::{Texts, quoted};
use crate::text::BatchText;
use crate::text::json_reader::JsonReader;

pub struct JsonValues<R>(pub(super) Texts, pub(super) PhantomData<fn() -> R>);

impl<R> Default for JsonValues<R> {
    fn default() -> Self {
        Self(Texts::default(), PhantomData)
    }
}

impl<R: RecordType> Batch for JsonValues<R> {
    type Record<'b>
        = Record<'b, R>
    where
        Self: 'b;

    fn clear(&mut self) {
        self.0.clear();
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let mut reader = JsonReader::new(BatchText::new(self.text()));
        self.0.feed_as(collector, |line, text| {
            reader.read(text).map_err(|error| explain(&error, line, text))
        })
    }

    fn text(&self) -> &str {
        self.0.text()
    }
}

#[cold]
fn explain(error: &serde_json::Error, first_line: u64, text: &str) -> BadRecord {
    // It counts lines and columns from the start of the value.
    let place = format!(" at line {} column {}", error.line(), error.column());
    let mut cause = error.to_string().replace(&place, "");
    if cause.starts_with("invalid type: string") && cause.contains("expected a borrowed string") {
        cause = "a string has an escape, so it cannot be a `&str`: declare the field as `String`, \
                 or as `Cow<'a, str>` with `#[serde(borrow)]`"
            .into();
    }
    let mut bad = BadRecord::new(cause);
    (bad.line, bad.text) = (Some(first_line + error.line().saturating_sub(1) as u64), quoted(text));
    bad
}

/// Whether the records are read from arrays, as tuples and `Vec`s are.
pub(super) fn takes_arrays<R: RecordType>() -> bool {
    let mut is_array = false;
    let _always_an_error = Record::<R>::deserialize(Probe(&mut is_array));
    is_array
}

struct Probe<'p>(&'p mut bool);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("a probe has no value"))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        *self.0 = true;
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct map struct enum identifier ignored_any
    }
}
