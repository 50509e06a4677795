//! Reads JSON as serde_json does, but faster.
//!
//! Most of a parser's time goes to finding where strings end, one after another. Here one pass with
//! vector instructions marks all of a text's quotes, so that the [`cursor`] only has to look them up.
//! A struct's keys are predicted by its [`shapes`]. Whatever the [`deserializer`] cannot read, or finds
//! wrong, goes to serde_json, which words every error.

mod cursor;
mod deserializer;
mod items;
mod shapes;
mod stops;
#[cfg(test)]
mod tests;

use deserializer::Values;
use serde::Deserialize;
use shapes::Shape;
use stops::Stops;

use super::blocks::BatchText;
use super::vectors::Level;

/// After a text that only serde_json could read, so many go straight there: they are likely alike.
const FALLBACK_TEXTS: u32 = 32;

/// Holds the memory that reading needs. It is quickest on the texts of its batch, in their order.
pub struct JsonReader<'b> {
    stops: Stops<'b>,
    shapes: Vec<Shape>,
    unescaped: String,
    /// How many more texts go straight to serde_json.
    fallbacks_left: u32,
}

impl<'b> JsonReader<'b> {
    pub(crate) fn new(batch: BatchText<'b>) -> Self {
        Self {
            stops: Stops::new(batch, Level::widest()),
            shapes: Vec::new(),
            unescaped: String::new(),
            fallbacks_left: 0,
        }
    }

    /// As `serde_json::from_str`.
    #[inline(always)]
    pub(crate) fn read<'t, T: Deserialize<'t>>(&mut self, text: &'t str) -> serde_json::Result<T> {
        if self.fallbacks_left == 0
            && let Some(value) = self.read_by_stops(text)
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
    fn read_by_stops<'t, T: Deserialize<'t>>(&mut self, text: &'t str) -> Option<T> {
        let mut values =
            Values::new(self.stops.cursor(text), &mut self.shapes, &mut self.unescaped);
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
