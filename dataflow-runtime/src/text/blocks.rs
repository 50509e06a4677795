//! Blocks of bytes, and masks with one bit for each of their bytes.

use wide::u8x16;

pub(crate) const BLOCK: usize = 64;

/// The text of the batch. A record that lies in it can be loaded in whole blocks, past its own
/// end, with no copy and no `unsafe`.
#[derive(Clone, Copy)]
pub struct BatchText<'b>(&'b [u8]);

impl<'b> BatchText<'b> {
    #[inline(always)]
    pub(crate) fn new(batch: &'b str) -> Self {
        Self::of_bytes(batch.as_bytes())
    }

    #[inline(always)]
    pub(crate) fn of_bytes(batch: &'b [u8]) -> Self {
        Self(batch)
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'b [u8] {
        self.0
    }

    /// Where `part` starts in the batch, if it lies there.
    #[inline(always)]
    pub(crate) fn offset_of(self, part: &[u8]) -> Option<usize> {
        let offset = part.as_ptr().addr().wrapping_sub(self.0.as_ptr().addr());
        (offset < self.0.len()).then_some(offset)
    }

    /// Gives `read` `N` bytes that start with those of `part`. The ones past its end are arbitrary.
    #[inline(always)]
    pub(crate) fn load<const N: usize, R>(self, part: &[u8], read: impl Fn(&[u8; N]) -> R) -> R {
        let offset = part.as_ptr().addr().wrapping_sub(self.0.as_ptr().addr());
        match self.0.get(offset..offset.wrapping_add(N)).and_then(<[u8]>::first_chunk) {
            Some(chunk) => read(chunk),
            None => read(&padded(part)),
        }
    }

    /// The first 64 bytes of `part`.
    #[inline(always)]
    pub(super) fn block(self, part: &[u8]) -> Block {
        Block {
            within: if part.len() >= BLOCK { u64::MAX } else { (1 << part.len()) - 1 },
            ..self.load(part, Block::whole)
        }
    }
}

/// The first bytes of `part`, and zeros. It reads words that overlap: a copy of any length would be
/// a call, and the loads after it would stall on its stores.
#[cold]
#[inline(never)]
pub(crate) fn padded<const N: usize>(part: &[u8]) -> [u8; N] {
    if let Some(bytes) = part.first_chunk() {
        return *bytes;
    }
    let mut bytes = [0; N];
    let Some(last) = part.last_chunk().map(|last| u64::from_le_bytes(*last)) else {
        bytes[..8].copy_from_slice(&short_word(part).to_le_bytes());
        return bytes;
    };
    let rest = last >> 8 >> (56 - 8 * (part.len() % 8));
    let (words, out) = (part.as_chunks::<8>().0, bytes.as_chunks_mut::<8>().0);
    for (index, word) in out.iter_mut().enumerate() {
        let beyond = if index == words.len() { rest } else { 0 };
        *word = *words.get(index).unwrap_or(&beyond.to_le_bytes());
    }
    bytes
}

/// Fewer than eight bytes, and zeros.
#[inline(always)]
fn short_word(part: &[u8]) -> u64 {
    let half = |half: &[u8; 4]| u64::from(u32::from_le_bytes(*half));
    let byte = |at: usize| part.get(at).map_or(0, |&byte| u64::from(byte) << (8 * at));
    match part.first_chunk().zip(part.last_chunk()) {
        Some((first, last)) => half(first) | half(last) << (8 * (part.len() - 4)),
        None => byte(0) | byte(1) | byte(2),
    }
}

pub(super) struct Block {
    lanes: [u8x16; 4],
    /// The bits of the bytes that belong to the text.
    pub within: u64,
}

impl Block {
    /// A block all of whose bytes belong to the text.
    #[inline(always)]
    pub fn whole(bytes: &[u8; BLOCK]) -> Self {
        let lane = |index: usize| u8x16::from_array(bytes.as_chunks().0[index]);
        Self { lanes: [lane(0), lane(1), lane(2), lane(3)], within: u64::MAX }
    }

    /// The bytes for which `test` sets the high bit.
    #[inline(always)]
    pub fn mask(&self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let lane = |index: usize| u64::from(test(self.lanes[index]).to_bitmask()) << (16 * index);
        (lane(0) | lane(1) | lane(2) | lane(3)) & self.within
    }
}

/// Removes the lowest bit of a mask, and returns its index: 64 if it has none.
#[inline(always)]
pub(crate) fn pop_bit(mask: &mut u64) -> usize {
    let index = mask.trailing_zeros();
    *mask &= mask.wrapping_sub(1);
    index as usize
}

/// Where `byte` occurs in `text`. Unlike `memchr`, it pays no set-up for each of many near hits.
#[inline(always)]
pub(crate) fn occurrences<'t>(
    byte: u8,
    text: &'t [u8],
    batch_text: BatchText<'t>,
) -> Occurrences<'t> {
    Occurrences { byte: u8x16::splat(byte), text, batch_text, next_block: 0, mask: 0 }
}

pub struct Occurrences<'t> {
    byte: u8x16,
    text: &'t [u8],
    batch_text: BatchText<'t>,
    next_block: usize,
    /// The hits not yet yielded in the block before `next_block`.
    mask: u64,
}

impl Iterator for Occurrences<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let rest = self.text.get(self.next_block..).filter(|rest| !rest.is_empty())?;
            self.mask = self.batch_text.block(rest).mask(|lane| lane.simd_eq(self.byte));
            self.next_block += BLOCK;
        }
        Some(self.next_block - BLOCK + pop_bit(&mut self.mask))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_part_of_any_length_is_padded_with_zeros() {
        let text = Vec::from_iter(1..=80);
        for length in 0..=text.len() {
            let expected = [&text[..length], &[0; 64]].concat();
            assert_eq!(super::padded::<8>(&text[..length]), expected[..8]);
            assert_eq!(super::padded::<16>(&text[..length]), expected[..16]);
            assert_eq!(super::padded::<64>(&text[..length]), expected[..64]);
        }
    }
}
