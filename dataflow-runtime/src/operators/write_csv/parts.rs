//! CSV as a format of `write_files`. Every part starts with the header.

use std::io;

use dataflow_core::{Encode, FileFormat};

use super::columns::{Columns, Index, NamedRow, UnnamedRow};
use super::{Spool, ToRow};

/// `format = csv`.
pub struct CsvFormat {
    writer: csv::Writer<Spool>,
    columns: Columns,
    index: Index,
    header: Vec<u8>,
}

impl Default for CsvFormat {
    fn default() -> Self {
        let writer = Spool::writer();
        Self { writer, columns: Columns::Undecided, index: Index::default(), header: Vec::new() }
    }
}

impl FileFormat for CsvFormat {
    const EXTENSION: &'static str = "csv";

    fn header(&self) -> (u64, &[u8]) {
        (0, &self.header)
    }
}

impl<T: ToRow> Encode<T> for CsvFormat {
    fn encode(&mut self, record: &T, staged: &mut Vec<u8>) -> io::Result<()> {
        let Self { writer, columns, index, header } = self;
        match columns {
            Columns::Named(names) => write(writer, NamedRow { record, names, index }, staged),
            &mut Columns::Unnamed(width) => write(writer, UnnamedRow { record, width }, staged),
            _ => {
                *columns = Columns::of(record, true).map_err(io::Error::other)?;
                *index = columns.index();
                if let Columns::Named(names) = columns {
                    write(writer, UnnamedRow { record: names, width: names.len() }, header)?;
                }
                self.encode(record, staged)
            }
        }
    }
}

fn write(writer: &mut csv::Writer<Spool>, row: impl ToRow, bytes: &mut Vec<u8>) -> io::Result<()> {
    writer.serialize(row).map_err(|error| match error.kind() {
        csv::ErrorKind::Serialize(cause) => io::Error::other(cause.clone()),
        _ => error.into(),
    })?;
    writer.flush()?;
    bytes.append(&mut writer.get_ref().0.borrow_mut());
    Ok(())
}
