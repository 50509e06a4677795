//! The cells of a row, and the numbers and booleans that they spell.

use std::num::{ParseFloatError, ParseIntError};
use std::ops::Range;
use std::str::FromStr;

/// No two cells start at the same address, even if they are empty.
#[derive(Clone, Default)]
pub(super) struct Cells {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Cells {
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    /// Copies a line, so that [`Self::mark`] can make cells of its parts. Returns where it starts.
    #[inline]
    pub fn store(&mut self, line: &str) -> usize {
        self.text.push_str(line);
        self.text.push('\n');
        self.text.len() - line.len() - 1
    }

    #[inline]
    pub fn mark(&mut self, start: usize, length: usize) {
        self.spans.push(start..start + length);
    }

    #[inline]
    pub fn push(&mut self, cell: &str) {
        let start = self.store(cell);
        self.mark(start, cell.len());
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// A cell that the row leaves out is empty.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.spans.get(column).map_or("", |span| &self.text[span.clone()])
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.spans.iter().map(|span| &self.text[span.clone()])
    }

    /// How many cells have content.
    pub fn filled(&self) -> usize {
        self.iter().filter(|cell| is_filled(cell)).count()
    }

    /// The number of cells up to the last that has content.
    pub fn filled_width(&self) -> usize {
        self.len() - self.iter().rev().take_while(|cell| !is_filled(cell)).count()
    }
}

#[inline]
pub(super) fn is_filled(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_graphic) || !cell.trim_start().is_empty()
}

/// It may end in `.0`, as pandas writes a column with gaps. `1.000` may be a thousand, so it is bad.
#[inline]
pub(super) fn integer<N: FromStr<Err = ParseIntError>>(cell: &str) -> Result<N, ParseIntError> {
    cell.parse().or_else(|_| cell.trim().strip_suffix(".0").unwrap_or(cell.trim()).parse())
}

#[inline]
pub(super) fn float<N>(cell: &str) -> Result<N, &'static str>
where
    N: FromStr<Err = ParseFloatError> + Into<f64> + Copy,
{
    let number: N = cell.parse().or_else(|_| cell.trim().parse()).map_err(|_| "not a number")?;
    let overflows = number.into().is_infinite() && cell.contains(|c: char| c.is_ascii_digit());
    if overflows { Err("number too large to fit in target type") } else { Ok(number) }
}

#[inline]
pub(super) fn boolean(cell: &str) -> Result<bool, &'static str> {
    match cell {
        "true" => Ok(true),
        "false" => Ok(false),
        _ if cell.trim().eq_ignore_ascii_case("true") => Ok(true),
        _ if cell.trim().eq_ignore_ascii_case("false") => Ok(false),
        _ => Err("neither `true` nor `false`"),
    }
}
