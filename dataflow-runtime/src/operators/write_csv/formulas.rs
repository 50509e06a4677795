//! Keeps a spreadsheet from running the cells of a CSV file.

/// Whether a spreadsheet would run the cell, unless it had an apostrophe in front.
#[inline(always)]
pub(super) fn is_formula(cell: &str) -> bool {
    // Letters and digits are ruled out by their first byte.
    matches!(cell.as_bytes(), [..=b'-' | b'=' | b'@', ..]) && starts_with_a_sign(cell)
}

fn starts_with_a_sign(cell: &str) -> bool {
    let text = cell.trim_start_matches(' ');
    let is_negative_number = || text.starts_with('-') && text.parse::<f64>().is_ok();
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_negative_number()
}
