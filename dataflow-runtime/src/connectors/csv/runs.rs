//! Finds the cells of many rows at once, 64 bytes at a time, where every quote is in its place.
//!
//! The reader only marks a run of such rows, so that a worker can find their cells while another
//! reads on. The cells stay where they were read. Any other row is left to [`super::split`].

use std::cell::RefCell;
use std::mem;
use std::ops::Range;

use bumpalo::Bump;

use super::cells::RowCells;
use super::split::{Dialect, Rows, without_break};
use crate::text::blocks::{BLOCK, BatchText, pop_bit};
use crate::text::vectors::{Level, MAX_LISTED, Masks, Positions, Scan, Vectors};

/// Whole rows, one after another.
pub(super) struct Run {
    /// Where they are in the text of the batch.
    pub text: Range<usize>,
    pub rows: usize,
    pub lines: usize,
    /// Where its blocks start in [`Runs::blocks`].
    first_block: usize,
    dialect: Dialect,
}

/// The delimiters and line breaks of one block that are not inside quotes.
#[derive(Clone, Copy, Default)]
struct Block {
    cell_ends: u64,
    row_ends: u64,
}

/// What the runs of one batch share.
#[derive(Default)]
pub(super) struct Runs {
    blocks: Vec<Block>,
    /// How many of them are in use.
    marked: usize,
    bounds: RefCell<Bounds>,
    /// The cells that differ from their text in the file. Records borrow from it.
    unquoted: Bump,
}

/// Where the cells and rows end, in the run that is being fed.
#[derive(Default)]
struct Bounds {
    /// Where each cell ends, from the start of the run.
    ends: Positions,
    /// For each row, how many cells it and those before it have. It has spare room at its end.
    counts: Vec<u16>,
}

impl Runs {
    pub fn clear(&mut self) {
        self.marked = 0;
        self.unquoted.reset();
    }

    /// Marks the rows from `start` on, as far as they make a run. `rows` would split them otherwise.
    pub fn mark(&mut self, text: &str, start: usize, rows: &Rows) -> Option<Run> {
        let dialect = rows.dialect();
        if dialect.is_padded {
            return None;
        }
        // A run is no longer than a row may be, so a row that is too long is left to `rows`.
        let end = text.len().min(start + MAX_LISTED.min(rows.max_length()));
        let (first_block, bytes) = (self.marked, &text.as_bytes()[start..end]);
        let needed = first_block + bytes.len() / BLOCK + Masks::BLOCKS;
        self.blocks.resize(self.blocks.len().max(needed), Block::default());
        let blocks = &mut self.blocks[first_block..];
        let Whole { length, rows, lines } = Level::widest().run(Marking { bytes, dialect, blocks });
        self.marked += length.div_ceil(BLOCK);
        (rows > 0).then_some(Run { text: start..start + length, rows, lines, first_block, dialect })
    }

    /// Gives `each` the rows of `run`: where each starts in `text`, its text and its cells.
    #[inline(always)]
    pub fn for_each_row<'b, E>(
        &'b self,
        run: &Run,
        text: &'b str,
        mut each: impl FnMut(usize, &'b str, &InPlace<'b, '_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (text, Bounds { ends, counts }) =
            (&text[run.text.clone()], &mut *self.bounds.borrow_mut());
        let blocks = &self.blocks[run.first_block..][..text.len().div_ceil(BLOCK)];
        counts.resize(counts.len().max(run.rows + 1), 0);
        let ends = Level::widest().run(Listing { blocks, ends, counts });
        let quoted =
            Quoted { dialect: run.dialect, memory: &self.unquoted, last: RefCell::default() };
        let (mut first, mut start) = (0, 0);
        for &count in &counts[..run.rows] {
            let ends = &ends[mem::replace(&mut first, count.into())..count.into()];
            let next = usize::from(ends[ends.len() - 1]) + 1;
            let row = without_break(&text[start..next]);
            each(
                run.text.start + start,
                row,
                &InPlace { text, start, end: start + row.len(), ends, quoted: &quoted },
            )?;
            start = next;
        }
        Ok(())
    }
}

/// Finds the [`Block`]s of a run.
struct Marking<'a> {
    /// The text, from the start of a row.
    bytes: &'a [u8],
    dialect: Dialect,
    /// It has room for each whole block of `bytes`, and for one [`Masks`] more.
    blocks: &'a mut [Block],
}

/// The rows that end before the first quote that is out of place.
struct Whole {
    length: usize,
    rows: usize,
    lines: usize,
}

