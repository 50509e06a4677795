//! For the step `parse_csv`, whose every record is one row.

use std::marker::PhantomData;

use dataflow_core::{BadRecord, Severity};
use serde::de::DeserializeOwned;

use super::Options;
use super::header::{Found, Search};
use super::split::{Line, has_bare_cr};
use super::table::{Fault, Read};

/// The rows of one input.
pub(crate) struct RowParser<T> {
    found: Found,
    records: PhantomData<fn() -> T>,
}

type Bad = (BadRecord, Severity);

fn line(text: &str) -> Line<'_> {
    Line { text, number: 1, is_damaged: false }
}

impl<T: DeserializeOwned> RowParser<T> {
    /// From the first row with content. Also says whether that is the header.
    pub fn new(options: Options, first: &str) -> Result<Option<(Self, bool)>, Bad> {
        let ends_at_cr = has_bare_cr(first, options.has_quotes).then_some(
            "these rows end in a CR alone, which ends no line: read the file with `csv`",
        );
        if let Some(cause) = options.refusal().or(ends_at_cr) {
            return Err((BadRecord::new(cause), Severity::Fatal));
        }
        let mut search = Search::new(options, "", usize::MAX);
        let found = search.take::<fn(&()) -> T>(line(&format!("{first}\n")));
        let found = found.transpose().or_else(|| search.conclude::<fn(&()) -> T>().transpose());
        Ok(found.transpose().map_err(Fault::into_bad_record)?.map(|found| {
            let is_header = found.below.is_empty();
            (Self { found, records: PhantomData }, is_header)
        }))
    }

    /// `None` for a row without content, or a repeat of the header.
    pub fn parse(&mut self, text: &str) -> Result<Option<T>, Bad> {
        let Found { rows, table, .. } = &mut self.found;
        let row = rows.whole(line(text));
        if !table.has_records {
            table.learn_from::<fn(&()) -> T>(row).map_err(Fault::into_bad_record)?;
        }
        let mut forms = std::mem::take(&mut table.forms);
        let read = table.read::<fn(&()) -> T, _>(row, &mut forms, |record| record);
        table.forms = forms;
        Ok(match read.map_err(Fault::into_bad_record)? {
            Read::Record(record) => Some(record),
            Read::Nothing | Read::RepeatOfHeader => None,
        })
    }
}
