//! Gives `write_files` and `parquet` the formats and the object store that the features allow.

use std::path::Path;
use std::time::Duration;

use dataflow_core::OpenRemote;
use dataflow_runtime::wiring::{LineFormat, PartFiles};

#[cfg(feature = "s3")]
const OPEN_REMOTE: OpenRemote = dataflow_s3::open_remote;
#[cfg(not(feature = "s3"))]
const OPEN_REMOTE: OpenRemote = |_, _| {
    Err(std::io::Error::other(
        "an s3:// URL needs the feature `s3`: add it to `dataflow-dsl` in Cargo.toml",
    ))
};

/// The sink of `write_files`.
pub fn write_files<F>(
    folder: &(impl AsRef<Path> + ?Sized),
    roll: Duration,
    _format: fn() -> F,
) -> PartFiles<F> {
    PartFiles::new(folder.as_ref(), roll, OPEN_REMOTE)
}

/// The source of `parquet`.
#[cfg(feature = "parquet")]
pub fn parquet<T>(pattern: &(impl AsRef<Path> + ?Sized)) -> dataflow_parquet::ParquetSource<T> {
    dataflow_parquet::ParquetSource::new(pattern.as_ref(), OPEN_REMOTE)
}

/// The words of the option `format`.
pub enum Format {}

#[allow(non_upper_case_globals, missing_docs, reason = "the expansion names them as variants")]
impl Format {
    pub const Lines: fn() -> LineFormat = Default::default;
    pub const Csv: fn() -> CsvFormat = Default::default;
    pub const Parquet: fn() -> ParquetFormat = Default::default;
}

/// Stands in for a format whose feature is off. It takes no type of record, and says why.
#[allow(unused_macros, reason = "all features may be on")]
macro_rules! missing {
    ($format:ident, $feature:ident, $message:tt, $note:tt) => {
        #[derive(Default)]
        pub struct $format;

        #[diagnostic::on_unimplemented(message = $message, label = "in this step", note = $note)]
        pub trait $feature {}

        impl dataflow_core::FileFormat for $format {
            const EXTENSION: &'static str = "";
        }

        impl<T: $feature> dataflow_core::Encode<T> for $format {
            fn encode(&mut self, _: &T, _: &mut Vec<u8>) -> std::io::Result<()> {
                Err(std::io::Error::other($message))
            }
        }
    };
}

#[cfg(feature = "csv")]
use dataflow_runtime::wiring::CsvFormat;
#[cfg(not(feature = "csv"))]
missing!(
    CsvFormat,
    CsvFeature,
    "`format = csv` needs the feature `csv`",
    "add `features = [\"csv\"]` to `dataflow-dsl` in Cargo.toml"
);

#[cfg(feature = "parquet")]
use dataflow_parquet::ParquetFormat;
#[cfg(not(feature = "parquet"))]
missing!(
    ParquetFormat,
    ParquetFeature,
    "`format = parquet` needs the feature `parquet`",
    "add `features = [\"parquet\"]` to `dataflow-dsl` in Cargo.toml"
);
