//! String keys that do not fit two integers. Those up to 64 bytes, such as UUIDs and most paths,
//! are held as four lanes that overlap where the text is shorter. Copying, hashing and comparing one
//! then takes no branch on its length.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use wide::u8x16;

const LANE: usize = 16;
const LANES: usize = 4;

/// One for each lane, so that none waits for another.
static HASHERS: LazyLock<[RandomState; LANES]> = LazyLock::new(Default::default);

/// Aligned, so that every copy moves `lanes` in the same four pieces.
#[derive(Default)]
#[repr(C, align(16))]
pub(super) struct Long {
    /// The text, if it does not fit `lanes`. Else it may keep an old one's buffer, to serve again.
    whole: String,
    length: usize,
    /// The text from each [`start_of`] on, if it fits.
    lanes: [[u8; LANE]; LANES],
}

#[inline(always)]
fn start_of(lane: usize, length: usize) -> usize {
    (LANE * lane).min(length - LANE)
}

impl Long {
    /// Takes `text`, which fills at least one lane, as its own, and returns its hash.
    #[inline(never)]
    pub fn assign(&mut self, text: &str) -> u64 {
        assert!(text.len() >= LANE);
        self.length = text.len();
        if !self.fits() {
            return self.assign_whole(text);
        }
        let (hashers, mut hash) = (&*HASHERS, text.len() as u64);
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            lane.copy_from_slice(&text.as_bytes()[start_of(index, text.len())..][..LANE]);
            hash ^= hashers[index].hash_one(u128::from_ne_bytes(*lane));
        }
        hash
    }

    #[inline(never)]
    fn assign_whole(&mut self, text: &str) -> u64 {
        text.clone_into(&mut self.whole);
        HASHERS[0].hash_one(text)
    }

    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn fits(&self) -> bool {
        self.length <= LANE * LANES
    }

    #[inline]
    pub fn with_str<R>(&self, read: impl FnOnce(&str) -> R) -> R {
        if !self.fits() {
            return read(&self.whole);
        }
        let mut bytes = [0; LANE * LANES];
        for (index, lane) in self.lanes.iter().enumerate() {
            bytes[start_of(index, self.length)..][..LANE].copy_from_slice(lane);
        }
        read(str::from_utf8(&bytes[..self.length]).expect("the key was copied from a string"))
    }

    pub fn into_string(self) -> String {
        if self.fits() { self.with_str(str::to_owned) } else { self.whole }
    }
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
            true => self.lanes = source.lanes,
            false => self.whole.clone_from(&source.whole),
        }
    }
}

impl PartialEq for Long {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let same = |at: usize| {
            u8x16::from_array(self.lanes[at]).simd_eq(u8x16::from_array(other.lanes[at]))
        };
        self.length == other.length
            && match self.fits() {
                true => (same(0) & same(1) & same(2) & same(3)).all(),
                false => self.whole == other.whole,
            }
    }
}
