//! Any saved value as JSON text. `serde_json::Value` would refuse keys that are not strings, bytes
//! and 128-bit numbers, and would sort the fields.

use std::{fmt, io};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::json;

pub fn from_cbor(bytes: &[u8]) -> io::Result<String> {
    dataflow_runtime::wiring::from_cbor(bytes).map(|Json(text)| text).map_err(io::Error::other)
}

struct Json(String);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Writer).map(Self)
    }
}

struct Writer;

macro_rules! scalars {
    ($($visit:ident($value:ident: $type:ty) => $text:expr;)*) => {$(
        fn $visit<E>(self, $value: $type) -> Result<String, E> {
            Ok($text.to_string())
        }
    )*};
}

impl<'de> Visitor<'de> for Writer {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars! {
        visit_bool(value: bool) => value;
        visit_i64(value: i64) => value;
        visit_u64(value: u64) => value;
        visit_i128(value: i128) => value;
        visit_u128(value: u128) => value;
        visit_f64(value: f64) => if value.is_finite() { json!(value) } else { json!(value.to_string()) };
        visit_str(value: &str) => json!(value);
        visit_bytes(value: &[u8]) => json!(value);
    }

    fn visit_unit<E>(self) -> Result<String, E> {
        Ok("null".into())
    }

    fn visit_none<E>(self) -> Result<String, E> {
        Ok("null".into())
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<String, D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<String, A::Error> {
        let mut elements = Vec::new();
        while let Some(Json(element)) = list.next_element()? {
            elements.push(element);
        }
        Ok(format!("[{}]", elements.join(",")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<String, A::Error> {
        let mut entries = Vec::new();
        while let Some((Json(key), Json(value))) = map.next_entry()? {
            let key = if key.starts_with('"') { key } else { json!(key).to_string() };
            entries.push(format!("{key}:{value}"));
        }
        Ok(format!("{{{}}}", entries.join(",")))
    }
}
