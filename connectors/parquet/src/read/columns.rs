//! Decodes some rows of one column.

use std::mem::take;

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

    /// Puts the next `rows` rows, which there must be, in `column`.
    pub fn read(&mut self, rows: usize, column: &mut Column) -> Result<()> {
        column.clear();
        read(&mut self.reader, rows, column)?;
        if let (Values::I32(indices), Some(texts)) = (&mut column.values, &self.dictionary) {
            column.values = Values::Indexed(take(indices), texts.clone());
        }
        Ok(())
    }
}

/// A column's levels, and those of its values that are not null. Levels that would all be 0 are
/// left out.
pub(super) struct Column {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    pub values: Values,
}

impl Default for Column {
    fn default() -> Self {
        Self { definitions: Vec::new(), repetitions: Vec::new(), values: Values::Bool(Vec::new()) }
    }
}

impl Column {
    /// Keeps its own memory, and lets go of the file's pages.
    pub fn clear(&mut self) {
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
    }

    /// Its own memory, and its part of the pages that its values lie in.
    pub fn bytes(&self) -> usize {
        let in_pages = match &self.values {
            Values::Bytes(values) => values.iter().map(ByteArray::len).sum(),
            Values::Fixed(values) => values.iter().map(|value| value.len()).sum(),
            _ => 0,
        };
        size_of_val(&*self.definitions)
            + size_of_val(&*self.repetitions)
            + self.values.bytes()
            + in_pages
    }
}

macro_rules! physical_types {
    ($($variant:ident($type:ty) from $reader:ident,)*) => {
        pub(super) enum Values {
            $($variant(Vec<$type>),)*
            Indexed(Vec<i32>, Dictionary),
        }

        impl Values {
            pub fn len(&self) -> usize {
                match self {
                    $(Self::$variant(values) => values.len(),)*
                    Self::Indexed(indices, _) => indices.len(),
                }
            }

            fn bytes(&self) -> usize {
                match self {
                    $(Self::$variant(values) => size_of_val(&**values),)*
                    Self::Indexed(indices, _) => size_of_val(&**indices),
                }
            }

            fn clear(&mut self) {
                if let Self::Indexed(indices, _) = self {
                    *self = Self::I32(take(indices));
                }
                $(if let Self::$variant(values) = self { values.clear() })*
            }
        }

        fn read(reader: &mut ColumnReader, rows: usize, column: &mut Column) -> Result<()> {
            let (definitions, repetitions) = (Some(&mut column.definitions), Some(&mut column.repetitions));
            match reader {
                $(ColumnReader::$reader(reader) => {
                    let mut values = match &mut column.values {
                        Values::$variant(values) => take(values),
                        _ => Vec::new(),
                    };
                    let (found, ..) = reader.read_records(rows, definitions, repetitions, &mut values)?;
                    column.values = Values::$variant(values);
                    if found == rows { Ok(()) } else { Err("a column has fewer rows than the footer says".into()) }
                })*
            }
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
