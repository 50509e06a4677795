//! Marks the stops of JSON texts: the bytes at which the plain text of a string ends.
//!
//! Texts that follow each other in a batch are marked many at a time. That spares each the start
//! and the end of a loop, and the wait for its first stop.

use std::ops::Range;

use super::cursor::{AHEAD, Cursor};
use crate::text::blocks::{BLOCK, BatchText};
use crate::text::vectors::{Level, Scan, Vectors};

/// So many bytes stay in the nearest cache.
const MARKED_AT_ONCE: usize = 8192;

/// A text follows another if no more bytes lie between them, such as a line break.
const MAX_GAP: usize = 8;

pub(super) struct Stops<'b> {
    batch: BatchText<'b>,
    level: Level,
    /// A bit for each byte of the part of the batch that is `marked`, and then a block without any.
    masks: Vec<[u8; 8]>,
    marked: Range<usize>,
    /// The last texts, as far back as they have followed each other.
    run: Range<usize>,
}

impl<'b> Stops<'b> {
    pub fn new(batch: BatchText<'b>, level: Level) -> Self {
        Self { batch, level, masks: Vec::new(), marked: 0..0, run: 0..0 }
    }

    /// A cursor at the start of `text`.
    #[inline(always)]
    pub fn cursor<'t: 'i, 'i>(&'i mut self, text: &'t str) -> Cursor<'t, 'i> {
        let batch = self.batch.bytes();
        // A text that lies elsewhere counts as beyond the batch's end.
        let start = self.batch.offset_of(text.as_bytes()).unwrap_or(batch.len());
        let end = start + text.len();
        let follows = start.wrapping_sub(self.run.end) <= MAX_GAP;
        self.run = if follows { self.run.start } else { start }..end;
        if !follows || end >= self.marked.end {
            self.mark(text);
        }
        let bytes = match end <= batch.len() {
            true => &batch[self.marked.start..batch.len().min(end + AHEAD)],
            false => text.as_bytes(),
        };
        Cursor::new(text, bytes, self.masks.as_flattened(), start - self.marked.start)
    }

    /// Marks the last text. The longer its run is, the more of what comes after it is marked too.
    #[inline(never)]
    fn mark(&mut self, text: &str) {
        let (batch, start) = (self.batch.bytes(), self.run.end - text.len());
        let end = batch.len().min(start + self.run.len().min(MARKED_AT_ONCE));
        self.marked = start..end.max(self.run.end);
        let bytes = batch.get(self.marked.clone()).unwrap_or(text.as_bytes());
        self.masks.resize(bytes.len() / BLOCK + 2, [0; 8]);
        self.level.run(Marking { bytes, batch: self.batch, masks: &mut self.masks });
    }
}

struct Marking<'a> {
    bytes: &'a [u8],
    batch: BatchText<'a>,
    masks: &'a mut [[u8; 8]],
}

impl Scan for Marking<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, vectors: impl Vectors) {
        let (blocks, rest) = self.bytes.as_chunks();
        for (mask, block) in self.masks.iter_mut().zip(blocks) {
            *mask = stops_of(vectors, block).to_le_bytes();
        }
        let last = stops_of(vectors, &self.batch.load(rest, |block| *block));
        self.masks[blocks.len()] = (last & !(u64::MAX << rest.len())).to_le_bytes();
        self.masks[blocks.len() + 1] = [0; 8];
    }
}

#[inline(always)]
fn stops_of(vectors: impl Vectors, block: &[u8; BLOCK]) -> u64 {
    vectors.equal(block, b'"') | vectors.equal(block, b'\\') | vectors.below(block, b' ')
}
