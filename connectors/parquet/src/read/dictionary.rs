//! Reads a column of text as indices into its dictionary.
//!
//! The `parquet` crate would give each value a counted reference to its bytes, which must then be
//! checked for UTF-8. Here it is shown a column of integers whose dictionary is 0, 1, 2 and so on.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::{ColumnDescriptor, Type};

use super::leaf::Leaf;

pub(super) type Dictionary = Arc<[Box<str>]>;

/// A reader of the column's indices and their dictionary, if it has those, or else of its values.
pub(super) fn open(
    column: &ColumnChunkMetaData,
    pages: impl Fn() -> Result<Box<dyn PageReader>>,
) -> Result<(ColumnReader, Option<Dictionary>)> {
    let (descriptor, mut rest) = (column.column_descr_ptr(), pages()?);
    if !matches!(Leaf::of(descriptor.self_type()), Leaf::Text) || !has_only_indices(column) {
        return Ok((get_column_reader(descriptor, rest), None));
    }
    let Some(dictionary) = rest.get_next_page()?.as_ref().and_then(texts) else {
        return Ok((get_column_reader(descriptor, pages()?), None));
    };
    let num_values = dictionary.len() as u32;
    let buf = Bytes::from_iter((0..num_values).flat_map(u32::to_le_bytes));
    let first =
        Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: true };
    let integers = ColumnDescriptor::new(
        Arc::new(Type::primitive_type_builder(descriptor.name(), Physical::INT32).build()?),
        descriptor.max_def_level(),
        descriptor.max_rep_level(),
        descriptor.path().clone(),
    );
    let pages = Box::new(IndexPages { first: Some(first), rest });
    Ok((get_column_reader(Arc::new(integers), pages), Some(dictionary)))
}

fn is_of_indices(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}

/// A writer goes on with plain values once its dictionary is too large.
fn has_only_indices(column: &ColumnChunkMetaData) -> bool {
    #[expect(deprecated, reason = "older writers encode levels with it")]
    let is_of_levels = |encoding| matches!(encoding, Encoding::RLE | Encoding::BIT_PACKED);
    let encodings = column.page_encoding_stats_mask().unwrap_or(column.encodings_mask());
    encodings.encodings().all(|encoding| is_of_indices(encoding) || is_of_levels(encoding))
}

/// The entries of a dictionary page, if they are all whole and UTF-8.
fn texts(page: &Page) -> Option<Dictionary> {
    let Page::DictionaryPage { buf, num_values, .. } = page else { return None };
    let mut rest = &buf[..];
    let entries = (0..*num_values).map(|_| {
        let length = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
        Some(str::from_utf8(rest.split_off(..length as usize)?).ok()?.into())
    });
    entries.collect()
}

/// A column's pages, with another dictionary page in place of its own.
struct IndexPages {
    first: Option<Page>,
    rest: Box<dyn PageReader>,
}

impl PageReader for IndexPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        if self.first.is_some() {
            return Ok(self.first.take());
        }
        match self.rest.get_next_page()? {
            Some(page) if !is_of_indices(page.encoding()) => {
                Err(ParquetError::General("a page has an encoding that the footer lacks".into()))
            }
            page => Ok(page),
        }
    }

    // Only a column's `skip_records` needs these before the first page has been read.
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.rest.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.rest.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.rest.at_record_boundary()
    }
}

impl Iterator for IndexPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
