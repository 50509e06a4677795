//! Decodes some rows of one column.

use dataflow_core::Result;
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReader;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::file::metadata::ColumnChunkMetaData;

use super::dictionary::{self, Dictionary};

/// Reads one column of one row group.
pub(super) struct Decoder {
    reader: ColumnReader,
    /// What the reader's integers stand for, if they do.
    dictionary: Option<Dictionary>,
}

impl Decoder {
    pub fn new(
        column: &ColumnChunkMetaData,
        pages: impl Fn() -> parquet::errors::Result<Box<dyn PageReader>>,
    ) -> Result<Self> {
        let (reader, dictionary) = dictionary::open(column, pages)?;
        Ok(Self { reader, dictionary })
    }

    /// The next `rows` rows, which the column must have.
    pub fn read(&mut self, rows: usize) -> Result<Column> {
        let column = read(&mut self.reader, rows)?;
        let values = match (column.values, &self.dictionary) {
            (Values::I32(indices), Some(texts)) => Values::Indexed(indices, texts.clone()),
            (values, _) => values,
        };
        Ok(Column { values, ..column })
    }
}

/// A column's levels, and those of its values that are not null. Levels that would all be 0 are
/// left out.
pub(super) struct Column {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    pub values: Values,
}

macro_rules! physical_types {
    ($($variant:ident($type:ty) from $reader:ident,)*) => {
        pub(super) enum Values {
            $($variant(Vec<$type>),)*
            Indexed(Vec<i32>, Dictionary),
        }

        fn read(reader: &mut ColumnReader, rows: usize) -> Result<Column> {
            let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
            let (found, values) = match reader {
                $(ColumnReader::$reader(reader) => {
                    let mut values = Vec::with_capacity(rows);
                    let (definitions, repetitions) = (Some(&mut definitions), Some(&mut repetitions));
                    let (found, ..) = reader.read_records(rows, definitions, repetitions, &mut values)?;
                    (found, Values::$variant(values))
                })*
            };
            if found != rows {
                return Err("a column has fewer rows than the footer says".into());
            }
            Ok(Column { definitions, repetitions, values })
        }
    };
}

physical_types! {
    Bool(bool) from BoolColumnReader,
    I32(i32) from Int32ColumnReader,
    I64(i64) from Int64ColumnReader,
    I96(Int96) from Int96ColumnReader,
    F32(f32) from FloatColumnReader,
    F64(f64) from DoubleColumnReader,
    Bytes(ByteArray) from ByteArrayColumnReader,
    Fixed(FixedLenByteArray) from FixedLenByteArrayColumnReader,
}
