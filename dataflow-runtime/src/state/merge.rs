//! Reads several sorted runs of rows as one.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use super::rows::{Address, BLOCK, Blocks, prefix_of, put_row, row_at};

/// Where runs have the same key, the one that was added last counts.
#[derive(Default)]
pub(crate) struct Merge {
    cursors: BinaryHeap<Box<Cursor>>,
    runs: usize,
    last_key: Vec<u8>,
}

/// Says which rows of a run still count.
pub(crate) type Filter = Box<dyn Fn(&Address<'_>) -> bool + Send>;

/// The first row of a run that has not been passed.
struct Cursor {
    prefix: u64,
    block: Vec<u8>,
    key: Range<usize>,
    value: Range<usize>,
    run: usize,
    blocks: Blocks,
    filter: Option<Filter>,
}

impl Merge {
    pub fn add(&mut self, blocks: Blocks, filter: Option<Filter>) -> io::Result<()> {
        self.runs += 1;
        let (block, run) = (Vec::new(), self.runs);
        let mut cursor = Cursor { prefix: 0, block, key: 0..0, value: 0..0, run, blocks, filter };
        if cursor.advance()? {
            self.cursors.push(Box::new(cursor));
        }
        Ok(())
    }

    /// How many runs have been added, and so the number of the last.
    pub(super) fn added(&self) -> usize {
        self.runs
    }

    /// The numbers of the runs that have rows left.
    pub(super) fn unfinished(&self) -> impl Iterator<Item = usize> {
        self.cursors.iter().map(|cursor| cursor.run)
    }

    /// Takes out what is left of the runs from the one with this number on, as one run.
    pub(super) fn split_off(&mut self, first: usize) -> Blocks {
        let (cursors, earlier) = self.cursors.drain().partition(|cursor| cursor.run >= first);
        self.cursors = earlier;
        let mut later = Self { cursors, ..Self::default() };
        Box::new(std::iter::from_fn(move || later.next_block().transpose()))
    }

    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut block = Vec::new();
        while block.len() < BLOCK
            && let Some((key, value)) = self.first()
        {
            put_row(&mut block, key, value);
            self.advance()?;
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    /// The key and value of the first row.
    #[inline]
    pub fn first(&self) -> Option<(&[u8], &[u8])> {
        self.cursors.peek().map(|cursor| (cursor.key(), &cursor.block[cursor.value.clone()]))
    }

    /// Passes the first row.
    pub fn advance(&mut self) -> io::Result<()> {
        let Some(first) = self.cursors.peek() else { return Ok(()) };
        let prefix = first.prefix;
        first.key().clone_into(&mut self.last_key);
        while let Some(mut cursor) = self.cursors.peek_mut()
            && cursor.prefix == prefix
            && cursor.key() == self.last_key
        {
            if !cursor.advance()? {
                PeekMut::pop(cursor);
            }
        }
        Ok(())
    }
}

impl Cursor {
    #[inline]
    fn key(&self) -> &[u8] {
        &self.block[self.key.clone()]
    }

    /// Returns whether there is another row.
    #[inline]
    fn advance(&mut self) -> io::Result<bool> {
        loop {
            let Some(row) = row_at(&self.block, self.value.end) else {
                let Some(block) = self.blocks.next() else { return Ok(false) };
                (self.block, self.value) = (block?, 0..0);
                continue;
            };
            (self.key, self.value) = row;
            if let Some(counts) = &self.filter
                && !counts(&Address::parse(self.key()).map_err(io::Error::other)?)
            {
                continue;
            }
            self.prefix = prefix_of(self.key());
            return Ok(true);
        }
    }
}

/// The greatest has the lowest key, and of those the last run.
impl Ord for Cursor {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_key = other.prefix.cmp(&self.prefix).then_with(|| other.key().cmp(self.key()));
        by_key.then(self.run.cmp(&other.run))
    }
}

impl PartialOrd for Cursor {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cursor {}
