//! Cuts lines into rows of cells.
//!
//! The csv crate's reader takes any quote in good faith, so a stray one would swallow the rows
//! after it without an error. Here a quoted cell must end at a delimiter or a line's end; if it
//! does not, the line that opened it is bad and the next lines are rows again.

use std::mem;

use memchr::memchr;

use super::Flow;
use super::cells::Cells;

#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
    /// With its line break.
    pub text: &'t str,
    pub number: u64,
    /// Whether it has been reported as unreadable, so that its row must be left out.
    pub is_damaged: bool,
}

pub(super) struct HeldLine {
    text: String,
    number: u64,
    is_damaged: bool,
}

impl Line<'_> {
    pub fn held(self) -> HeldLine {
        HeldLine { text: self.text.to_owned(), number: self.number, is_damaged: self.is_damaged }
    }
}

impl HeldLine {
    pub fn line(&self) -> Line<'_> {
        Line { text: &self.text, number: self.number, is_damaged: self.is_damaged }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'r, C = &'r Cells> {
    /// Without its last line break.
    pub text: &'r str,
    /// The line on which it starts.
    pub number: u64,
    pub cells: Result<C, &'static str>,
}

const NEVER_CLOSED: &str = "a quote opens a cell, and none closes it";
const TOO_LONG: &str = "a quote opens a cell, and none closes it within `max_line`";
const AFTER_QUOTE: &str =
    "text follows a cell's closing quote (a quote inside a cell is written twice)";

/// A line may end in several CRs, if CR LF has been written in text mode.
#[inline]
pub(super) fn without_break(line: &str) -> &str {
    let bytes = line.as_bytes();
    let mut end = bytes.len() - usize::from(bytes.last() == Some(&b'\n'));
    while bytes[..end].last() == Some(&b'\r') {
        end -= 1;
    }
    &line[..end]
}

/// Whether a CR stands outside quotes and before other text.
pub(super) fn has_bare_cr(line: &str, has_quotes: bool) -> bool {
    if !has_quotes {
        return without_break(line).contains('\r');
    }
    let mut unquoted = without_break(line).split('"').step_by(2);
    line.matches('"').count().is_multiple_of(2) && unquoted.any(|part| part.contains('\r'))
}

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// An ASCII character.
    pub delimiter: u8,
    pub has_quotes: bool,
    /// Whether spaces around cells only align them.
    pub is_padded: bool,
    /// Whether rows end in a plain LF, so that a CR inside quotes is part of the cell's text.
    pub keeps_cr: bool,
}

/// The cells of one row.
pub(super) struct Splitter {
    dialect: Dialect,
    pub cells: Cells,
    /// The quoted cell so far.
    quoted: String,
}

#[derive(PartialEq)]
pub(super) enum Split {
    Whole,
    /// The line ends inside quotes.
    Open,
    Malformed,
}

impl Splitter {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, cells: Cells::default(), quoted: String::new() }
    }

    /// Splits the first line of a row.
    #[inline]
    pub fn start(&mut self, line: &str) -> Split {
        self.cells.clear();
        self.quoted.clear();
        self.split(line, false)
    }

    fn split(&mut self, line: &str, mut in_quotes: bool) -> Split {
        let Dialect { delimiter, has_quotes, is_padded, keeps_cr } = self.dialect;
        let mut rest = without_break(line);
        let line_break = &line[rest.len()..];
        let line_end = self.cells.store(rest) + rest.len();
        loop {
            if !mem::take(&mut in_quotes) {
                let unpadded = if is_padded { rest.trim_start_matches(' ') } else { rest };
                let Some(quoted) = unpadded.strip_prefix('"').filter(|_| has_quotes) else {
                    let end = unpadded.bytes().position(|byte| byte == delimiter);
                    let cell = &unpadded[..end.unwrap_or(unpadded.len())];
                    let cell = if is_padded { cell.trim_end_matches(' ') } else { cell };
                    self.cells.mark(line_end - unpadded.len(), cell.len());
                    let Some(end) = end else { return Split::Whole };
                    rest = &unpadded[end + 1..];
                    continue;
                };
                rest = quoted;
            }
            let Some(after) = self.unquote(rest) else {
                // The same cell, whichever line breaks the file was saved with.
                self.quoted.push_str(if keeps_cr || line_break.is_empty() {
                    line_break
                } else {
                    "\n"
                });
                return Split::Open;
            };
            let after = if delimiter == b' ' { after } else { after.trim_start_matches(' ') };
            match after.bytes().next() {
                None => return Split::Whole,
                Some(byte) if byte == delimiter => rest = &after[1..],
                Some(_) => return Split::Malformed,
            }
        }
    }

    /// Reads a quoted cell up to its closing quote, and returns what follows that.
    fn unquote<'t>(&mut self, mut rest: &'t str) -> Option<&'t str> {
        while let Some(quote) = memchr(b'"', rest.as_bytes()) {
            let (text, after) = (&rest[..quote], &rest[quote + 1..]);
            self.quoted.push_str(text);
            let Some(more) = after.strip_prefix('"') else {
                self.cells.push(&self.quoted);
                self.quoted.clear();
                return Some(after);
            };
            self.quoted.push('"');
            rest = more;
        }
        self.quoted.push_str(rest);
        None
    }
}

