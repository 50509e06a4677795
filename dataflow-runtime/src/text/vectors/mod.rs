//! Compares 64 bytes at a time, with the widest instructions that the processor has.

mod positions;

pub(crate) use positions::Positions;
use wide::{u8x16, u16x8};

use super::blocks::{BLOCK, Block, pop_bit};

/// The longest text whose [`Positions`] can be listed.
pub(crate) const MAX_LISTED: usize = u16::MAX as usize - 2 * BLOCK;

/// One instruction set. Each mask has a bit for each byte of the block.
pub(crate) trait Vectors: Copy {
    fn equal(self, block: &[u8; BLOCK], byte: u8) -> u64;

    /// The bytes that are less than `limit`, which is not 0.
    fn below(self, block: &[u8; BLOCK], limit: u8) -> u64;

    /// The bytes up to which `mask` marks an odd number. Of quotes, that makes the opening ones and
    /// the text after them.
    #[inline(always)]
    fn parity(self, mask: u64) -> u64 {
        (0..6).fold(mask, |odd, step| odd ^ odd << (1 << step))
    }

    /// Writes `base` plus the index of each bit of `mask` to the start of `out`, and anything to the rest.
    /// It may be quicker if there are at most `usual`.
    #[inline(always)]
    fn list(self, mask: u64, usual: usize, base: u16, out: &mut [u16; BLOCK]) {
        if mask.count_ones() as usize <= usual {
            let mut left = mask;
            return out[..usual].fill_with(|| base + pop_bit(&mut left) as u16);
        }
        let (mut base, mut count) = (u16x8::splat(base), 0);
        for bits in mask.to_le_bytes() {
            out[count..count + 8].copy_from_slice(&(BITS[usize::from(bits)] + base).to_array());
            (base, count) = (base + u16x8::splat(8), count + bits.count_ones() as usize);
        }
    }
}

/// For each byte, the indices of its bits.
static BITS: [u16x8; 256] = {
    let (mut table, mut byte) = ([u16x8::from_array([0; 8]); 256], 0);
    while byte < 256 {
        let (mut indices, mut left, mut count) = ([0; 8], byte as u8, 0);
        while left != 0 {
            indices[count] = left.trailing_zeros() as u16;
            (left, count) = (left & (left - 1), count + 1);
        }
        table[byte] = u16x8::from_array(indices);
        byte += 1;
    }
    table
};

/// A loop that is compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub(crate) trait Scan {
    type Output;

    fn run(self, vectors: impl Vectors) -> Self::Output;
}

/// What every processor of the target has.
#[derive(Clone, Copy)]
struct Portable;

impl Vectors for Portable {
    #[inline(always)]
    fn equal(self, block: &[u8; BLOCK], byte: u8) -> u64 {
        Block::whole(block).mask(|lane| lane.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    fn below(self, block: &[u8; BLOCK], limit: u8) -> u64 {
        Block::whole(block).mask(|lane| lane.min(u8x16::splat(limit - 1)).simd_eq(lane))
    }
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Level(Option<wider::Level>);

impl Level {
    /// From the widest to the portable one.
    pub fn all() -> impl Iterator<Item = Self> {
        wider::detect().map(|level| Self(Some(level))).chain([Self(None)])
    }

    pub fn widest() -> Self {
        Self::all().next().unwrap_or_default()
    }

    #[inline(always)]
    pub fn run<S: Scan>(self, scan: S) -> S::Output {
        match self.0 {
            Some(level) => level.run(scan),
            None => scan.run(Portable),
        }
    }
}

cfg_select! {
    target_arch = "x86_64" => {
        mod x86;
        use x86 as wider;
    }
    _ => {
        mod wider {
            #[derive(Clone, Copy)]
            pub enum Level {}

            pub fn detect() -> impl Iterator<Item = Level> {
                std::iter::empty()
            }

            impl Level {
                pub fn run<S: super::Scan>(self, _: S) -> S::Output {
                    match self {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Comparing([u8; BLOCK], u8, u64);

    impl Scan for Comparing {
        type Output = ([u64; 3], Vec<u16>);

        #[inline(always)]
        fn run(self, vectors: impl Vectors) -> Self::Output {
            let (Self(block, byte, mask), mut positions) = (self, Positions::default());
            let mut listing = positions.list(2 * BLOCK);
            listing.add_block(vectors, 0, 1);
            listing.add_block(vectors, mask, 4);
            let masks =
                [vectors.equal(&block, byte), vectors.below(&block, byte), vectors.parity(mask)];
            (masks, listing.finish().to_vec())
        }
    }

    #[test]
    fn every_level_agrees_with_a_loop_over_the_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let bits =
            |test: &dyn Fn(usize) -> bool| (0..BLOCK).map(|at| u64::from(test(at)) << at).sum();
        for density in 0..=u8::MAX {
            let (block, byte) = ([(); BLOCK].map(|()| rng.u8(..)), rng.u8(1..));
            let mask: u64 = bits(&|at| block[at] <= density);
            let parity = bits(&|at| (mask << (63 - at)).count_ones() % 2 == 1);
            let masks: [u64; 3] =
                [bits(&|at| block[at] == byte), bits(&|at| block[at] < byte), parity];
            let places = Vec::from_iter((64..128).filter(|at| mask >> (at - 64) & 1 == 1));
            for level in Level::all() {
                assert_eq!(level.run(Comparing(block, byte, mask)), (masks, places.clone()));
            }
        }
    }
}
