//! Turns the cells of a row into a record, or says which column is wrong.

use std::borrow::Cow;

use csv::{DeserializeErrorKind as Kind, ErrorKind, StringRecord};
use serde::de::DeserializeOwned;

use super::shape::Leading;
use super::split::Row;

/// What is wrong with a row, or with the file.
pub(super) struct Fault {
    /// The line and text of the row.
    pub row: Option<(u64, String)>,
    pub cause: String,
    /// Whether no row can be trusted, so that the job fails whatever `errors` says.
    pub is_fatal: bool,
}

pub(super) struct Header {
    pub number: u64,
    pub text: String,
    /// As the file spells them.
    pub names: StringRecord,
    /// As the record's type spells them. `None` if it takes cells by position.
    pub keys: Option<StringRecord>,
    /// Whether the keys are just the type's fields, in their order.
    pub is_in_order: bool,
}

pub(super) struct Table {
    header: Option<Header>,
    /// How many cells a row has at least: a spreadsheet pads the header with empty ones.
    width: usize,
    /// For each column that has turned out to hold numbers or booleans, how its cells are tidied.
    tidying: Vec<Tidying>,
    tidied: StringRecord,
    /// Whether a row has shown that the header suits the type, and the cells are in its order.
    /// Matching names is then a waste.
    by_position: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Tidying {
    None,
    Integer,
    Float,
    Boolean,
}

impl Tidying {
    fn apply(self, cell: &str) -> Cow<'_, str> {
        match self {
            Self::None => cell.into(),
            // As pandas writes a column with gaps. `1.000` may be a thousand, so it stays bad.
            Self::Integer => cell.trim().strip_suffix(".0").unwrap_or(cell.trim()).into(),
            Self::Float => cell.trim().into(),
            Self::Boolean => cell.trim().to_ascii_lowercase().into(),
        }
    }
}

#[inline]
pub(super) fn is_filled(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_graphic) || !cell.trim_start().is_empty()
}

/// The number of cells up to the last that has content.
pub(super) fn filled_width(cells: &StringRecord) -> usize {
    cells.len() - cells.iter().rev().take_while(|cell| !is_filled(cell)).count()
}

impl Table {
    pub fn new(header: Option<Header>) -> Self {
        let width = header.as_ref().map_or(0, |header| filled_width(&header.names));
        Self { header, width, tidying: Vec::new(), tidied: StringRecord::new(), by_position: false }
    }

    /// `None` for a row with no content, and for the header of a file that was appended.
    #[inline]
    pub fn read<T: DeserializeOwned>(&mut self, row: Row<'_>) -> Result<Option<T>, Fault> {
        let bad = |cause: String| Fault {
            row: Some((row.number, row.text.to_owned())),
            cause,
            is_fatal: false,
        };
        let cells = row.cells.map_err(|cause| bad(cause.into()))?;
        if !cells.iter().any(is_filled) {
            return Ok(None);
        }
        if let Some(header) = &self.header {
            if self.width > 1
                && row.text.strip_prefix('\u{feff}').unwrap_or(row.text) == header.text
            {
                return Ok(None);
            }
            let (found, expected) = (cells.len(), self.width);
            if found != expected && !self.is_padded_row(cells, header) {
                let cause = format!("the header has {expected} cells, but the row has {found}");
                return Err(bad(cause));
            }
        }
        loop {
            let error = match self.deserialize(cells) {
                Ok((record, true)) => return Ok(Some(record)),
                Ok((_, false)) => return Err(bad("the row has too many cells".into())),
                Err(error) => error,
            };
            if !self.learn(&error, cells) {
                return Err(self
                    .missing_column(&error)
                    .unwrap_or_else(|| bad(self.explain::<T>(&error, cells))));
            }
        }
    }

    fn is_padded_row(&self, cells: &StringRecord, header: &Header) -> bool {
        (self.width..=header.names.len()).contains(&cells.len())
            && filled_width(cells) <= self.width
    }

