//! Decodes some rows of one column.

use dataflow_core::Result;
use parquet::column::reader::ColumnReader;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};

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
        }

        /// The next `rows` rows, which the column must have.
        pub(super) fn read(reader: &mut ColumnReader, rows: usize) -> Result<Column> {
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
