//! `parquet` and `format = parquet` of `dataflow!`. Programs get them with the feature `parquet` of
//! `dataflow-dsl`.
//!
//! The `parquet` crate reads and writes the columns. This one takes serde's records apart into
//! them, and puts them together again, with no Arrow arrays between.
//!
//! Both follow Parquet's *levels*. Each value of a column comes with a definition level, which says
//! how many of the optional and repeated fields above it are there, and a repetition level, which
//! says in which of the lists above it a new item starts.

#![cfg(feature = "format")]

mod decimal;
mod read;
mod write;

pub use decimal::Decimal;
pub use read::ParquetSource;
pub use write::ParquetFormat;