/// Gathers lines into rows.
pub(super) struct Rows {
    splitter: Splitter,
    max_length: usize,
    /// The lines of a row whose quotes are open, and where each ends in `text`.
    text: String,
    open: Vec<OpenLine>,
}

struct OpenLine {
    end: usize,
    number: u64,
    is_damaged: bool,
}

impl Rows {
    pub fn new(dialect: Dialect, max_length: usize) -> Self {
        Self { splitter: Splitter::new(dialect), max_length, text: String::new(), open: Vec::new() }
    }

    #[inline]
    pub fn take(&mut self, line: Line<'_>, emit: &mut impl FnMut(Row<'_>) -> Flow) -> Flow {
        if !self.open.is_empty() && self.go_on(line, emit)? {
            return Ok(());
        }
        match self.splitter.start(line.text) {
            Split::Open => {
                self.hold(line);
                Ok(())
            }
            split => self.emit(line, (split != Split::Whole).then_some(AFTER_QUOTE), emit),
        }
    }

    /// Whether the next line would start a row.
    pub fn is_between_rows(&self) -> bool {
        self.open.is_empty()
    }

    pub fn dialect(&self) -> Dialect {
        self.splitter.dialect
    }

    /// The most bytes that a row of several lines may have.
    pub fn max_length(&self) -> usize {
        self.max_length
    }

    /// Splits a line that must be a whole row.
    pub fn whole<'r>(&'r mut self, line: Line<'r>) -> Row<'r> {
        let cells = match self.splitter.start(line.text) {
            Split::Whole => Ok(&self.splitter.cells),
            Split::Open => Err(NEVER_CLOSED),
            Split::Malformed => Err(AFTER_QUOTE),
        };
        Row { text: without_break(line.text), number: line.number, cells }
    }

    pub fn finish(&mut self, emit: &mut impl FnMut(Row<'_>) -> Flow) -> Flow {
        self.give_up(NEVER_CLOSED, emit)
    }

    fn hold(&mut self, Line { text, number, is_damaged }: Line<'_>) {
        self.text.push_str(text);
        self.open.push(OpenLine { end: self.text.len(), number, is_damaged });
    }

    /// Returns whether `line` belongs to the open row.
    fn go_on(&mut self, line: Line<'_>, emit: &mut impl FnMut(Row<'_>) -> Flow) -> Flow<bool> {
        if self.text.len() + without_break(line.text).len() > self.max_length {
            return self.give_up(TOO_LONG, emit).map(|()| false);
        }
        let split = self.splitter.split(line.text, true);
        if split == Split::Malformed {
            return self.give_up(NEVER_CLOSED, emit).map(|()| false);
        }
        self.hold(line);
        if split == Split::Whole {
            let (number, is_damaged) =
                (self.open[0].number, self.open.iter().any(|line| line.is_damaged));
            let flow = self.emit(Line { text: &self.text, number, is_damaged }, None, emit);
            self.text.clear();
            self.open.clear();
            flow?;
        }
        Ok(true)
    }

    /// Takes each held line as a row. One that opens quotes would run into the same end as the
    /// first, so it is bad too, and no line is split more than twice.
    #[cold]
    fn give_up(&mut self, cause: &'static str, emit: &mut impl FnMut(Row<'_>) -> Flow) -> Flow {
        let (text, mut start) = (mem::take(&mut self.text), 0);
        for OpenLine { end, number, is_damaged } in mem::take(&mut self.open) {
            let line = Line { text: &text[mem::replace(&mut start, end)..end], number, is_damaged };
            let cause = match self.splitter.start(line.text) {
                Split::Whole => None,
                Split::Open => Some(cause),
                Split::Malformed => Some(AFTER_QUOTE),
            };
            self.emit(line, cause, emit)?;
        }
        Ok(())
    }

    #[inline]
    fn emit(
        &self,
        line: Line<'_>,
        cause: Option<&'static str>,
        emit: &mut impl FnMut(Row<'_>) -> Flow,
    ) -> Flow {
        if line.is_damaged {
            return Ok(());
        }
        let cells = cause.map_or(Ok(&self.splitter.cells), Err);
        emit(Row { text: without_break(line.text), number: line.number, cells })
    }
}
