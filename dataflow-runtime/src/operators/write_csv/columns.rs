//! The first record decides the columns, and each later cell goes into its own.

use std::collections::HashMap;
use std::mem;

use serde::ser::{Error as _, Serialize, SerializeSeq, Serializer};

use super::cell::Cell;
use super::serializer::{Error, Outcome, TakeCells, take_apart};

/// Checkpoints hold this. The first two variants are encoded as the `bool` that older ones hold.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) enum Columns {
    #[default]
    Undecided,
    /// The file has rows, under the columns that the next record fills.
    Unsaved,
    Named(Vec<String>),
    /// So many, under no header.
    Unnamed(usize),
}

impl Columns {
    /// The columns of `record`. Its skipped fields have some only if `with_skipped`.
    pub fn of(record: &impl Serialize, with_skipped: bool) -> Result<Self, Error> {
        let mut survey = Survey { names: Vec::new(), unnamed: 0, with_skipped };
        take_apart(record, &mut survey)?;
        match (survey.names.first(), survey.unnamed) {
            (None, count) => Ok(Self::Unnamed(count)),
            (Some(_), 0) => Ok(Self::Named(survey.names)),
            (Some(name), _) => Err(Error::custom(format_args!(
                "some cells have names, such as `{name}`, and some have none: put them all in one \
                 struct or one tuple"
            ))),
        }
    }

    pub fn index(&self) -> Index {
        let mut index = Index::default();
        if let Self::Named(names) = self {
            for (column, name) in names.iter().enumerate() {
                index.entry(name.clone()).or_default().push(column);
            }
        }
        index
    }
}

struct Survey {
    names: Vec<String>,
    unnamed: usize,
    with_skipped: bool,
}

impl TakeCells for Survey {
    fn take(&mut self, name: Option<&str>, cell: Cell<&str>) -> Outcome {
        match name {
            _ if matches!(cell, Cell::Skipped) && !self.with_skipped => {}
            Some(name) => self.names.push(name.to_owned()),
            None => self.unnamed += 1,
        }
        Ok(())
    }
}

/// The columns with each name. A tuple of two structs may have a name twice.
pub(super) type Index = HashMap<String, Vec<usize>, foldhash::fast::RandomState>;

/// A record that serializes as the cells of named columns, in their order.
pub(super) struct NamedRow<'a, T> {
    pub record: &'a T,
    pub names: &'a [String],
    pub index: &'a Index,
}

impl<T: Serialize> Serialize for NamedRow<'_, T> {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let mut row = ByName {
            output: output.serialize_seq(None)?,
            names: self.names,
            index: self.index,
            written: 0,
            is_next: false,
            held: Vec::new(),
        };
        take_apart(self.record, &mut row).map_err(S::Error::custom)?;
        if row.written < row.names.len() {
            row.write_rest()?;
        }
        row.output.end()
    }
}

struct ByName<'a, S> {
    output: S,
    names: &'a [String],
    index: &'a Index,
    written: usize,
    /// Whether the announced cell belongs in the first column that is not written.
    is_next: bool,
    /// Once a cell has come ahead of its turn, it and the rest wait here, by column.
    held: Vec<Option<Cell<String>>>,
}

impl<S: SerializeSeq> ByName<'_, S> {
    #[cold]
    fn hold(&mut self, name: Option<&str>, cell: Cell<&str>) -> Outcome {
        let name =
            name.ok_or_else(|| Error::custom("a cell has no name, but the file has a header"))?;
        let columns = self.index.get(name).map_or(&[][..], Vec::as_slice);
        self.held.resize(self.names.len(), None);
        match columns.iter().find(|&&column| column >= self.written && self.held[column].is_none())
        {
            Some(&column) => self.held[column] = Some(cell.into_owned()),
            None if matches!(cell, Cell::Skipped) => {}
            None if columns.is_empty() => return Err(no_column(name)),
            None => {
                return Err(Error::custom(format_args!(
                    "it has `{name}` more often than the header"
                )));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn write_rest(&mut self) -> Result<(), S::Error> {
        self.held.resize(self.names.len(), None);
        let mut rest = self.held.drain(self.written..);
        rest.try_for_each(|cell| cell.unwrap_or(Cell::Empty).write(&mut self.output))
    }
}

impl<S: SerializeSeq> TakeCells for ByName<'_, S> {
    #[inline(always)]
    fn announce(&mut self, name: &str) {
        self.is_next =
            self.held.is_empty() && self.names.get(self.written).is_some_and(|next| name == next);
    }

    #[inline(always)]
    fn take(&mut self, name: Option<&str>, cell: Cell<&str>) -> Outcome {
        if !mem::take(&mut self.is_next) {
            return self.hold(name, cell);
        }
        self.written += 1;
        cell.write(&mut self.output).map_err(Error::custom)
    }
}

#[cold]
fn no_column(name: &str) -> Error {
    Error::custom(format_args!(
        "the header has no column `{name}`, because the first record had none: give that record \
         every column, with `None` where it is empty"
    ))
}

/// A record that serializes as exactly `width` cells.
pub(super) struct UnnamedRow<'a, T> {
    pub record: &'a T,
    pub width: usize,
}

impl<T: Serialize> Serialize for UnnamedRow<'_, T> {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let mut row = ByPosition { output: output.serialize_seq(None)?, written: 0 };
        take_apart(self.record, &mut row).map_err(S::Error::custom)?;
        let (written, width) = (row.written, self.width);
        if written != width {
            return Err(S::Error::custom(format_args!(
                "the first row has {width} cells, but this has {written}"
            )));
        }
        row.output.end()
    }
}

struct ByPosition<S> {
    output: S,
    written: usize,
}

impl<S: SerializeSeq> TakeCells for ByPosition<S> {
    #[inline(always)]
    fn take(&mut self, name: Option<&str>, cell: Cell<&str>) -> Outcome {
        if let Some(name) = name {
            return Err(no_column(name));
        }
        self.written += 1;
        cell.write(&mut self.output).map_err(Error::custom)
    }
}

#[cfg(all(test, feature = "checkpoint"))]
mod tests {
    use super::Columns;

    #[test]
    fn the_flag_of_an_older_checkpoint_is_restored() {
        let restored = |has_rows: bool| postcard::from_bytes(&postcard::to_stdvec(&has_rows)?);
        assert!(matches!(restored(false), Ok(Columns::Undecided)));
        assert!(matches!(restored(true), Ok(Columns::Unsaved)));
    }
}
