//! Finds the header among the first lines, and accounts for what stands above it.

use std::cmp::Reverse;
use std::mem;

use dataflow_core::record::RecordType;

use super::Options;
use super::candidate::Candidate;
use super::cells::{RowCells, is_filled};
use super::delimiter::{self, DELIMITERS};
use super::shape::{Shape, ignores};
use super::split::{Dialect, HeldLine, Line, Row, Rows, without_break};
use super::table::{EMPTY_CELL, Fault, Header, Table};

/// The header starts within so many lines.
const MAX_LINES: usize = 100;

/// Holds lines until it can tell how to read them. A checkpoint counts held lines as read, so the
/// line on which a search ends is part of the checkpoint's format.
pub(super) struct Search {
    pub options: Options,
    /// The name of the file.
    input: String,
    max_length: usize,
    lines: Vec<HeldLine>,
    length: usize,
}

pub(super) struct Found {
    pub rows: Rows,
    pub table: Table,
    /// The rows above the header that are more than a title.
    pub above: Vec<Fault>,
    pub below: Vec<HeldLine>,
}

impl Search {
    pub fn new(options: Options, input: &str, max_length: usize) -> Self {
        Self { options, input: input.to_owned(), max_length, lines: Vec::new(), length: 0 }
    }

    /// Holds a line, and ends the search if it is sure to be the header.
    pub fn take<R: RecordType>(&mut self, line: Line<'_>) -> Result<Option<Found>, Fault> {
        if self.lines.is_empty() && !is_filled(line.text) {
            return Ok(None);
        }
        self.lines.push(line.held());
        self.length += line.text.len();
        let shape = Shape::of::<R>();
        let mut newest = self.candidates(self.lines.len() - 1);
        let is_over = match shape {
            // While a quote is open, the right delimiter may not have made a row yet.
            _ if !self.expects_header(shape) => {
                let quotes = self.lines.iter().flat_map(|held| held.line().text.matches('"'));
                (!self.options.has_quotes || quotes.count().is_multiple_of(2))
                    && newest.any(|row| row.cells.filled() > 0)
            }
            Shape::Fields(fields) => newest.any(|row| row.names_most(fields)),
            _ => false,
        };
        drop(newest);
        if is_over || self.lines.len() >= MAX_LINES || self.length > self.max_length {
            return self.conclude::<R>();
        }
        Ok(None)
    }

    /// Decides by the lines so far. `None` if they have no content.
    pub fn conclude<R: RecordType>(&mut self) -> Result<Option<Found>, Fault> {
        let shape = Shape::of::<R>();
        let is_filler = |c: char| c.is_whitespace() || ",;|\"".contains(c);
        let has_content = |text: &str| {
            !text.chars().all(is_filler) || text == EMPTY_CELL && !self.expects_header(shape)
        };
        let lines = self.lines.iter().map(HeldLine::line);
        let mut lines = lines.map(|line| (line.number, without_break(line.text)));
        let Some(first) = lines.find(|(_, text)| has_content(text)) else {
            self.lines.clear();
            return Ok(None);
        };
        let first = (first.0, first.1.to_owned());
        let rows = (0..self.lines.len()).flat_map(|at| self.candidates(at));
        let rows = rows.filter(|row| row.number >= first.0 && row.cells.filled() > 0);
        let rows = Vec::from_iter(rows);
        let usual = self.options.delimiter.unwrap_or(b',');
        if !self.expects_header(shape) {
            let dialect = delimiter::without_header(&rows, shape, usual, self.options.has_quotes)?;
            return Ok(Some(self.found(dialect, self.table(None, shape), Vec::new(), 0)));
        }
        let header = match shape {
            Shape::Fields(fields) => naming_most(&rows, fields),
            _ => delimiter::header_of_any_names(&rows, usual)?,
        };
        let header = header.ok_or_else(|| no_header(first, shape))?;
        let mut named = header.to_header(shape)?;
        if let (Shape::Fields(_), Some(keys)) = (shape, &mut named.keys) {
            keys.retain(|key| shape.fields().contains(&&*key.name) || !ignores::<R>(&key.name));
        }
        let table = self.table(Some(named), shape);
        refuse_data_above::<R>(header, &rows, shape.fields(), table.clone())?;
        let above = self.rows_above(header, &rows);
        Ok(Some(self.found(header.dialect, table, above, header.lines.end)))
    }

    /// Whether the lines so far are a header and a row at least, and not a title and a header.
    pub fn can_conclude(&self) -> bool {
        self.lines.len() > 2
            || self.lines.len() == 2 && self.candidates(0).any(|row| row.is_split())
    }

