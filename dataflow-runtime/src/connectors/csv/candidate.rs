//! A row among the first lines as one delimiter splits it, and the fields that it names.

use std::collections::HashSet;
use std::ops::Range;

use super::cells::{Cells, RowCells, is_filled};
use super::deserializer::Key;
use super::shape::Shape;
use super::split::{Dialect, HeldLine, Split, Splitter, without_break};
use super::table::{Fault, Header};

/// A header's quoted cells break over no more lines than this.
const MAX_HEADER_LINES: usize = 20;

pub(super) struct Candidate {
    /// Among the held lines.
    pub lines: Range<usize>,
    pub dialect: Dialect,
    pub number: u64,
    pub text: String,
    pub cells: Cells,
}

impl Candidate {
    /// The row that starts at a line, unless its quotes do not match under this delimiter.
    pub fn at(lines: &[HeldLine], start: usize, delimiter: u8, has_quotes: bool) -> Option<Self> {
        let mut whole = String::new();
        for (end, held) in lines.iter().enumerate().skip(start).take(MAX_HEADER_LINES) {
            whole.push_str(held.line().text);
            let text = without_break(&whole);
            let mut gaps = text.split(char::from(delimiter)).skip(1).peekable();
            let is_padded = gaps.peek().is_some() && gaps.all(|cell| cell.starts_with(' '));
            let dialect = Dialect {
                delimiter,
                has_quotes,
                is_padded,
                keeps_cr: &whole[text.len()..] == "\n",
            };
            let mut splitter = Splitter::new(dialect);
            match splitter.start(&whole) {
                Split::Open => continue,
                Split::Malformed => break,
                Split::Whole => {}
            }
            let (number, text) = (lines[start].line().number, text.into());
            return Some(Self {
                lines: start..end + 1,
                dialect,
                number,
                text,
                cells: splitter.cells,
            });
        }
        None
    }

    /// Whether its delimiter occurs outside quotes.
    pub fn is_split(&self) -> bool {
        let delimiter = char::from(self.dialect.delimiter);
        let quotes_match =
            self.dialect.has_quotes && self.text.matches('"').count().is_multiple_of(2);
        let mut unquoted = self.text.split('"').step_by(2);
        self.cells.len() > 1 && (!quotes_match || unquoted.any(|part| part.contains(delimiter)))
    }

    /// How many of `fields` it names.
    pub fn names(&self, fields: &[&'static str]) -> usize {
        let names: HashSet<String> = self.cells.iter().map(plain).collect();
        fields.iter().filter(|field| names.contains(&plain(field))).count()
    }

    /// Whether it can hardly be anything but the header.
    pub fn names_most(&self, fields: &[&'static str]) -> bool {
        2 * self.names(fields) > fields.len()
    }

    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { row: Some((self.number, self.text.clone())), cause: cause.into(), is_fatal: true }
    }

    pub fn to_header(&self, shape: Shape) -> Result<Header, Fault> {
        let keys = shape.has_names().then(|| self.keys(shape.fields())).transpose()?;
        Ok(Header { number: self.number, text: self.text.clone(), names: self.cells.clone(), keys })
    }

    /// The columns that have names, with those that name a field spelled as that field.
    fn keys(&self, fields: &[&'static str]) -> Result<Vec<Key>, Fault> {
        let named = self.cells.iter().enumerate();
        let named = named.filter(|(_, cell)| is_filled(cell) || fields.contains(cell));
        let keys = Vec::from_iter(named.map(|(column, cell)| Key {
            name: field_named(cell, fields).unwrap_or(cell.trim()).to_owned(),
            column,
        }));
        let names = || keys.iter().map(|key| key.name.as_str());
        let mut seen = HashSet::new();
        let is_read = |name: &&str| fields.is_empty() || fields.contains(name);
        if let Some(name) = names().filter(is_read).find(|&name| !seen.insert(name)) {
            return Err(self.fault(format!("the header has two columns `{name}`")));
        }
        // A field that may be missing would otherwise be empty in every row.
        for field in fields.iter().filter(|field| !seen.contains(**field)) {
            if let Some(name) = names().find(|name| !is_read(name) && is_slip(name, field)) {
                return Err(self.fault(format!(
                    "the header has no column `{field}`, but has `{name}` (mend one of them, or \
                     give that column a field too)"
                )));
            }
        }
        Ok(keys)
    }
}

/// A name without its case, spacing and punctuation.
pub(super) fn plain(name: &str) -> String {
    let plain: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
    if plain.is_empty() { name.trim().to_owned() } else { plain.to_lowercase() }
}

fn field_named(cell: &str, fields: &[&'static str]) -> Option<&'static str> {
    let (name, fields) = (plain(cell), || fields.iter().copied());
    fields()
        .find(|&field| field == cell.trim())
        .or_else(|| fields().find(|field| plain(field) == name))
}

/// Whether two names differ by one letter. `line1` and `line2` differ on purpose.
fn is_slip(a: &str, b: &str) -> bool {
    let letters = |name: &str| plain(name).replace(char::is_numeric, "");
    let (a, b) = (letters(a), letters(b));
    a.len().min(b.len()) > 3
        && a.len().abs_diff(b.len()) <= char::MAX_LEN_UTF8
        && strsim::osa_distance(&a, &b) == 1
}