impl Scan for Marking<'_> {
    type Output = Whole;

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> Whole {
        let Self { bytes, dialect, blocks } = self;
        let has_quotes = Masks([u64::from(dialect.has_quotes).wrapping_neg(); _]);
        let (mut in_quotes, mut after_break, mut after_close, mut after_cr) = (0, u64::MAX, 0, 0);
        let (mut rows, mut quoted_breaks) = (0, Masks::default());
        let mut count = 0;
        for (part, marks) in
            bytes.chunks(Masks::BLOCKS * BLOCK).zip(blocks.chunks_exact_mut(Masks::BLOCKS))
        {
            let [quotes, delimiters, line_breaks, crs] =
                Masks::of(vectors, part, [b'"', dialect.delimiter, b'\n', b'\r']);
            let quotes = quotes & has_quotes;
            let opened = quotes.parity(&mut in_quotes);
            let (opens, closes) = (quotes & opened, quotes & !opened);
            let (cell_ends, mut row_ends) =
                ((delimiters | line_breaks) & !opened, line_breaks & !opened);

            // A quote that is written twice closes the cell and opens it again.
            let closed = closes.advance(&mut after_close);
            let faults = opens & !(cell_ends.advance(&mut after_break) | closed)
                | closed & !(cell_ends | opens | crs)
                | (closed & crs).advance(&mut after_cr) & !line_breaks;
            if !faults.is_empty() {
                std::hint::cold_path();
                row_ends = row_ends & faults.before_first();
            }
            for (at, marks) in marks.iter_mut().enumerate() {
                *marks = Block { cell_ends: cell_ends.0[at], row_ends: row_ends.0[at] };
                rows += row_ends.0[at].count_ones() as usize;
            }
            (quoted_breaks, count) = (quoted_breaks | line_breaks & opened, count + Masks::BLOCKS);
            if !faults.is_empty() {
                break;
            }
        }
        let last = blocks[..count].iter().enumerate().rfind(|(_, it)| it.row_ends != 0);
        let length = last.map_or(0, |(at, it)| at * BLOCK + it.row_ends.ilog2() as usize + 1);
        let count_lines = || memchr::memchr_iter(b'\n', &bytes[..length]).count();
        Whole { length, rows, lines: if quoted_breaks.is_empty() { rows } else { count_lines() } }
    }
}

/// Fills [`Bounds`].
struct Listing<'a, 'e> {
    blocks: &'a [Block],
    ends: &'e mut Positions,
    counts: &'a mut [u16],
}

impl<'e> Scan for Listing<'_, 'e> {
    type Output = &'e [u16];

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> &'e [u16] {
        let (mut ends, mut rows) = (self.ends.list(self.blocks.len() * BLOCK), 0);
        for &Block { cell_ends, mut row_ends } in self.blocks {
            // It writes a count even if no row ends here, which spares a branch that is hard to predict.
            loop {
                let (has_row, at) = (row_ends != 0, pop_bit(&mut row_ends) % BLOCK);
                self.counts[rows] =
                    ends.count as u16 + (cell_ends << (63 - at)).count_ones() as u16;
                rows += usize::from(has_row);
                if row_ends == 0 {
                    break;
                }
            }
            ends.add_block(vectors, cell_ends, 4);
        }
        ends.finish()
    }
}

/// The cells of one row of a run.
pub(super) struct InPlace<'b, 'r> {
    /// The text of the whole run.
    text: &'b str,
    /// Where the row is, without its line break.
    start: usize,
    end: usize,
    /// As in [`Bounds`].
    ends: &'r [u16],
    quoted: &'r Quoted<'b>,
}

impl InPlace<'_, '_> {
    #[inline(always)]
    fn span(&self, column: usize) -> Option<Range<usize>> {
        let end = self.end.min((*self.ends.get(column)?).into());
        Some(if column == 0 { self.start } else { usize::from(self.ends[column - 1]) + 1 }..end)
    }
}

impl<'b> RowCells<'b> for &InPlace<'b, '_> {
    #[inline(always)]
    fn len(self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    fn get(self, column: usize) -> &'b str {
        let Some(span) = self.span(column) else { return "" };
        let cell = &self.text[span];
        if cell.as_bytes().first() == Some(&b'"') {
            self.quoted.unquote(cell, column)
        } else {
            cell
        }
    }

    #[inline(always)]
    fn raw(self, column: usize) -> (&'b [u8], BatchText<'b>) {
        let bytes = self.span(column).and_then(|span| self.text.as_bytes().get(span));
        (bytes.unwrap_or_default(), BatchText::new(self.text))
    }
}

/// Takes the quotes off the cells of a run.
struct Quoted<'b> {
    dialect: Dialect,
    memory: &'b Bump,
    /// For each column, the cell that was copied last, and its copy. A cell must keep its address.
    last: RefCell<Vec<(&'b str, &'b str)>>,
}

