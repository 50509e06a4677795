//! Tells the delimiter where no known names show it, and asks for it rather than guess.
//!
//! `rows` are those with content, in the order of their lines. `usual` is the delimiter that the
//! job names, or else a comma.

use super::candidate::Candidate;
use super::cells::RowCells;
use super::shape::Shape;
use super::split::Dialect;
use super::table::Fault;

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// The one delimiter in the first row, or the one that gives as many cells as the type takes.
pub(super) fn without_header(
    rows: &[Candidate],
    shape: Shape,
    usual: u8,
    has_quotes: bool,
) -> Result<Dialect, Fault> {
    let first = rows.chunk_by(|a, b| a.number == b.number).next().unwrap_or_default();
    let splits = first.iter().filter(|row| row.is_split() && shape.width() != Some(1));
    let split = only(splits.collect(), |row| {
        let widths = row.cells.filled_width()..=row.cells.len();
        shape.width().is_some_and(|width| widths.contains(&width))
    })?;
    // It may span lines, which a delimiter that ignores its quotes would not see.
    let longest = split.or_else(|| first.iter().max_by_key(|row| row.lines.end));
    Ok(Dialect {
        delimiter: split.map_or(usual, |row| row.dialect.delimiter),
        has_quotes,
        is_padded: false,
        keeps_cr: longest.is_none_or(|row| row.dialect.keeps_cr),
    })
}

/// The first row with two or more cells, if only a title stands above it. Otherwise the first row.
pub(super) fn header_of_any_names(
    rows: &[Candidate],
    usual: u8,
) -> Result<Option<&Candidate>, Fault> {
    // The next row under every delimiter, and under the row's own.
    let below = |row: &Candidate| {
        let rest = &rows[rows.partition_point(|other| other.lines.start < row.lines.end)..];
        let next = rest.chunk_by(|a, b| a.number == b.number).next().unwrap_or_default();
        (next, next.iter().find(|next| next.dialect.delimiter == row.dialect.delimiter))
    };
    let goes_on = |row: &Candidate| below(row).1.is_some_and(Candidate::is_split);
    // A comma in a title is no delimiter if the next row has only another.
    let may_be_header = |row: &&Candidate| {
        let is_title = !goes_on(row) && below(row).0.iter().any(Candidate::is_split);
        row.is_split() && row.cells.filled() > 1 && !is_title
    };
    let one_column = rows.iter().find(|row| row.dialect.delimiter == usual);
    let mut lines = rows.chunk_by(|a, b| a.number == b.number);
    let Some(line) = lines.find(|line| line.iter().any(|row| may_be_header(&row))) else {
        return Ok(one_column);
    };
    let is_as_wide =
        |row: &Candidate| below(row).1.is_some_and(|next| next.cells.len() == row.cells.len());
    let Some(header) = only(line.iter().filter(may_be_header).collect(), is_as_wide)? else {
        return Ok(one_column);
    };
    let delimiter = header.dialect.delimiter;
    let Some(title) = rows.iter().rfind(|row| row.number < header.number) else {
        return Ok(Some(header));
    };
    let is_set_apart =
        title.lines.end < header.lines.start || title.text.as_bytes().contains(&delimiter);
    match (is_set_apart, goes_on(header)) {
        (false, false) => Ok(one_column),
        // Unlike a comma, it needs no quotes in a file of one column.
        (false, true) if delimiter != usual => Err(header.fault(format!(
            "this may be a header below a title, or a cell of the only column (say {} or {})",
            option(delimiter),
            option(usual)
        ))),
        _ => Ok(Some(header)),
    }
}

/// The only way to split a row, or else the only one that `fits`.
fn only(
    splits: Vec<&Candidate>,
    fits: impl Fn(&Candidate) -> bool,
) -> Result<Option<&Candidate>, Fault> {
    if splits.len() < 2 {
        return Ok(splits.first().copied());
    }
    if let [row] = Vec::from_iter(splits.iter().filter(|row| fits(row)))[..] {
        return Ok(Some(row));
    }
    let options = Vec::from_iter(splits.iter().map(|row| option(row.dialect.delimiter)));
    let options = options.join(" or ");
    Err(splits[0].fault(format!("this row can be split in more than one way (say {options})")))
}

fn option(delimiter: u8) -> String {
    format!("`delimiter = b{:?}`", char::from(delimiter))
}
