//! String keys. Most are short, and those hash and compare as two integers.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU64;

use super::long::Long;
use crate::text::BatchText;

const SHORT: usize = 15;
/// The `high` of every long key.
const LONG: NonZeroU64 = NonZeroU64::MAX;
/// Set in every `high`, so that an empty slot of a table needs no flag of its own.
const PRESENT: NonZeroU64 = NonZeroU64::new(1 << 63).unwrap();

pub struct Text {
    /// A short key's first eight bytes, padded with zeros. A long key's hash.
    low: u64,
    /// A short key's other bytes, and its length in the last.
    high: NonZeroU64,
    /// A long key. A short one may leave an old one here, so that its buffer serves again.
    long: Option<Box<Long>>,
}

/// For each length, the bits of that many bytes.
const MASKS: [[u64; 2]; SHORT + 1] = {
    let mut masks = [[0; 2]; SHORT + 1];
    let mut length = 0;
    while length <= SHORT {
        let mask = (1u128 << (8 * length)) - 1;
        masks[length] = [mask as u64, (mask >> 64) as u64];
        length += 1;
    }
    masks
};

impl Text {
    pub(super) const EMPTY: Self = Self { low: 0, high: PRESENT, long: None };

    #[inline(always)]
    pub(super) fn assign(&mut self, text: &str, batch_text: BatchText<'_>) {
        (self.low, self.high) = match MASKS.get(text.len()) {
            Some([low, high]) => {
                let bytes = batch_text.load(text.as_bytes(), |bytes| u128::from_le_bytes(*bytes));
                (
                    bytes as u64 & low,
                    PRESENT | (bytes >> 64) as u64 & high | (text.len() as u64) << 56,
                )
            }
            None => (self.long.get_or_insert_default().assign(text), LONG),
        };
    }

    #[inline]
    pub(super) fn into_string(self) -> String {
        match self.long {
            Some(text) if self.high == LONG => text.into_string(),
            _ => {
                // With its padding and length, which are ASCII, it is checked as two whole words.
                let bytes = (self.bits() << 1 >> 1).to_le_bytes();
                let padded = str::from_utf8(&bytes).expect("the key was packed from a string");
                padded[..usize::from(bytes[SHORT])].to_owned()
            }
        }
    }

    #[inline]
    pub(super) fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        let bytes = self.bits().to_le_bytes();
        match self.long() {
            Some(text) => text.with_str(|text| read(text.as_bytes())),
            None => read(&bytes[..usize::from(bytes[SHORT]) & SHORT]),
        }
    }

    #[inline(always)]
    pub(super) fn long(&self) -> Option<&Long> {
        if self.high == LONG { self.long.as_deref() } else { None }
    }

    #[inline(always)]
    pub(super) fn bits(&self) -> u128 {
        u128::from(self.high.get()) << 64 | u128::from(self.low)
    }
}

impl Clone for Text {
    #[inline(always)]
    fn clone(&self) -> Self {
        // As below, the two words are read apart.
        let high = self.high;
        let long = if high == LONG { self.long.clone() } else { None };
        Self { low: self.low, high, long }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        // Copied apart: one wide load of what was just stored as two words would stall.
        self.high = source.high;
        if self.high == LONG {
            match (&mut self.long, &source.long) {
                (Some(old), Some(new)) => Long::clone_from(old, new),
                (old, new) => *old = new.clone(),
            }
        }
        self.low = source.low;
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        // As two words: one wide load of what was just stored as two would stall.
        (self.low ^ other.low) | (self.high.get() ^ other.high.get()) == 0
            && (self.high != LONG || self.long == other.long)
    }
}

impl Eq for Text {}

impl Hash for Text {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.bits());
    }
}

impl serde::Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_bytes(|bytes| match serializer.is_human_readable() {
            true => serializer.serialize_str(str::from_utf8(bytes).expect("it was a string")),
            // postcard writes bytes as it does a string, and these need no second check.
            false => serializer.serialize_bytes(bytes),
        })
    }
}

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut key = Self::EMPTY;
        key.assign(<&str>::deserialize(deserializer)?, BatchText::new(""));
        Ok(key)
    }
}
