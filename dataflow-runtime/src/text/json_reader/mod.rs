//! Reads JSON as serde_json does, but faster.
//!
//! Most of a parser's time goes to finding where strings end, one after another. Here one pass with
//! vector instructions lists all of a text's quotes, so that the [`cursor`] only has to look them up.
//! A struct's keys are predicted by its [`shapes`]. Whatever the [`deserializer`] cannot read, or finds
//! wrong, goes to serde_json, which words every error.

mod cursor;
mod deserializer;
mod items;
mod shapes;
#[cfg(test)]
mod tests;

use cursor::{AHEAD, Cursor};
use deserializer::Values;
use serde::Deserialize;
use shapes::Shape;

use super::blocks::{BLOCK, BatchText};
use super::vectors::{Class, Level, MAX_LISTED, Positions, Vectors};

/// After a text that only serde_json could read, so many go straight there: they are likely alike.
const FALLBACK_TEXTS: u32 = 32;

/// Holds the memory that reading needs.
pub struct JsonReader {
    level: Level,
    stops: Positions,
    shapes: Vec<Shape>,
    unescaped: String,
    /// How many more texts go straight to serde_json.
    fallbacks_left: u32,
}

impl JsonReader {
    pub(crate) fn new() -> Self {
        Self {
            level: Level::widest(),
            stops: Positions::default(),
            shapes: Vec::new(),
            unescaped: String::new(),
            fallbacks_left: 0,
        }
    }

    /// As `serde_json::from_str`.
    #[inline(always)]
    pub(crate) fn read<'t, T: Deserialize<'t>>(
        &mut self,
        text: &'t str,
        batch_text: BatchText<'_>,
    ) -> serde_json::Result<T> {
        if self.fallbacks_left == 0
            && text.len() <= MAX_LISTED
            && let Some(value) = self.read_by_stops(text, batch_text)
        {
            return Ok(value);
        }
        std::hint::cold_path();
        // If the call returned its value, the one above would have to go through the same memory,
        // and copying what was just written stalls the CPU.
        let mut value = None;
        self.read_by_serde_json(text, &mut value);
        value.expect("it has been set")
    }

    /// `None` leaves the text to serde_json.
    #[inline(always)]
    fn read_by_stops<'t, T: Deserialize<'t>>(
        &mut self,
        text: &'t str,
        batch: BatchText<'_>,
    ) -> Option<T> {
        let start = batch.offset_of(text.as_bytes());
        let bytes = start.and_then(|start| batch.bytes().get(start..start + text.len() + AHEAD));
        let stops = self.stops.of::<Stops>(text.as_bytes(), batch, self.level);
        let cursor = Cursor::new(text, bytes.unwrap_or(text.as_bytes()), stops);
        let mut values = Values::new(cursor, &mut self.shapes, &mut self.unescaped);
        match T::deserialize(&mut values) {
            Ok(value) if values.is_finished() => Some(value),
            _ => None,
        }
    }

    #[inline(never)]
    fn read_by_serde_json<'t, T: Deserialize<'t>>(
        &mut self,
        text: &'t str,
        out: &mut Option<serde_json::Result<T>>,
    ) {
        let value = out.insert(serde_json::from_str(text));
        self.fallbacks_left = self.fallbacks_left.checked_sub(1).unwrap_or(if value.is_ok() {
            FALLBACK_TEXTS
        } else {
            0
        });
    }
}

/// Whether a struct's name may be one of serde_json's private ones, such as that of `RawValue`.
/// serde_json treats those specially, so the fast paths leave them to it.
#[inline(always)]
pub(crate) fn is_private_name(name: &str) -> bool {
    name.starts_with('$')
}

/// The bytes at which the plain text of a string ends.
struct Stops;

impl Class for Stops {
    #[inline(always)]
    fn mask(vectors: impl Vectors, block: &[u8; BLOCK]) -> u64 {
        vectors.equal(block, b'"') | vectors.equal(block, b'\\') | vectors.below(block, b' ')
    }
}
