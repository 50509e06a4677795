//! Parquet as a format of `write_files`.
//!
//! A Parquet file cannot be cut short, so records are staged row by row, and turned into columns
//! when their part is closed. The staged bytes are *frames*: a kind, a length, and either a
//! [`Shape`] or a record. A shape only ever grows, so the last one describes all the records.

mod columns;
mod serializer;
mod shape;

use std::{io, mem};

use dataflow_core::{Convert, Encode, FileFormat};
use serde::Serialize;

use serializer::Output;
use shape::Shape;

const SHAPE: u8 = 0;
const RECORD: u8 = 1;

/// What starts each staged value. A number follows as 8 bytes, a decimal as 16, and text as its
/// length and its bytes. A list has its items and a map its keys and values, and then an `END`. A
/// struct has, for each field, a `PRESENT`, its index in 2 bytes and its value, and then an `END`.
const NULL: u8 = 0;
const PRESENT: u8 = 1;
const END: u8 = 2;

/// `format = parquet`.
#[derive(Default)]
pub struct ParquetFormat {
    shape: Shape,
    /// The frame of that shape.
    header: Vec<u8>,
    version: u64,
    /// Whether the shape is ahead of the header.
    has_grown: bool,
    /// See [`Output::compounds`].
    compounds: u64,
}

impl FileFormat for ParquetFormat {
    const EXTENSION: &'static str = "parquet";
    const CONVERT: Option<Convert> = Some(columns::convert);

    fn header(&self) -> (u64, &[u8]) {
        (self.version, &self.header)
    }
}

#[diagnostic::on_unimplemented(
    message = "cannot write `{Self}` as a row of a Parquet file",
    label = "expected a struct or a tuple that implements `serde::Serialize`",
    note = "add `#[derive(serde::Serialize)]` to the type"
)]
pub trait ToRow: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToRow for T {}

impl<T: ToRow> Encode<T> for ParquetFormat {
    fn encode(&mut self, record: &T, staged: &mut Vec<u8>) -> io::Result<()> {
        let has_grown = &mut self.has_grown;
        frame(RECORD, staged, |bytes| {
            let mut output = Output { bytes, has_grown, compounds: &mut self.compounds };
            output.record(&mut self.shape, record).map_err(io::Error::other)
        })?;
        if mem::take(&mut self.has_grown) {
            self.version += 1;
            self.header.clear();
            frame(SHAPE, &mut self.header, |bytes| {
                postcard::to_io(&self.shape, bytes).map(drop).map_err(io::Error::other)
            })?;
        }
        Ok(())
    }
}

fn frame(
    kind: u8,
    bytes: &mut Vec<u8>,
    fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    bytes.extend([kind, 0, 0, 0, 0]);
    let start = bytes.len();
    fill(bytes)?;
    let length =
        i32::try_from(bytes.len() - start).map_err(|_| io::Error::other("it is over 2 GB"))?;
    bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    Ok(())
}
