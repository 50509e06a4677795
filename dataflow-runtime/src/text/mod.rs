//! Scans text 64 bytes at a time.

mod blocks;
mod digits;
mod line;
mod values;
mod words;

pub(crate) use blocks::{Surroundings, positions};
pub(crate) use digits::read_digits;
pub use line::Line;
pub(crate) use values::{boolean, float, integer};
pub(crate) use words::for_each_word;

/// The first `chars` characters of `text`, with an ellipsis if there are more.
pub(crate) fn shorten(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `line` without a last CR. It is quicker than `strip_suffix`, which encodes its pattern.
#[inline(always)]
pub(crate) fn without_cr(line: &str) -> &str {
    match line.as_bytes().last() {
        Some(b'\r') => &line[..line.len() - 1],
        _ => line,
    }
}
