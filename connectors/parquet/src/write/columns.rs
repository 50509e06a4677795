//! Turns staged records into the columns of a file.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use dataflow_core::Result;
use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::shape::{Field, Leaf, Shape};
use super::{END, NULL, SHAPE};

/// A row group ends once it has so many rows, or has taken so many staged bytes.
const GROUP_ROWS: usize = 1 << 18;
const GROUP_BYTES: usize = 32 << 20;
const DAMAGED: &str = "its staged records are damaged";

pub(super) fn convert(staged: Vec<u8>) -> Result<Vec<u8>> {
    let (mut frames, mut shape) = (Bytes::from(staged), Shape::Unknown);
    let mut survey = frames.clone();
    while let Some((kind, contents)) = next_frame(&mut survey)? {
        if kind == SHAPE {
            shape = postcard::from_bytes(&contents)?;
        }
    }
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    let mut file = SerializedFileWriter::new(
        Vec::new(),
        Arc::new(shape.schema()?),
        Arc::new(properties.build()),
    )?;
    while !frames.is_empty() {
        let mut columns = vec![Column::default(); shape.width()];
        let (mut rows, start) = (0, frames.len());
        while rows < GROUP_ROWS
            && start - frames.len() < GROUP_BYTES
            && let Some((kind, mut record)) = next_frame(&mut frames)?
        {
            if kind != SHAPE {
                add_record(&shape, &mut record, &mut columns)?;
                rows += 1;
            }
        }
        let mut group = file.next_row_group()?;
        for column in columns {
            let mut writer = group.next_column()?.ok_or(DAMAGED)?;
            column.write(writer.untyped())?;
            writer.close()?;
        }
        group.close()?;
    }
    Ok(file.into_inner()?)
}

fn next_frame(frames: &mut Bytes) -> Result<Option<(u8, Bytes)>> {
    let Ok(kind) = frames.try_get_u8() else { return Ok(None) };
    let length = frames.try_get_u32_le()?;
    Ok(Some((kind, take(frames, length)?)))
}

fn take(bytes: &mut Bytes, length: u32) -> Result<Bytes> {
    let length = Some(length as usize).filter(|&length| length <= bytes.len());
    Ok(bytes.split_to(length.ok_or(DAMAGED)?))
}

#[derive(Clone, Default)]
struct Column {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// Its values are in one of these.
    numbers: Vec<u64>,
    arrays: Vec<ByteArray>,
}

/// Where a value stands.
#[derive(Clone, Copy, Default)]
struct Levels {
    /// The definition level if the value is null.
    definition: i16,
    /// The repetition level of its first entry in each column.
    repetition: i16,
    /// How many lists it is in.
    depth: i16,
}

/// Adds an entry to each column. It is a null, unless the caller adds a value too.
fn add_levels(levels: Levels, columns: &mut [Column]) {
    for column in columns {
        column.definitions.push(levels.definition);
        column.repetitions.push(levels.repetition);
    }
}

/// The record's own struct is not optional, so it adds no level.
fn add_record(shape: &Shape, record: &mut Bytes, columns: &mut [Column]) -> Result<()> {
    match shape.fields() {
        Some(fields) if record.first() != Some(&NULL) => {
            record.try_get_u8()?;
            add_fields(fields, record, Levels::default(), columns)
        }
        _ => add(shape, record, Levels::default(), columns),
    }
}

fn add(shape: &Shape, value: &mut Bytes, levels: Levels, columns: &mut [Column]) -> Result<()> {
    if value.try_get_u8()? == NULL {
        add_levels(levels, columns);
        return Ok(());
    }
    let present = Levels { definition: levels.definition + 1, ..levels };
    match shape {
        Shape::Leaf(leaf) => {
            add_levels(present, columns);
            match leaf {
                Leaf::Text | Leaf::Bytes => {
                    let length = value.try_get_u32_le()?;
                    columns[0].arrays.push(take(value, length)?.into());
                }
                Leaf::Decimal(_) => columns[0].arrays.push(take(value, 16)?.into()),
                _ => columns[0].numbers.push(value.try_get_u64_le()?),
            }
            Ok(())
        }
        Shape::List(item) => add_items(value, present, columns, |value, levels, columns| {
            add(item, value, levels, columns)
        }),
        Shape::Map(entry) => add_items(value, present, columns, |value, levels, columns| {
            // A key is not optional, so it adds no level.
            let (key, rest) = columns.split_at_mut(1);
            add(&entry[0], value, Levels { definition: levels.definition - 1, ..levels }, key)?;
            add(&entry[1], value, levels, rest)
        }),
        Shape::Struct(fields) if fields.is_empty() => {
            add_levels(levels, columns);
            Ok(value.try_get_u8().map(drop)?)
        }
        Shape::Struct(fields) => add_fields(fields, value, present, columns),
        Shape::Unknown => Err(DAMAGED.into()),
    }
}

