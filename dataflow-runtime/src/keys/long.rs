//! String keys that do not fit two integers. Those up to 64 bytes, such as UUIDs and most paths,
//! are padded to that size: copying, hashing and comparing one then takes no branch on its length.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use wide::u8x16;

use crate::text::Surroundings;

const PADDED: usize = 64;
/// From position `PADDED - length`, the mask of so many bytes.
static MASKS: [[u8; PADDED]; 2] = [[u8::MAX; PADDED], [0; PADDED]];
/// One for each quarter of a padded key, so that none waits for another.
static HASHERS: LazyLock<[RandomState; 4]> = LazyLock::new(Default::default);

pub(super) enum Long {
    /// The length, and the text followed by zeros.
    Padded(u8, Bytes),
    Whole(String),
}

/// Aligned, so that every copy moves it in the same four pieces.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Bytes([u8; PADDED]);

impl Long {
    /// Writes `text` into `key`, and returns its hash.
    #[inline(never)]
    pub fn assign(key: &mut Option<Box<Self>>, text: &str, surroundings: Surroundings<'_>) -> u64 {
        let (Some(Self::Padded(length, Bytes(padded))), Some(start)) =
            (key.as_deref_mut(), PADDED.checked_sub(text.len()))
        else {
            return Self::assign_other(key, text, surroundings);
        };
        let mask = &MASKS.as_flattened()[start..][..PADDED];
        let bytes = surroundings.load(text.as_bytes(), |bytes: &[u8; PADDED]| *bytes);
        let (hashers, mut hash) = (&*HASHERS, text.len() as u64);
        for (index, part) in padded.as_chunks_mut().0.iter_mut().enumerate() {
            *part = (lane(&bytes, index) & lane(mask, index)).to_array();
            hash ^= hashers[index].hash_one(u128::from_ne_bytes(*part));
        }
        *length = text.len() as u8;
        hash
    }

    /// Where `key` or `text` is not padded.
    #[inline(never)]
    fn assign_other(key: &mut Option<Box<Self>>, text: &str, around: Surroundings<'_>) -> u64 {
        const BLANK: Long = Long::Padded(0, Bytes([0; PADDED]));
        let held = key.get_or_insert_with(|| Box::new(BLANK));
        if text.len() > PADDED {
            held.assign_whole(text);
            return HASHERS[0].hash_one(text);
        }
        **held = BLANK;
        Self::assign(key, text, around)
    }

    fn assign_whole(&mut self, text: &str) {
        match self {
            Self::Whole(whole) => text.clone_into(whole),
            Self::Padded(..) => *self = Self::Whole(text.to_owned()),
        }
    }

    /// Reads both of the cache lines that it may lie in.
    #[inline(always)]
    pub fn touch(&self) -> u8 {
        match self {
            Self::Padded(length, Bytes(bytes)) => length ^ bytes[PADDED - 1],
            Self::Whole(text) => text.as_bytes()[0] ^ text.as_bytes()[PADDED],
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Padded(length, Bytes(bytes)) => str::from_utf8(&bytes[..usize::from(*length)])
                .expect("the key was copied from a string"),
            Self::Whole(text) => text,
        }
    }

    pub fn into_string(self) -> String {
        match self {
            Self::Padded(..) => self.as_str().to_owned(),
            Self::Whole(text) => text,
        }
    }
}

#[inline(always)]
fn lane(bytes: &[u8], index: usize) -> u8x16 {
    u8x16::from_array(bytes.as_chunks().0[index])
}

impl Clone for Long {
    #[inline]
    fn clone(&self) -> Self {
        match self {
            Self::Padded(length, bytes) => Self::Padded(*length, *bytes),
            Self::Whole(text) => Self::Whole(text.clone()),
        }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        match (self, source) {
            (Self::Padded(length, bytes), Self::Padded(new_length, new)) => {
                (*length, *bytes) = (*new_length, *new);
            }
            (old, Self::Padded(..)) => *old = source.clone(),
            (old, Self::Whole(text)) => old.assign_whole(text),
        }
    }
}

impl PartialEq for Long {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Padded(length, Bytes(a)), Self::Padded(other_length, Bytes(b))) => {
                let same = |index| lane(a, index).simd_eq(lane(b, index));
                length == other_length && (same(0) & same(1) & same(2) & same(3)).all()
            }
            (Self::Whole(a), Self::Whole(b)) => a == b,
            _ => false,
        }
    }
}
