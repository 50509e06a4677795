//! Finds the header and the delimiter among the first lines, and refuses to guess.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::mem;

use csv::StringRecord;
use serde::de::DeserializeOwned;

use super::shape::Shape;
use super::split::{Dialect, HeldLine, Line, Row, Rows, Split, Splitter, without_break};
use super::table::{Fault, Header, Table, filled_width, is_filled};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header starts within so many lines.
const MAX_LINES: usize = 100;
/// A header's quoted cells break over no more lines than this.
const MAX_HEADER_LINES: usize = 20;

pub(super) struct Search {
    pub delimiter: Option<u8>,
    pub has_header: Option<bool>,
    max_length: usize,
    lines: Vec<HeldLine>,
    length: usize,
}

pub(super) struct Found {
    pub rows: Rows,
    pub table: Table,
    pub below: Vec<HeldLine>,
}

/// A row among the held lines, as one dialect splits it.
struct Candidate {
    lines: std::ops::Range<usize>,
    dialect: Dialect,
    number: u64,
    text: String,
    cells: StringRecord,
}

/// A name without its case, spacing and punctuation.
fn plain(name: &str) -> String {
    let plain: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
    if plain.is_empty() { name.trim().to_owned() } else { plain.to_lowercase() }
}

fn field_named(cell: &str, fields: &[&'static str]) -> Option<&'static str> {
    let (name, fields) = (plain(cell), || fields.iter().copied());
    fields()
        .find(|&field| field == cell.trim())
        .or_else(|| fields().find(|field| plain(field) == name))
}

impl Candidate {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| is_filled(cell)).count()
    }

    /// How many of `fields` it names.
    fn names(&self, fields: &[&'static str]) -> usize {
        let names: HashSet<String> = self.cells.iter().map(plain).collect();
        fields.iter().filter(|field| names.contains(&plain(field))).count()
    }

    /// Whether it can hardly be anything but the header.
    fn names_most(&self, fields: &[&'static str]) -> bool {
        2 * self.names(fields) > fields.len()
    }

    fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { row: Some((self.number, self.text.clone())), cause: cause.into(), is_fatal: true }
    }

    /// The cells, with those that name a field spelled as that field.
    fn keys(&self, shape: &Shape) -> Result<Option<StringRecord>, Fault> {
        let fields = match shape {
            Shape::Fields(fields) => *fields,
            Shape::Named => &[],
            Shape::Positional => return Ok(None),
        };
        let cells = self.cells.iter().take(filled_width(&self.cells));
        let keys: StringRecord =
            cells.map(|cell| field_named(cell, fields).unwrap_or(cell.trim())).collect();
        let mut seen = HashSet::new();
        let is_read = |key: &&str| fields.is_empty() || fields.contains(key);
        if let Some(key) = keys.iter().filter(is_read).find(|&key| !seen.insert(key)) {
            return Err(self.fault(format!("the header has two columns `{key}`")));
        }
        // A field that may be missing would otherwise be empty in every row.
        for field in fields.iter().filter(|field| !seen.contains(**field)) {
            if let Some(key) = keys.iter().find(|key| !is_read(key) && is_slip(key, field)) {
                return Err(self.fault(format!(
                    "the header has no column `{field}`, but has `{key}` (mend one of them, or \
                     give that column a field too)"
                )));
            }
        }
        Ok(Some(keys))
    }
}

/// Whether two names differ by one letter. `line1` and `line2` differ on purpose.
fn is_slip(a: &str, b: &str) -> bool {
    let letters = |name: &str| plain(name).replace(char::is_numeric, "");
    let (a, b) = (letters(a), letters(b));
    a.len().min(b.len()) > 3
        && a.len().abs_diff(b.len()) <= char::MAX_LEN_UTF8
        && strsim::osa_distance(&a, &b) == 1
}

impl Search {
    pub fn new(max_length: usize) -> Self {
        Self { delimiter: None, has_header: None, max_length, lines: Vec::new(), length: 0 }
    }

    /// Holds a line, and ends the search if it is sure to be the header.
    pub fn take<T: DeserializeOwned>(&mut self, line: Line<'_>) -> Result<Option<Found>, Fault> {
        if self.lines.is_empty() && !is_filled(line.text) {
            return Ok(None);
        }
        self.lines.push(line.held());
        self.length += line.text.len();
        let shape = Shape::of::<T>();
        let mut newest = self.candidates(self.lines.len() - 1);
        let is_over = match shape {
            // While a quote is open, the right delimiter may not have made a row yet.
            _ if !self.expects_header(&shape) => {
                let quotes = self.lines.iter().flat_map(|held| held.line().text.matches('"'));
                quotes.count().is_multiple_of(2) && newest.any(|row| row.filled() > 0)
            }
            Shape::Fields(fields) => newest.any(|row| row.names_most(fields)),
            Shape::Named | Shape::Positional => false,
        };
        drop(newest);
        if is_over || self.lines.len() >= MAX_LINES || self.length > self.max_length {
            return self.conclude::<T>(&shape);
        }
        Ok(None)
    }

    /// Decides by the lines so far. `None` if they have no content.
    pub fn conclude<T: DeserializeOwned>(&mut self, shape: &Shape) -> Result<Option<Found>, Fault> {
        if self.delimiter.is_some_and(|byte| !byte.is_ascii() || b"\"\r\n".contains(&byte)) {
            let cause = "`delimiter` must be an ASCII character, and no quote or line break".into();
            return Err(Fault { row: None, cause, is_fatal: true });
        }
        let is_filler = |c: char| c.is_whitespace() || ",;|\"".contains(c);
        let Some(first) = self.lines.iter().find(|held| !held.line().text.chars().all(is_filler))
        else {
            self.lines.clear();
            return Ok(None);
        };
        let first = (first.line().number, without_break(first.line().text).to_owned());
        let rows: Vec<_> = (0..self.lines.len()).flat_map(|at| self.candidates(at)).collect();
        let rows: Vec<_> = rows.into_iter().filter(|row| row.filled() > 0).collect();
        if !self.expects_header(shape) {
            let widest = rows.iter().min_by_key(|row| (row.lines.start, Reverse(row.cells.len())));
            let delimiter =
                widest.map_or(self.delimiter.unwrap_or(b','), |row| row.dialect.delimiter);
            return Ok(Some(self.found(Dialect { delimiter, is_padded: false }, None, 0)));
        }
        let row = best(&rows, shape).ok_or_else(|| no_header(first, shape))?;
        let header = || {
            let (number, text, names) = (row.number, row.text.clone(), row.cells.clone());
            let keys = row.keys(shape)?;
            let is_in_order =
                matches!((shape, &keys), (Shape::Fields(fields), Some(keys)) if keys == *fields);
            Ok(Header { number, text, names, keys, is_in_order })
        };
        refuse_data_above::<T>(row, &rows, shape, Table::new(Some(header()?)))?;
        Ok(Some(self.found(row.dialect, Some(header()?), row.lines.end)))
    }

    fn expects_header(&self, shape: &Shape) -> bool {
        self.has_header.unwrap_or(!matches!(shape, Shape::Positional))
    }

    fn found(&mut self, dialect: Dialect, header: Option<Header>, first_below: usize) -> Found {
        let below = mem::take(&mut self.lines).split_off(first_below);
        Found { rows: Rows::new(dialect, self.max_length), table: Table::new(header), below }
    }

    /// The row that starts at a line, under each delimiter that it may have.
    fn candidates(&self, start: usize) -> impl Iterator<Item = Candidate> {
        let given = self.delimiter.filter(u8::is_ascii);
        let delimiters =
            given.into_iter().chain(DELIMITERS.into_iter().filter(move |_| given.is_none()));
        delimiters.filter_map(move |delimiter| {
            let mut text = String::new();
            for (end, held) in self.lines.iter().enumerate().skip(start).take(MAX_HEADER_LINES) {
                text.push_str(held.line().text);
                let mut gaps = without_break(&text).split(char::from(delimiter)).skip(1).peekable();
                let is_padded = gaps.peek().is_some() && gaps.all(|cell| cell.starts_with(' '));
                let dialect = Dialect { delimiter, is_padded };
                let mut splitter = Splitter::new(dialect);
                match splitter.start(&text) {
                    Split::Open => continue,
                    Split::Malformed => break,
                    Split::Whole => {}
                }
                let (number, text) = (self.lines[start].line().number, without_break(&text).into());
                let (lines, cells) = (start..end + 1, splitter.cells);
                return Some(Candidate { lines, dialect, number, text, cells });
            }
            None
        })
    }
}

/// The first row that names the most fields. With no names to go by, a title is told by having
/// only one cell.
fn best<'r>(rows: &'r [Candidate], shape: &Shape) -> Option<&'r Candidate> {
    let score = |row: &Candidate| match shape {
        Shape::Fields(fields) => row.names(fields),
        _ => {
            let mut below = rows.iter().filter(|other| {
                other.lines.start >= row.lines.end
                    && other.dialect.delimiter == row.dialect.delimiter
            });
            let fits = below.next().is_none_or(|next| next.cells.len() == row.cells.len());
            if row.filled() > 1 && fits { 2 } else { 1 }
        }
    };
    let scored = rows.iter().map(|row| (score(row), row)).filter(|&(score, _)| score > 0);
    let best = scored
        .min_by_key(|&(score, row)| (Reverse(score), row.lines.start, Reverse(row.cells.len())));
    best.map(|(_, row)| row)
}

fn no_header(first: (u64, String), shape: &Shape) -> Fault {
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

/// What stands above the header is skipped, so it must not be rows under a damaged one.
fn refuse_data_above<T: DeserializeOwned>(
    header: &Candidate,
    rows: &[Candidate],
    shape: &Shape,
    mut table: Table,
) -> Result<(), Fault> {
    let width = filled_width(&header.cells);
    let fields = if let Shape::Fields(fields) = shape { *fields } else { &[] };
    let is_sure = header.names_most(fields);
    let is_above = |row: &&Candidate| {
        row.lines.end <= header.lines.start && row.dialect.delimiter == header.dialect.delimiter
    };
    for row in rows.iter().filter(is_above).filter(|row| row.filled() >= width.min(2)) {
        let Candidate { text, number, cells, .. } = row;
        let reads = table.read::<T>(Row { text, number: *number, cells: Ok(cells) });
        let is_data = reads.map_or_else(|fault| fault.is_fatal, |_| true);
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