impl<'b> Quoted<'b> {
    fn unquote(&self, cell: &'b str, column: usize) -> &'b str {
        if !self.dialect.has_quotes {
            return cell;
        }
        let mut rest = &cell[1..cell.len() - 1];
        let line_break = if self.dialect.keeps_cr { b'"' } else { b'\n' };
        let next_special = |text: &str| memchr::memchr2(b'"', line_break, text.as_bytes());
        let Some(mut at) = next_special(rest) else { return rest };
        let mut last = self.last.borrow_mut();
        if last.len() <= column {
            last.resize(column + 1, ("", ""));
        }
        if !std::ptr::eq(last[column].0, cell) {
            let mut copy = bumpalo::collections::String::with_capacity_in(rest.len(), self.memory);
            loop {
                let is_quote = rest.as_bytes()[at] == b'"';
                copy.push_str(if is_quote { &rest[..at] } else { without_break(&rest[..=at]) });
                copy.push(if is_quote { '"' } else { '\n' });
                rest = &rest[at + 1 + usize::from(is_quote)..];
                let Some(next) = next_special(rest) else { break };
                at = next;
            }
            copy.push_str(rest);
            last[column] = (cell, copy.into_bump_str());
        }
        last[column].1
    }
}

/// Holds runs to [`Rows`], on generated texts and on damaged ones. `ROUNDS` says
/// how many, and `SEED` which.
#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::split::{Line, Row};
    use super::*;

    fn generated(rng: &mut Rng) -> String {
        let plain = ["", "a", "7", "é", " ", "\r", "0123456789012345678901234567890123456789"];
        let special = [",", ";", "\"\"", "\n", "\r\n", "\r\r\n"];
        let mut text = String::new();
        let most_cells = rng.choice([40, 40, 400]).unwrap();
        for _ in 0..rng.usize(1..most_cells) {
            let quote = if rng.bool() { "\"" } else { "" };
            text += quote;
            for _ in 0..rng.usize(..4) {
                let pieces = if quote.is_empty() || rng.bool() { &plain[..] } else { &special };
                text += rng.choice(pieces).unwrap();
            }
            text += quote;
            text += rng.choice([",", ",", ",", ";", "\n", "\r\n"]).unwrap();
        }
        for _ in 0..rng.usize(..3) {
            text.insert(
                text.floor_char_boundary(rng.usize(..text.len())),
                rng.choice(['"', ' ', '\r', '\n']).unwrap(),
            );
        }
        text + "\n"
    }

    fn shown<'r>(text: &str, cells: Result<impl RowCells<'r>, &str>) -> String {
        format!("{text:?} {:?}", cells.map(|cells| Vec::from_iter(cells.iter())))
    }

    #[test]
    fn a_run_has_the_rows_that_the_splitter_finds() {
        let setting =
            |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
        let (rounds, mut rng) = (10 * setting("ROUNDS", 300), Rng::with_seed(setting("SEED", 1)));
        let (mut runs, mut in_runs) = (Runs::default(), 0);
        for _ in 0..rounds {
            let (text, delimiter) = (generated(&mut rng), rng.choice(*b",,,; ").unwrap());
            let dialect = Dialect {
                delimiter,
                has_quotes: rng.u8(..) > 30,
                is_padded: false,
                keeps_cr: rng.bool(),
            };
            runs.clear();
            let max_length = if rng.u8(..) < 64 { rng.usize(..200) } else { usize::MAX };
            let mut rows = Rows::new(dialect, max_length);
            let Some(run) = runs.mark(&text, 0, &rows) else { continue };
            let (mut found, mut expected) = (Vec::new(), Vec::new());
            let Ok(()) =
                runs.for_each_row::<std::convert::Infallible>(&run, &text, |start, row, cells| {
                    assert!(text[start..].starts_with(row));
                    found.push(shown(row, Ok(cells)));
                    Ok(())
                });
            let lines = Vec::from_iter(text[run.text.clone()].split_inclusive('\n'));
            for &text in &lines {
                let mut emit = |row: Row<'_>| {
                    expected.push(shown(row.text, row.cells));
                    Ok(())
                };
                assert!(rows.take(Line { text, number: 0, is_damaged: false }, &mut emit).is_ok());
            }
            assert_eq!(
                (&found, run.rows, run.lines),
                (&expected, expected.len(), lines.len()),
                "{text:?}"
            );
            assert!(rows.is_between_rows(), "{text:?}");
            in_runs += run.rows as u64;
        }
        assert!(in_runs > rounds / 2, "only {in_runs} rows were in runs");
    }
}
