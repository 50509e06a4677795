//! Lets several workers share a range or a slice's iterator, without touching its items.

use std::iter::Take;

use dataflow_core::{Batch, Collector, Context, Reader, Result, Source, Status, Stop};

/// An iterator that knows its length, and skips at no cost and with no effect. Each batch is a copy
/// of it.
pub struct Skipping<I> {
    items: I,
    given: u64,
}

impl<I: Iterator + Clone + Send> Source for Skipping<I> {
    type Reader = Self;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = false;

    fn open(&mut self, _: &str, given: Option<u64>, _: &Context<'_>) -> Result<Self> {
        let mut reader = Self::new(self.items.clone());
        reader.skip(given.unwrap_or(0) as usize);
        Ok(reader)
    }
}

impl<I> Skipping<I> {
    pub(super) fn new(items: I) -> Self {
        Self { items, given: 0 }
    }

    fn skip(&mut self, count: usize)
    where
        I: Iterator,
    {
        count.checked_sub(1).map(|last| self.items.nth(last));
        self.given += count as u64;
    }
}

impl<I: Iterator + Clone + Send> Reader for Skipping<I> {
    type Batch = Portion<I>;
    type Position = u64;

    fn read(&mut self, batch: &mut Portion<I>, cx: &Context<'_>) -> Result<Status> {
        let count = cx.limit().min(self.items.size_hint().0);
        batch.0 = Some(self.items.clone().take(count));
        self.skip(count);
        Ok(if count < cx.limit() { Status::Ended } else { Status::More })
    }

    fn position(&self) -> u64 {
        self.given
    }
}

pub struct Portion<I>(Option<Take<I>>);

impl<I> Default for Portion<I> {
    fn default() -> Self {
        Self(None)
    }
}

impl<I: Iterator + Clone + Send> Batch for Portion<I> {
    type Record<'b>
        = I::Item
    where
        Self: 'b;

    fn clear(&mut self) {
        self.0 = None;
    }

    fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |items| items.size_hint().0)
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let Some(items) = self.0.clone() else { return Ok(()) };
        for item in items {
            collector.collect(item)?;
        }
        Ok(())
    }
}
