//! Text: scanning it 64 bytes at a time, reading values from it, and writing it safely.

pub(crate) mod blocks;
mod digits;
pub(crate) mod json;
#[cfg(feature = "json")]
pub(crate) mod json_reader;
mod line;
pub(crate) mod secrets;
mod values;
#[allow(dead_code, reason = "each format uses a part")]
pub(crate) mod vectors;
mod words;
mod writing;

pub(crate) use blocks::{BatchText, occurrences};
pub(crate) use digits::read_digits;
pub use line::Line;
pub(crate) use values::{boolean, float, integer};
pub(crate) use words::for_each_word;
pub(crate) use writing::CANNOT_FORMAT;
pub use writing::WriteLine;

/// `line` without a last CR. It is quicker than `strip_suffix`, which encodes its pattern.
#[inline(always)]
pub(crate) fn without_cr(line: &str) -> &str {
    match line.as_bytes().last() {
        Some(b'\r') => &line[..line.len() - 1],
        _ => line,
    }
}
