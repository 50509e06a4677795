//! The cells of a row.

use std::ops::Range;

use crate::text::BatchText;

/// The cells of a row, wherever they are kept. No two start at the same address, even if they are empty.
pub(super) trait RowCells<'r>: Copy {
    fn len(self) -> usize;

    /// A cell that the row leaves out is empty.
    fn get(self, column: usize) -> &'r str;

    /// The cell's bytes, perhaps with its quotes, and the text in which they lie. That is quicker to get.
    fn raw(self, column: usize) -> (&'r [u8], BatchText<'r>);

    #[inline]
    fn iter(self) -> impl DoubleEndedIterator<Item = &'r str> {
        (0..self.len()).map(move |column| self.get(column))
    }

    /// How many cells have content.
    fn filled(self) -> usize {
        self.iter().filter(|cell| is_filled(cell)).count()
    }

    /// The number of cells up to the last that has content.
    fn filled_width(self) -> usize {
        self.len() - self.iter().rev().take_while(|cell| !is_filled(cell)).count()
    }
}

/// Copies of the cells of a row.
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

    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.clear();
        self.text.push_str(&other.text);
        self.spans.extend_from_slice(&other.spans);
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
}

impl<'r> RowCells<'r> for &'r Cells {
    #[inline]
    fn len(self) -> usize {
        self.spans.len()
    }

    #[inline]
    fn get(self, column: usize) -> &'r str {
        self.spans.get(column).map_or("", |span| &self.text[span.clone()])
    }

    #[inline]
    fn raw(self, column: usize) -> (&'r [u8], BatchText<'r>) {
        (self.get(column).as_bytes(), BatchText::new(&self.text))
    }
}

#[inline]
pub(super) fn is_filled(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_graphic) || !cell.trim_start().is_empty()
}
