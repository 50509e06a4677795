//! Rows of parameters, as they wait in memory and in checkpoints.

use bytes::{Bytes, BytesMut};
use dataflow_core::{Result, shorten};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

const NULL: u32 = u32::MAX;

/// The rows of one transaction.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rows {
    /// How many values a row has.
    pub(crate) width: usize,
    /// Each is sent at once. It holds whole rows, and each value is its length and its bytes.
    pub(crate) chunks: Vec<Bytes>,
}

/// Appends what `write` appends as a value, or a null if it returns `false`.
#[inline]
pub(crate) fn push_value(chunk: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> bool) {
    chunk.extend(NULL.to_le_bytes());
    let start = chunk.len();
    if write(chunk) {
        let length = u32::try_from(chunk.len() - start).expect("a value is shorter than 4 GiB");
        chunk[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
}

pub(crate) fn values(mut chunk: &[u8]) -> Vec<Value<'_>> {
    let next = || {
        let length = u32::from_le_bytes(*chunk.split_off(..4)?.first_chunk()?);
        Some(Value(if length == NULL { None } else { Some(chunk.split_off(..length as usize)?) }))
    };
    std::iter::from_fn(next).collect()
}

/// A row, for a message.
pub(crate) fn quoted(row: &[Value<'_>]) -> String {
    let quote = |bytes| format!("{:?}", shorten(&String::from_utf8_lossy(bytes), 40));
    Vec::from_iter(row.iter().map(|value| value.0.map_or("null".into(), quote))).join(", ")
}

#[derive(Debug)]
pub(crate) struct Value<'c>(Option<&'c [u8]>);

impl ToSql for Value<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull> {
        out.extend_from_slice(self.0.unwrap_or_default());
        Ok(if self.0.is_some() { IsNull::No } else { IsNull::Yes })
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    /// The text format of `bytea` would read a backslash as an escape.
    fn encode_format(&self, ty: &Type) -> Format {
        match ty.kind() {
            Kind::Domain(base) => self.encode_format(base),
            _ if *ty == Type::BYTEA => Format::Binary,
            _ => Format::Text,
        }
    }

    to_sql_checked!();
}
