//! String keys. Most are short, and those hash and compare as two integers.

use std::hash::{Hash, Hasher};

use crate::text::Surroundings;

const SHORT: usize = 15;

/// A string has one form, decided by its length, so equal strings are equal keys.
#[derive(Clone, PartialEq, Eq)]
pub enum Text {
    /// The bytes, then zeros, then the length in the last byte.
    Short([u64; 2]),
    Long(String),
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
    #[inline(always)]
    pub(super) fn short(text: &str, surroundings: Surroundings<'_>) -> Option<Self> {
        let [low, high] = *MASKS.get(text.len())?;
        let bytes = u128::from_le_bytes(surroundings.load(text.as_bytes()));
        Some(Self::Short([
            bytes as u64 & low,
            (bytes >> 64) as u64 & high | (text.len() as u64) << 56,
        ]))
    }

    /// Writes `text` into `slot`, whose buffer it reuses.
    #[inline]
    pub(super) fn long<'s>(text: &str, slot: &'s mut Option<Self>) -> &'s Self {
        let key = slot.get_or_insert(Self::Long(String::new()));
        if let Self::Long(buffer) = key {
            text.clone_into(buffer);
        }
        key
    }

    #[inline]
    pub(super) fn into_string(self) -> String {
        match self {
            Self::Short([low, high]) => {
                let bytes = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
                let text = str::from_utf8(&bytes[..usize::from(bytes[SHORT])]);
                text.expect("the key was packed from a string").to_owned()
            }
            Self::Long(text) => text,
        }
    }
}

impl Hash for Text {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Short([low, high]) => {
                hasher.write_u128(u128::from(*high) << 64 | u128::from(*low))
            }
            Self::Long(text) => hasher.write(text.as_bytes()),
        }
    }
}
