//! The masks of many blocks side by side, so that logic on them takes vector instructions too.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, Not};

use super::Vectors;
use crate::text::blocks::BatchText;

/// One mask for each of [`Self::BLOCKS`] blocks that follow each other.
#[derive(Clone, Copy, Default)]
pub(crate) struct Masks(pub [u64; Self::BLOCKS]);

impl Masks {
    pub const BLOCKS: usize = 32;

    /// Where the first blocks of `text` have each of these bytes, none of which is 0.
    #[inline(always)]
    pub fn of<const N: usize>(vectors: impl Vectors, text: &[u8], bytes: [u8; N]) -> [Self; N] {
        let ((blocks, rest), mut masks) = (text.as_chunks(), [Self::default(); N]);
        for (at, block) in blocks.iter().enumerate().take(Self::BLOCKS) {
            (0..N).for_each(|nth| masks[nth].0[at] = vectors.equal(block, bytes[nth]));
        }
        if blocks.len() < Self::BLOCKS {
            let last = BatchText::of_bytes(text).load(rest, |block| *block);
            (0..N).for_each(|nth| masks[nth].0[blocks.len()] = vectors.equal(&last, bytes[nth]));
        }
        masks
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, mask| all | mask) == 0
    }

    /// The bytes before the first of these.
    #[inline(always)]
    pub fn before_first(self) -> Self {
        let mut is_before = true;
        Self(self.0.map(|mask| {
            let bits = if is_before { !mask & mask.wrapping_sub(1) } else { 0 };
            is_before &= mask == 0;
            bits
        }))
    }

    /// The bytes that follow these. `carry` goes from one call to the next.
    #[inline(always)]
    pub fn advance(self, carry: &mut u64) -> Self {
        let before = std::mem::replace(carry, self.0[Self::BLOCKS - 1]);
        Self(from_fn(|at| self.0[at] << 1 | if at == 0 { before } else { self.0[at - 1] } >> 63))
    }

    /// The bytes up to which an odd number is marked. Of quotes, that makes the opening ones and
    /// the text after them. `carry` goes from one call to the next.
    #[inline(always)]
    pub fn parity(self, carry: &mut u64) -> Self {
        let mut odd = self.0;
        for step in 0..6 {
            odd.iter_mut().for_each(|mask| *mask ^= *mask << (1 << step));
        }
        let flips = odd.iter().enumerate().fold(0, |all, (at, mask)| all | mask >> 63 << at);
        let before = (0..Self::BLOCKS.ilog2())
            .fold(flips << 1 | *carry, |bits, step| bits ^ bits << (1 << step));
        *carry = (before ^ flips) >> (Self::BLOCKS - 1) & 1;
        Self(from_fn(|at| odd[at] ^ (before >> at & 1).wrapping_neg()))
    }
}

impl BitAnd for Masks {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at] & other.0[at]))
    }
}

impl BitOr for Masks {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at] | other.0[at]))
    }
}

impl Not for Masks {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(from_fn(|at| !self.0[at]))
    }
}
