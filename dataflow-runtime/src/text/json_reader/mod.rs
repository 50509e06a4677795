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

use super::blocks::{BLOCK, Surroundings};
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
        surroundings: Surroundings<'_>,
    ) -> serde_json::Result<T> {
        // Both parsers write to one variable, since moving a value that was just written stalls the CPU.
        let mut is_read = false;
        let mut value = if self.fallbacks_left == 0 && text.len() <= MAX_LISTED {
            self.read_by_stops(text, surroundings, &mut is_read)
        } else {
            is_read = true;
            self.read_by_serde_json(text)
        };
        if !is_read {
            std::hint::cold_path();
            value = self.read_by_serde_json(text);
        }
        value
    }

    /// Unless it sets `is_read`, its result means nothing, and the text is left to serde_json.
    #[inline(always)]
    fn read_by_stops<'t, T: Deserialize<'t>>(
        &mut self,
        text: &'t str,
        batch: Surroundings<'_>,
        is_read: &mut bool,
    ) -> serde_json::Result<T> {
        let start = batch.offset_of(text.as_bytes());
        let bytes = start.and_then(|start| batch.bytes().get(start..start + text.len() + AHEAD));
        let stops = self.stops.of::<Stops>(text.as_bytes(), batch, self.level);
        let cursor = Cursor::new(text, bytes.unwrap_or(text.as_bytes()), stops);
        let mut values = Values::new(cursor, &mut self.shapes, &mut self.unescaped);
        let value = T::deserialize(&mut values);
        *is_read = value.is_ok() && values.is_finished();
        value
    }

    #[inline(never)]
    fn read_by_serde_json<'t, T: Deserialize<'t>>(
        &mut self,
        text: &'t str,
    ) -> serde_json::Result<T> {
        let value = serde_json::from_str(text);
        self.fallbacks_left = self.fallbacks_left.checked_sub(1).unwrap_or(if value.is_ok() {
            FALLBACK_TEXTS
        } else {
            0
        });
        value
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
