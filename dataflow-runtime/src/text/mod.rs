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
