//! Turns the cells of a row into a record, or says which column is wrong.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dataflow_core::record::{Record, RecordType};
use serde::Deserialize;

use super::by_field::{ByField, columns_of};
use super::cells::{Cells, RowCells, is_filled};
use super::delimiter::DELIMITERS;
use super::deserializer::{Key, RowReader};
use super::error::{Error, Kind};
use super::flattened::respell;
use super::needed::missing_column;
use super::shape::{Shape, derived_fields};
use super::split::Row;
use super::untyped::Forms;

/// How a table of one column writes an empty cell, to tell it from a blank line.
pub(super) const EMPTY_CELL: &str = "\"\"";

const BOM_LENGTH: usize = '\u{feff}'.len_utf8();

/// What is wrong with a row, or with the file.
pub(super) struct Fault {
    /// The line and text of the row.
    pub row: Option<(u64, String)>,
    pub cause: String,
    /// Whether no row can be trusted, so that the job fails whatever `errors` says.
    pub is_fatal: bool,
}

impl<C> Row<'_, C> {
    #[cold]
    pub fn bad(&self, cause: impl Into<String>) -> Fault {
        Fault {
            row: Some((self.number, self.text.to_owned())),
            cause: cause.into(),
            is_fatal: false,
        }
    }
}

#[derive(Clone)]
pub(super) struct Header {
    pub number: u64,
    pub text: String,
    /// As the file spells them.
    pub names: Cells,
    /// `None` if the record's type takes cells by position.
    pub keys: Option<Vec<Key>>,
}

impl Header {
    fn lacks(&self, field: &str) -> Fault {
        let cause = format!("the header has no column `{field}`");
        Fault { row: Some((self.number, self.text.clone())), cause, is_fatal: true }
    }
}

pub(super) enum Read<T> {
    Record(T),
    /// The row has no content.
    Nothing,
    RepeatOfHeader,
}

#[derive(Clone)]
pub(super) struct Table {
    /// The name of the file.
    input: String,
    header: Option<Header>,
    shape: Shape,
    /// How many cells a whole row has, up to the last column with a name. 0 if that is unknown.
    width: usize,
    /// The column of each field, once a record has shown that the type can be read [`ByField`].
    columns: Option<Vec<usize>>,
    /// As the first record has left them. Each batch goes on from there.
    pub forms: Forms,
    pub has_records: bool,
    has_repeated_header: Arc<AtomicBool>,
}

impl Table {
    pub fn new(header: Option<Header>, shape: Shape, input: &str, has_decimal_comma: bool) -> Self {
        let width = header.as_ref().map(|header| header.names.filled_width()).or(shape.width());
        Self {
            input: input.to_owned(),
            header,
            shape,
            width: width.unwrap_or(0),
            columns: None,
            forms: Forms::new(matches!(shape, Shape::Flattened), has_decimal_comma),
            has_records: false,
            has_repeated_header: Arc::default(),
        }
    }

    /// Reads a row that no record has come before, for what it shows of the type. Returns whether it
    /// is a record.
    #[cold]
    pub fn learn_from<R: RecordType>(&mut self, row: Row<'_>) -> Result<bool, Fault> {
        if let (Shape::Flattened, Some(Header { keys: Some(keys), .. }), Ok(cells)) =
            (self.shape, &mut self.header, row.cells)
            && cells.filled() > 0
        {
            respell::<R>(keys, cells, &self.forms);
        }
        let mut forms = mem::take(&mut self.forms);
        let is_record =
            self.read::<R, _>(row, &mut forms, drop).map(|it| matches!(it, Read::Record(_)));
        (self.forms, self.has_records) = (forms, matches!(is_record, Ok(true)));
        if self.has_records
            && let Some((fields, keys)) = derived_fields::<R>().zip(self.keys())
        {
            self.columns = columns_of(fields, keys);
        }
        is_record
    }

    /// The record goes to `take`, since each move of a value that was just written costs a stall.
    #[inline(always)]
    pub fn read<'r, R: RecordType, T>(
        &'r self,
        row: Row<'r, impl RowCells<'r>>,
        forms: &mut Forms,
        take: impl FnOnce(Record<'r, R>) -> T,
    ) -> Result<Read<T>, Fault> {
        let cells = row.cells.map_err(|cause| row.bad(cause))?;
        // Most rows show with their first byte that they have content.
        if !matches!(cells.raw(0).0.first(), Some(b'#'..=b'~'))
            && !cells.iter().any(is_filled)
            && (self.width > 1 || row.text != EMPTY_CELL)
        {
            return Ok(Read::Nothing);
        }
        if let Some(header) = &self.header
            && matches!(row.text.len().checked_sub(header.text.len()), Some(0 | BOM_LENGTH))
            && row.text.strip_prefix('\u{feff}').unwrap_or(row.text) == header.text
            && (self.width > 1 || row.text != header.text)
        {
            return self.repeated_header::<R>(row, cells, forms).map(|()| Read::RepeatOfHeader);
        }
        if cells.len() != self.width {
            self.check_width(row, cells)?;
        }
        let first = forms.for_first_try();
        let mut record = match &self.columns {
            Some(columns) if cells.len() >= self.width => {
                Record::<R>::deserialize(ByField { cells, columns, forms: first })
            }
            _ => self.deserialize::<R>(cells, first),
        };
        forms.mend(cells, move |forms| self.deserialize::<R>(cells, forms), &mut record);
        match record {
            Ok(record) => Ok(Read::Record(take(record))),
            Err(error) => Err(self.explain(error, row, cells, forms)),
        }
    }