    /// The record, and whether it has used every cell with content.
    #[inline]
    fn deserialize<T: DeserializeOwned>(&mut self, cells: &StringRecord) -> csv::Result<(T, bool)> {
        let mut cells = cells;
        if !self.tidying.is_empty() {
            self.tidied.clear();
            let tidying = self.tidying.iter().chain(std::iter::repeat(&Tidying::None));
            cells
                .iter()
                .zip(tidying)
                .for_each(|(cell, how)| self.tidied.push_field(&how.apply(cell)));
            cells = &self.tidied;
        }
        if self.by_position
            && let Ok(record) = cells.deserialize(None)
        {
            return Ok((record, true));
        }
        let Some(Header { keys: Some(keys), is_in_order, .. }) = &self.header else {
            return cells.deserialize(None).map(|Leading(record, is_all)| (record, is_all));
        };
        let record = cells.deserialize(Some(keys))?;
        self.by_position = *is_in_order;
        Ok((record, true))
    }

    fn keys(&self) -> Option<&StringRecord> {
        self.header.as_ref()?.keys.as_ref()
    }

    /// Returns whether tidying the column that `error` is about may mend it: ` 12 `, `TRUE`.
    #[cold]
    fn learn(&mut self, error: &csv::Error, cells: &StringRecord) -> bool {
        let Some((kind, Some(column))) = parts(error) else { return false };
        let how = match kind {
            Kind::ParseInt(_) => Tidying::Integer,
            Kind::ParseFloat(_) => Tidying::Float,
            Kind::ParseBool(_) => Tidying::Boolean,
            _ => return false,
        };
        let is_known = self.tidying.get(column).is_some_and(|&known| known != Tidying::None);
        if is_known || how.apply(&cells[column]) == cells[column] {
            return false;
        }
        self.tidying.resize(self.tidying.len().max(column + 1), Tidying::None);
        self.tidying[column] = how;
        true
    }

    fn missing_column(&self, error: &csv::Error) -> Option<Fault> {
        let header = self.header.as_ref()?;
        let Kind::Message(message) = parts(error)?.0 else { return None };
        let name = message.strip_prefix("missing field ")?;
        Some(Fault {
            row: Some((header.number, header.text.clone())),
            cause: format!("the header has no column {name}"),
            is_fatal: true,
        })
    }

    #[cold]
    fn explain<T: DeserializeOwned>(&self, error: &csv::Error, cells: &StringRecord) -> String {
        let Some((kind, column)) = parts(error) else { return error.to_string() };
        if *kind == Kind::UnexpectedEndOfRow || self.keys().is_none() && is_too_short(kind) {
            return format!("the row has too few cells ({})", cells.len());
        }
        let Some(column) = column.or_else(|| self.blame::<T>(kind, cells)) else {
            return kind.to_string();
        };
        let cell = &cells[column];
        let name = match &self.header {
            Some(header) => format!("`{}`", header.names[column].trim()),
            None => (column + 1).to_string(),
        };
        let is_number = matches!(kind, Kind::ParseInt(_) | Kind::ParseFloat(_));
        let hint = if !is_filled(cell) {
            "; a field that may be empty is an `Option`"
        } else if is_number && cell.contains(',') {
            "; a comma may mark decimals or thousands, so write `1234.5`, or read a `String`"
        } else if self.header.is_none() && cell.trim().starts_with(char::is_alphabetic) {
            "; if this row is a header, say `header = true`"
        } else {
            ""
        };
        let cell = crate::text::shorten(cell, 60);
        format!("column {name} cannot be {cell:?} ({kind}{hint})")
    }

    /// An error that the record's own code raises has no column: it is the last of the fewest
    /// cells that raise it.
    fn blame<T: DeserializeOwned>(&self, kind: &Kind, cells: &StringRecord) -> Option<usize> {
        let cells = if self.tidying.is_empty() { cells } else { &self.tidied };
        let raises = |count: usize| {
            let first = |row: &StringRecord| StringRecord::from_iter(row.iter().take(count));
            let outcome = first(cells).deserialize::<T>(self.keys().map(first).as_ref());
            outcome.is_err_and(|error| parts(&error).is_some_and(|(raised, _)| raised == kind))
        };
        let counts = Vec::from_iter(0..=cells.len());
        counts
            .partition_point(|&count| !raises(count))
            .checked_sub(1)
            .filter(|&at| at < cells.len())
    }
}

fn is_too_short(kind: &Kind) -> bool {
    matches!(kind, Kind::Message(message) if message.starts_with("invalid length"))
}

/// The cause, and the column if it is known.
fn parts(error: &csv::Error) -> Option<(&Kind, Option<usize>)> {
    match error.kind() {
        ErrorKind::Deserialize { err, .. } => Some((err.kind(), err.field().map(|at| at as usize))),
        _ => None,
    }
}
