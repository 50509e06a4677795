//! Finds what `str::split_whitespace` finds.

use std::ops::Range;

use wide::u8x16;

use super::blocks::{BLOCK, BatchText, Block, pop_bit};

/// Calls `emit` with the range of each word of `text`.
#[inline(always)]
pub(crate) fn for_each_word<E>(
    text: &str,
    batch_text: BatchText<'_>,
    mut emit: impl FnMut(Range<usize>) -> Result<(), E>,
) -> Result<(), E> {
    let mut word_start = 0;
    let mut in_word = 0;
    let mut spilled_spaces = 0;
    let mut offset = 0;
    // Going one byte past the end closes a last word that ends with its block.
    while offset <= text.len() {
        let block = batch_text.block(&text.as_bytes()[offset..]);
        let mut spaces = block.mask(is_ascii_space) | std::mem::take(&mut spilled_spaces);
        if block.mask(|lane| lane) != 0 {
            let wide = wide_spaces(&block, text, offset);
            spaces |= wide as u64;
            spilled_spaces = (wide >> BLOCK) as u64;
        }
        let letters = !spaces & block.within;
        let after_letter = letters << 1 | in_word;
        let (mut starts, mut ends) = (letters & !after_letter, !letters & after_letter);
        if in_word == 0 {
            word_start = offset + pop_bit(&mut starts);
        }
        while ends != 0 {
            emit(word_start..offset + pop_bit(&mut ends))?;
            // If no word starts, none ends either before the next block looks again.
            word_start = offset + pop_bit(&mut starts);
        }
        in_word = letters >> (BLOCK - 1);
        offset += BLOCK;
    }
    Ok(())
}

#[inline(always)]
fn is_ascii_space(lane: u8x16) -> u8x16 {
    lane.simd_eq(u8x16::splat(b' ')) | is_between(lane, b'\t', b'\r')
}

#[inline(always)]
fn is_between(lane: u8x16, low: u8, high: u8) -> u8x16 {
    lane.max(u8x16::splat(low)).min(u8x16::splat(high)).simd_eq(lane)
}

/// The bytes of the spaces outside ASCII that start in `block`; they may end in the next one.
#[inline(always)]
fn wide_spaces(block: &Block, text: &str, offset: usize) -> u128 {
    // In UTF-8, all of them start with one of these four bytes.
    let mut suspects =
        block.mask(|lane| lane.simd_eq(u8x16::splat(0xC2)) | is_between(lane, 0xE1, 0xE3));
    let mut spaces = 0;
    while suspects != 0 {
        let index = pop_bit(&mut suspects);
        if let Some(space) = text[offset + index..].chars().next().filter(|c| c.is_whitespace()) {
            spaces |= ((1 << space.len_utf8()) - 1) << index;
        }
    }
    spaces
}
