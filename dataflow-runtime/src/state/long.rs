//! String keys that do not fit two integers. Those up to 64 bytes, such as UUIDs and most paths,
//! are padded to that size: copying, hashing and comparing one then takes no branch on its length.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use wide::u8x16;

use crate::text::BatchText;

const PADDED: usize = 64;
/// From position `PADDED - length`, the mask of so many bytes.
static MASKS: [[u8; PADDED]; 2] = [[u8::MAX; PADDED], [0; PADDED]];
/// One for each quarter of a padded key, so that none waits for another.
static HASHERS: LazyLock<[RandomState; 4]> = LazyLock::new(Default::default);

/// Aligned, so that every copy moves `padded` in the same four pieces.
#[repr(C, align(16))]
pub(super) struct Long {
    /// The text, if it does not fit `padded`. Else it may keep an old one's buffer, to serve again.
    whole: String,
    length: usize,
    /// The text followed by zeros, if it fits.
    padded: [u8; PADDED],
}

impl Default for Long {
    fn default() -> Self {
        Self { whole: String::new(), length: 0, padded: [0; PADDED] }
    }
}

impl Long {
    /// Takes `text` as its own, and returns its hash.
    #[inline(never)]
    pub fn assign(&mut self, text: &str, batch_text: BatchText<'_>) -> u64 {
        self.length = text.len();
        let Some(start) = PADDED.checked_sub(text.len()) else { return self.assign_whole(text) };
        let mask = &MASKS.as_flattened()[start..][..PADDED];
        let bytes = batch_text.load(text.as_bytes(), |bytes: &[u8; PADDED]| *bytes);
        let (hashers, mut hash) = (&*HASHERS, text.len() as u64);
        for (index, part) in self.padded.as_chunks_mut().0.iter_mut().enumerate() {
            *part = (lane(&bytes, index) & lane(mask, index)).to_array();
            hash ^= hashers[index].hash_one(u128::from_ne_bytes(*part));
        }
        hash
    }

    #[inline(never)]
    fn assign_whole(&mut self, text: &str) -> u64 {
        text.clone_into(&mut self.whole);
        HASHERS[0].hash_one(text)
    }

    #[inline(always)]
    fn fits(&self) -> bool {
        self.length <= PADDED
    }

    /// Reads its start, middle and end, to bring it into the cache.
    #[inline(always)]
    pub fn touch(&self) -> u8 {
        let bytes = select_unpredictable(self.fits(), &self.padded[..], self.whole.as_bytes());
        bytes[0] ^ bytes[bytes.len() / 2] ^ bytes[bytes.len() - 1]
    }

    pub fn as_str(&self) -> &str {
        match self.padded.get(..self.length) {
            Some(bytes) => str::from_utf8(bytes).expect("the key was copied from a string"),
            None => &self.whole,
        }
    }

    pub fn into_string(self) -> String {
        if self.fits() { self.as_str().to_owned() } else { self.whole }
    }
}

#[inline(always)]
fn lane(bytes: &[u8], index: usize) -> u8x16 {
    u8x16::from_array(bytes.as_chunks().0[index])
}

impl Clone for Long {
    #[inline]
    fn clone(&self) -> Self {
        Self { whole: if self.fits() { String::new() } else { self.whole.clone() }, ..*self }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.length = source.length;
        match source.fits() {
            true => self.padded = source.padded,
            false => self.whole.clone_from(&source.whole),
        }
    }
}

impl PartialEq for Long {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let same = |index| lane(&self.padded, index).simd_eq(lane(&other.padded, index));
        self.length == other.length
            && match self.fits() {
                true => (same(0) & same(1) & same(2) & same(3)).all(),
                false => self.whole == other.whole,
            }
    }
}