    fn table(&self, header: Option<Header>, shape: Shape) -> Table {
        Table::new(header, shape, &self.input, self.options.decimal == b',')
    }

    fn expects_header(&self, shape: Shape) -> bool {
        self.options.has_header.unwrap_or(shape.has_names())
    }

    fn found(&mut self, dialect: Dialect, table: Table, above: Vec<Fault>, below: usize) -> Found {
        let below = mem::take(&mut self.lines).split_off(below);
        Found { rows: Rows::new(dialect, self.max_length), table, above, below }
    }

    /// The row that starts at a line, under each delimiter that it may have.
    fn candidates(&self, start: usize) -> impl Iterator<Item = Candidate> {
        let given = self.options.delimiter;
        let delimiters =
            given.into_iter().chain(DELIMITERS.into_iter().filter(move |_| given.is_none()));
        delimiters.filter_map(move |delimiter| {
            Candidate::at(&self.lines, start, delimiter, self.options.has_quotes)
        })
    }

    /// A title has one cell. Anything more might be data, so it is a bad row.
    fn rows_above(&self, header: &Candidate, candidates: &[Candidate]) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut check = |row: Row<'_>| {
            let has_cells = match row.cells {
                Ok(cells) => cells.filled() > 1,
                Err(_) => row.text.as_bytes().contains(&header.dialect.delimiter),
            };
            // Another delimiter counts too, unless a space follows it as in a sentence.
            let has_other_cells =
                candidates.iter().filter(|other| other.number == row.number).any(|other| {
                    other.is_split() && other.cells.filled() > 1 && !other.dialect.is_padded
                });
            if has_cells || has_other_cells {
                let cause = format!(
                    "this row stands above the header on line {} (remove it, or pass over it with \
                     `errors = …`)",
                    header.number
                );
                let row = Some((row.number, row.text.to_owned()));
                faults.push(Fault { row, cause, is_fatal: false });
            }
            Ok(())
        };
        let mut rows = Rows::new(header.dialect, self.max_length);
        let mut lines = self.lines[..header.lines.start].iter();
        let _never_halts = lines
            .try_for_each(|held| rows.take(held.line(), &mut check))
            .and_then(|()| rows.finish(&mut check));
        faults
    }
}

/// The first row that names the most fields.
fn naming_most<'r>(rows: &'r [Candidate], fields: &[&'static str]) -> Option<&'r Candidate> {
    let scored = rows.iter().map(|row| (row.names(fields), row)).filter(|&(names, _)| names > 0);
    let best = scored
        .min_by_key(|&(names, row)| (Reverse(names), row.lines.start, Reverse(row.cells.len())));
    best.map(|(_, row)| row)
}

fn no_header(first: (u64, String), shape: Shape) -> Fault {
    let cause = match shape {
        _ if first.1.contains('\0') => {
            "the text has zero bytes, as UTF-16 has (say `encoding = \"utf-16le\"`)".into()
        }
        Shape::Fields(fields) => format!(
            "no header names the columns `{}` (say `header = false` if there is none, or \
             `delimiter = b':'` if that is no comma, semicolon, tab or bar)",
            fields.join("`, `")
        ),
        _ => "the header's quotes do not match".into(),
    };
    Fault { row: Some(first), cause, is_fatal: true }
}

/// Rows of the table above its header mean that the real header is damaged or absent.
fn refuse_data_above<R: RecordType>(
    header: &Candidate,
    rows: &[Candidate],
    fields: &[&'static str],
    mut table: Table,
) -> Result<(), Fault> {
    let width = header.cells.filled_width();
    let is_sure = header.names_most(fields);
    let is_above = |row: &&Candidate| {
        row.lines.end <= header.lines.start && row.dialect.delimiter == header.dialect.delimiter
    };
    for row in rows.iter().filter(is_above).filter(|row| row.cells.filled() >= width.min(2)) {
        let Candidate { text, number, cells, .. } = row;
        let is_data = cells.len() >= width
            && table
                .learn_from::<R>(Row { text, number: *number, cells: Ok(cells) })
                .unwrap_or_else(|fault| fault.is_fatal);
        let is_header = row.names(fields) > 1 && 2 * row.names(fields) >= fields.len();
        if is_data || is_header || !is_sure && cells.len() == header.cells.len() {
            let line = header.number;
            return Err(row.fault(format!(
                "this looks like part of the table, but the header is on line {line} (mend the \
                 header above the first row, or remove what is no row)"
            )));
        }
    }
    Ok(())
}
