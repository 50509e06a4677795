//! Finds the cells of many rows at once, 64 bytes at a time, where every quote is in its place.
//!
//! The reader only marks a run of such rows, so that a worker can find their cells while another
//! reads on. The cells stay where they were read. Any other row is left to [`super::split`].

use std::cell::RefCell;
use std::ops::Range;

use bumpalo::Bump;

use super::cells::RowCells;
use super::split::{Dialect, Rows, without_break};
use crate::text::blocks::{BLOCK, BatchText, padded};
use crate::text::vectors::{Level, MAX_LISTED, Positions, Scan, Vectors};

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

/// What the runs of one batch share.
#[derive(Default)]
pub(super) struct Runs {
    /// For each block, its delimiters and line breaks that are not inside quotes.
    blocks: Vec<u64>,
    /// How many of them are in use.
    marked: usize,
    /// Where each cell ends, from the start of the run that is being fed.
    ends: RefCell<Positions>,
    /// The cells that differ from their text in the file. Records borrow from it.
    unquoted: Bump,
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
        let needed = first_block + bytes.len() / BLOCK + 1;
        self.blocks.resize(self.blocks.len().max(needed), 0);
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
        let (text, positions) = (&text[run.text.clone()], &mut *self.ends.borrow_mut());
        let blocks = &self.blocks[run.first_block..][..text.len().div_ceil(BLOCK)];
        let ends = Level::widest().run(Listing { blocks, positions });
        let mut rest = &ends[..ends.partition_point(|&end| usize::from(end) < text.len())];
        let ends_row = |&end: &u16| text.as_bytes()[usize::from(end)] == b'\n';
        let width = rest.len() / run.rows;
        // Most runs have as many cells in every row, which spares a search for each row's last.
        let is_even = rest.len() == width * run.rows
            && rest.chunks_exact(width).all(|row| ends_row(&row[width - 1]));
        let quoted =
            Quoted { dialect: run.dialect, memory: &self.unquoted, last: RefCell::default() };
        let mut start = 0;
        loop {
            let last = if is_even { Some(width - 1) } else { rest.iter().position(ends_row) };
            let Some(ends) = last.and_then(|last| rest.split_off(..=last)) else { return Ok(()) };
            let line_break = usize::from(ends[ends.len() - 1]);
            let mut row = &text[start..line_break];
            // One test is cheaper than the loop, which most rows do not need.
            if row.ends_with('\r') {
                row = without_break(row);
            }
            each(
                run.text.start + start,
                row,
                &InPlace { text, start, end: start + row.len(), ends, quoted: &quoted },
            )?;
            start = line_break + 1;
        }
    }
}

/// Finds the [`Runs::blocks`] of a run.
struct Marking<'a> {
    /// The text, from the start of a row.
    bytes: &'a [u8],
    dialect: Dialect,
    /// It has room for each whole block of `bytes`, and for one more.
    blocks: &'a mut [u64],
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
        // UTF-8 never has the byte 0xFF.
        let quote = if dialect.has_quotes { b'"' } else { 0xFF };
        let (whole, rest) = bytes.as_chunks();
        let last = padded(rest);
        let (mut in_quotes, mut after_break, mut after_close, mut after_cr) = (0, 1, 0, 0);
        let (mut rows, mut quoted_breaks, mut count) = (0, 0, 0);
        for marks in &mut blocks[..=whole.len()] {
            let block = whole.get(count).unwrap_or(&last);
            let (quotes, line_breaks) = (vectors.equal(block, quote), vectors.equal(block, b'\n'));
            let opened = vectors.parity(quotes) ^ in_quotes;
            in_quotes = (opened as i64 >> 63) as u64;
            let (opens, closes) = (quotes & opened, quotes & !opened);
            let cell_ends = (vectors.equal(block, dialect.delimiter) | line_breaks) & !opened;

            // A quote that is written twice closes the cell and opens it again.
            let closed = advance(closes, &mut after_close);
            let strays = closed & !(cell_ends | opens);
            let faults = opens & !(advance(cell_ends, &mut after_break) | closed);
            (*marks, count) = (cell_ends, count + 1);
            quoted_breaks |= line_breaks & opened;
            if faults | strays | after_cr != 0 {
                // CR LF may follow a closing quote too.
                let crs = strays & vectors.equal(block, b'\r');
                let faults = faults | strays & !crs | advance(crs, &mut after_cr) & !line_breaks;
                if faults != 0 {
                    *marks &= !faults & (faults - 1);
                    rows += (*marks & line_breaks).count_ones() as usize;
                    break;
                }
            }
            rows += (cell_ends & line_breaks).count_ones() as usize;
        }
        let ends_cell = |at: &usize| blocks[at / BLOCK] >> (at % BLOCK) & 1 == 1;
        let marked = &bytes[..bytes.len().min(count * BLOCK)];
        let length = memchr::memrchr_iter(b'\n', marked).find(ends_cell).map_or(0, |at| at + 1);
        let count_lines = || memchr::memchr_iter(b'\n', &bytes[..length]).count();
        Whole { length, rows, lines: if quoted_breaks == 0 { rows } else { count_lines() } }
    }
}

/// The bytes that follow those of `mask`. `carry` goes from one block to the next.
#[inline(always)]
fn advance(mask: u64, carry: &mut u64) -> u64 {
    mask << 1 | std::mem::replace(carry, mask >> 63)
}

/// Fills [`Runs::ends`].
struct Listing<'a, 'p> {
    blocks: &'a [u64],
    positions: &'p mut Positions,
}

impl<'p> Scan for Listing<'_, 'p> {
    type Output = &'p [u16];

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> &'p [u16] {
        let mut ends = self.positions.list(self.blocks.len() * BLOCK);
        // Listing as many for each block as the first ones need spares a branch that is hard to predict.
        match self.blocks.iter().take(32).map(|block| block.count_ones()).max() {
            Some(..=4) => ends.add_blocks::<4>(vectors, self.blocks),
            Some(..=6) => ends.add_blocks::<6>(vectors, self.blocks),
            Some(..=10) => ends.add_blocks::<8>(vectors, self.blocks),
            _ => ends.add_blocks::<0>(vectors, self.blocks),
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
    /// Its part of [`Runs::ends`].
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
        let bytes = self
            .span(column)
            .and_then(|span| self.text.as_bytes().get(..span.end)?.get(span.start..));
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
