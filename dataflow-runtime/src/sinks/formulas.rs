//! Keeps a spreadsheet from running the cells of a CSV file.

use memchr::{memchr_iter, memchr2, memchr3_iter};

/// Adds `rows` to `output`, with an apostrophe before each cell that would be a formula.
pub(super) fn defuse(rows: &str, output: &mut String) {
    let bytes = rows.as_bytes();
    let signs =
        memchr3_iter(b'=', b'+', b'-', bytes).chain(memchr3_iter(b'@', b'\t', b'\r', bytes));
    let mut suspects: Vec<usize> = signs.filter_map(|sign| suspect(rows, sign)).collect();
    suspects.sort_unstable();

    let (mut copied, mut counted, mut quotes) = (0, 0, 0);
    for start in suspects {
        quotes += memchr_iter(b'"', &bytes[counted..start]).count();
        counted = start;
        // Otherwise the comma before it is itself inside quotes.
        if (quotes % 2 == 1) == rows[..start].ends_with('"') {
            output.push_str(&rows[copied..start]);
            output.push('\'');
            copied = start;
        }
    }
    output.push_str(&rows[copied..]);
}

/// Where the text of a cell starts, if it seems to start with `sign` and is no negative number.
#[inline]
fn suspect(rows: &str, sign: usize) -> Option<usize> {
    let before = rows[..sign].trim_end_matches(' ');
    let unquoted = before.strip_suffix('"').unwrap_or(before);
    if !matches!(unquoted.as_bytes().last(), None | Some(b',' | b'\n')) {
        return None;
    }
    let rest = &rows[sign..];
    let cell = &rest[..memchr2(b',', b'\n', rest.as_bytes()).unwrap_or(rest.len())];
    let is_number =
        before.len() == unquoted.len() && cell.starts_with('-') && cell.parse::<f64>().is_ok();
    (!is_number).then_some(before.len())
}