/// `empty` is where the list stands if it has no item.
fn add_items(
    list: &mut Bytes,
    empty: Levels,
    columns: &mut [Column],
    add_item: impl Fn(&mut Bytes, Levels, &mut [Column]) -> Result<()>,
) -> Result<()> {
    if list.first() == Some(&END) {
        add_levels(empty, columns);
    }
    let mut item = Levels { definition: empty.definition + 1, depth: empty.depth + 1, ..empty };
    while list.first() != Some(&END) {
        add_item(list, item, columns)?;
        item.repetition = item.depth;
    }
    Ok(list.try_get_u8().map(drop)?)
}

/// Fields may come in any order, and any may be missing.
fn add_fields(
    fields: &[Field],
    value: &mut Bytes,
    levels: Levels,
    columns: &mut [Column],
) -> Result<()> {
    // The next field in order and its first column, and the fields before it that have not come.
    let (mut next, mut start, mut passed) = (0, 0, Vec::new());
    let mut columns_of_next = |next: &mut usize| {
        let field = fields.get(*next)?;
        let range = start..start + field.shape.width();
        (*next, start) = (*next + 1, range.end);
        Some(range)
    };
    while value.try_get_u8()? != END {
        let index = usize::from(value.try_get_u16_le()?);
        while next < index {
            passed.push((next, columns_of_next(&mut next).ok_or(DAMAGED)?));
        }
        let range = match passed.iter().position(|&(at, _)| at == index) {
            Some(at) => passed.swap_remove(at).1,
            None => columns_of_next(&mut next).ok_or(DAMAGED)?,
        };
        add(&fields[index].shape, value, levels, &mut columns[range])?;
    }
    let missing = passed.into_iter().map(|(_, range)| range);
    let rest = std::iter::from_fn(|| columns_of_next(&mut next));
    missing.chain(rest).for_each(|range| add_levels(levels, &mut columns[range]));
    Ok(())
}

impl Column {
    fn write(mut self, writer: &mut ColumnWriter<'_>) -> Result<()> {
        let arrays = std::mem::take(&mut self.arrays).into_iter();
        let numbers = self.numbers.iter().copied();
        match writer {
            ColumnWriter::BoolColumnWriter(to) => self.write_as(to, numbers.map(|it| it != 0)),
            ColumnWriter::Int32ColumnWriter(to) => self.write_as(to, numbers.map(|it| it as i32)),
            ColumnWriter::Int64ColumnWriter(to) => self.write_as(to, numbers.map(u64::cast_signed)),
            ColumnWriter::FloatColumnWriter(to) => {
                self.write_as(to, numbers.map(|it| f64::from_bits(it) as f32))
            }
            ColumnWriter::DoubleColumnWriter(to) => self.write_as(to, numbers.map(f64::from_bits)),
            ColumnWriter::ByteArrayColumnWriter(to) => self.write_as(to, arrays),
            ColumnWriter::FixedLenByteArrayColumnWriter(to) => {
                self.write_as(to, arrays.map(Into::into))
            }
            ColumnWriter::Int96ColumnWriter(_) => Err(DAMAGED.into()),
        }
    }

    fn write_as<T: DataType>(
        &self,
        writer: &mut ColumnWriterImpl<'_, T>,
        values: impl Iterator<Item = T::T>,
    ) -> Result<()> {
        writer.write_batch(
            &Vec::from_iter(values),
            Some(&self.definitions),
            Some(&self.repetitions),
        )?;
        Ok(())
    }
}
