//! Lists where a text has bytes of some class. A loop over such a list has no branch that depends
//! on how far apart they are.

use super::{Level, Scan, Vectors};
use crate::text::blocks::{BLOCK, BatchText};

/// Memory for a list of places in a text.
#[derive(Default)]
pub(crate) struct Positions(Vec<u16>);

impl Positions {
    /// Starts the list anew, for a text of this length.
    #[inline(always)]
    pub fn list(&mut self, length: usize) -> Listing<'_> {
        if self.0.len() < length + BLOCK {
            std::hint::cold_path();
            self.0.resize((length + BLOCK).next_power_of_two(), 0);
        }
        Listing { out: &mut self.0, count: 0, base: 0 }
    }

    /// Where `bytes` has line breaks. It is quickest if no block has more than `USUAL`.
    #[inline(always)]
    pub fn of_line_breaks<const USUAL: usize>(
        &mut self,
        bytes: &[u8],
        batch_text: BatchText<'_>,
        level: Level,
    ) -> &[u16] {
        level.run(LineBreaks::<USUAL> { bytes, batch_text, positions: self })
    }
}

struct LineBreaks<'a, 'p, const USUAL: usize> {
    bytes: &'a [u8],
    batch_text: BatchText<'a>,
    positions: &'p mut Positions,
}

impl<'p, const USUAL: usize> Scan for LineBreaks<'_, 'p, USUAL> {
    type Output = &'p [u16];

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> &'p [u16] {
        let ((blocks, rest), mut found) =
            (self.bytes.as_chunks(), self.positions.list(self.bytes.len()));
        for block in blocks {
            found.add_block(vectors, vectors.equal(block, b'\n'), USUAL);
        }
        let last = self.batch_text.load(rest, |block| *block);
        found.add_block(vectors, vectors.equal(&last, b'\n') & !(u64::MAX << rest.len()), USUAL);
        found.finish()
    }
}

pub(crate) struct Listing<'p> {
    out: &'p mut [u16],
    count: usize,
    base: u16,
}

impl<'p> Listing<'p> {
    /// Adds the bytes that `mask` marks in the text's next block. See [`Vectors::list`].
    #[inline(always)]
    pub fn add_block(&mut self, vectors: impl Vectors, mask: u64, usual: usize) {
        let out = &mut self.out[self.count..self.count + BLOCK];
        vectors.list(mask, usual, self.base, out.try_into().expect("it is a block"));
        self.count += mask.count_ones() as usize;
        self.base += BLOCK as u16;
    }

    #[inline(always)]
    pub fn add_blocks<const USUAL: usize>(&mut self, vectors: impl Vectors, masks: &[u64]) {
        for &mask in masks {
            self.add_block(vectors, mask, USUAL);
        }
    }

    #[inline(always)]
    pub fn finish(self) -> &'p [u16] {
        &self.out[..self.count]
    }
}