    /// Checks the header, unless a record has shown that it suits the type.
    pub fn finish<R: RecordType>(&mut self) -> Result<(), Fault> {
        let Some(header @ Header { keys: Some(keys), .. }) = &self.header else { return Ok(()) };
        let has_column = |field: &&str| keys.iter().any(|key| key.name == *field);
        let may_lack =
            matches!(self.shape, Shape::Flattened) || !self.shape.fields().iter().all(has_column);
        if self.has_records || !may_lack {
            return Ok(());
        }
        let missing = missing_column::<R>(keys, header.names.len(), &mut self.forms);
        missing.map_or(Ok(()), |field| Err(header.lacks(field)))
    }

    /// Files that were joined repeat their header. It is skipped only if it cannot be a record.
    #[cold]
    fn repeated_header<'r, R: RecordType>(
        &'r self,
        row: Row<'_, impl Sized>,
        cells: impl RowCells<'r>,
        forms: &mut Forms,
    ) -> Result<(), Fault> {
        let read = |forms: &Forms| self.deserialize::<R>(cells, forms);
        if !row.text.starts_with('\u{feff}') && forms.settle(cells, read).is_ok() {
            return Err(row.bad("this may be a record, or a repeat of the header"));
        }
        Ok(())
    }

    #[cold]
    pub fn warn_of_repeat(&self, number: u64, text: &str) {
        if !self.has_repeated_header.swap(true, Ordering::Relaxed) {
            let row: Row<'_> = Row { text, number, cells: Err("") };
            let (mut bad, _) =
                row.bad("skipping this and later repeats of the header").into_bad_record();
            bad.input = Some(self.input.clone());
            dataflow_core::warn(bad);
        }
    }

    /// A row may leave out its last cells, or end in one more delimiter than the header.
    fn check_width<'r>(
        &self,
        row: Row<'_, impl Sized>,
        cells: impl RowCells<'r>,
    ) -> Result<(), Fault> {
        let found = cells.len();
        if let Some(expected) = self.header.as_ref().map(|header| header.names.len())
            && (found > expected + 1 || is_filled(cells.get(expected)))
        {
            return Err(
                row.bad(format!("the header has {expected} cells, but the row has {found}"))
            );
        }
        let makes_a_row = |&other: &char| row.text.split(other).count() == self.width;
        if found == 1
            && !row.text.starts_with('"')
            && let Some(other) = DELIMITERS.map(char::from).into_iter().find(makes_a_row)
        {
            return Err(row.bad(format!("the row is split by {other:?}, unlike the first")));
        }
        Ok(())
    }

    #[inline(always)]
    fn keys(&self) -> Option<&[Key]> {
        self.header.as_ref()?.keys.as_deref()
    }

    #[inline(always)]
    fn deserialize<'r, R: RecordType>(
        &'r self,
        cells: impl RowCells<'r>,
        forms: &Forms,
    ) -> Result<Record<'r, R>, Error> {
        let keys = self.keys();
        let end = match self.shape {
            _ if self.header.is_none() => cells.len(),
            // They cannot say that they need a cell, so those left out are empty.
            Shape::Map | Shape::Sequence => self.width,
            _ => self.width.min(cells.len()),
        };
        let mut reader = RowReader { cells, keys, forms, next: 0, end };
        let mut record = Record::<'r, R>::deserialize(&mut reader);
        if keys.is_none()
            && record.is_ok()
            && (reader.next..end).any(|column| is_filled(cells.get(column)))
        {
            record = Err(Error::new(Kind::TooManyCells, "the row has too many cells"));
        }
        record
    }

    #[cold]
    fn explain<'r>(
        &self,
        error: Error,
        row: Row<'_, impl Sized>,
        cells: impl RowCells<'r>,
        forms: &Forms,
    ) -> Fault {
        let by_name = self.header.as_ref().filter(|header| header.keys.is_some());
        let column = match (error.0.kind, by_name, error.0.column) {
            (Kind::MissingField(field), Some(_), None) if cells.len() < self.width => {
                return row.bad(format!("the row has no cell for `{field}`"));
            }
            (Kind::MissingField(field), Some(header), None) => return header.lacks(field),
            (Kind::TooFewCells, None, _) => {
                return row.bad(format!("the row has too few cells ({})", cells.len()));
            }
            (_, _, None) => return row.bad(error.0.message),
            (_, _, Some(column)) => column,
        };
        let cell = cells.get(column);
        let name = match self.header.as_ref().map(|header| header.names.get(column).trim()) {
            None | Some("") => (column + 1).to_string(),
            Some(name) => format!("`{name}`"),
        };
        let is_number = matches!(error.0.kind, Kind::NotANumber | Kind::Refused(_));
        let hint = if !is_filled(cell) {
            "; a field that may be empty is an `Option`"
        } else if is_number && forms.has_decimal_comma && cell.contains('.') {
            "; with `decimal = b','` a point may mark thousands, so write `1234,5`, or read a `String`"
        } else if is_number && !forms.has_decimal_comma && cell.contains(',') {
            "; a comma may mark decimals or thousands: say `decimal = b','` for decimals, or read a `String`"
        } else if self.header.is_none() && cell.trim().starts_with(char::is_alphabetic) {
            "; if this row is a header, say `header = true`"
        } else {
            ""
        };
        let cell = dataflow_core::shorten(cell, 60);
        row.bad(format!("column {name} cannot be {cell:?} ({error}{hint})"))
    }
}
