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

    /// Where the first blocks of `text` have each of these bytes. Its last block is filled with zeros.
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

#[cfg(test)]
mod tests {
    use super::super::Portable;
    use super::*;

    const BYTES: usize = 64 * Masks::BLOCKS;

    fn bits(masks: Masks) -> impl Iterator<Item = bool> {
        (0..BYTES).map(move |at| masks.0[at / 64] >> (at % 64) & 1 == 1)
    }

    #[test]
    fn agrees_with_a_loop_over_the_bytes_from_one_call_to_the_next() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let (length, rarity) = (rng.usize(..4 * BYTES), rng.choice([2, 50, 3000]).unwrap());
            let text = Vec::from_iter((0..length).map(|_| u8::from(rng.u32(..rarity) == 0)));
            let (mut in_parity, mut in_advance, mut is_odd, mut follows) = (0, 0, false, false);
            for part in text.chunks(BYTES) {
                let [marked] = Masks::of(Portable, part, [1]);
                let expected = Vec::from_iter((0..BYTES).map(|at| part.get(at) == Some(&1)));
                let odd = expected.iter().map(|&is_marked| {
                    is_odd ^= is_marked;
                    is_odd
                });
                let next = expected.iter().map(|&it| std::mem::replace(&mut follows, it));
                let first = expected.iter().position(|&it| it).unwrap_or(BYTES);
                assert!(bits(marked.parity(&mut in_parity)).eq(odd));
                assert!(bits(marked.advance(&mut in_advance)).eq(next));
                assert!(bits(marked.before_first()).eq((0..BYTES).map(|at| at < first)));
                assert_eq!(marked.is_empty(), first == BYTES);
                assert!(bits(marked).eq(expected));
            }
        }
    }
}
