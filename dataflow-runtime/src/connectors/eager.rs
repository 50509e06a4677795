//! Lets several workers share a source whose batches are lazy, by taking the records off it while
//! the split is locked.

use dataflow_core::{
    BadRecord, Batch, Collector, Context, Location, Reader, Result, Severity, Source, Split,
    Status, Stop,
};

use super::values::{Given, Pull, ValueReader, ValueSource, Values};

/// A source of values, or its reader, whose records are gathered as it is read.
pub struct Eager<S>(pub(super) S);

impl<V: Values<Item: Send>> Source for Eager<ValueSource<V>> {
    type Reader = Eager<ValueReader<V>>;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = V::SPAWNS;

    fn open(&mut self, split: &str, at: Option<Given>, cx: &Context<'_>) -> Result<Self::Reader> {
        self.0.open(split, at, cx).map(Eager)
    }

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }

    fn resume(&mut self, splits: &[Split<Given>], cx: &Context<'_>) -> Result<()> {
        self.0.resume(splits, cx)
    }
}

impl<V: Values<Item: Send>> Reader for Eager<ValueReader<V>> {
    type Batch = Gathered<V::Item>;
    type Position = Given;

    fn read(&mut self, batch: &mut Self::Batch, cx: &Context<'_>) -> Result<Status> {
        let mut lazy = Pull::default();
        let status = self.0.read(&mut lazy, cx)?;
        batch.may_block = lazy.may_block();
        let _stopped_after_one = lazy.feed(batch);
        Ok(lazy.status().unwrap_or(status))
    }

    fn position(&self) -> Given {
        self.0.position()
    }

    fn drain(&mut self) -> bool {
        self.0.drain()
    }
}

pub struct Gathered<T> {
    values: dataflow_core::Values<T>,
    /// Then it takes one value, since waiting for a second would hold back the first.
    may_block: bool,
}

impl<T> Collector<T> for Gathered<T> {
    #[inline]
    fn collect(&mut self, record: T) -> Result<(), Stop> {
        self.values.push(record);
        if self.may_block { Err(Stop) } else { Ok(()) }
    }

    fn collect_lines<'t>(&mut self, text: &'t str, _: Option<u64>, _: usize) -> Result<(), Stop>
    where
        T: From<&'t str>,
    {
        text.lines().try_for_each(|line| self.collect(line.into()))
    }

    fn reject(&mut self, record: BadRecord, _: Severity) -> Result<(), Stop> {
        self.values.reject(record);
        Ok(())
    }

    fn locate(&mut self, _: Location) {}
}

impl<T> Default for Gathered<T> {
    fn default() -> Self {
        Self { values: Default::default(), may_block: false }
    }
}

impl<T: Send> Batch for Gathered<T> {
    type Record<'b>
        = T
    where
        Self: 'b;

    fn clear(&mut self) {
        self.values.clear();
        self.may_block = false;
    }

    fn len(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        self.values.feed(collector)
    }

    fn may_block(&self) -> bool {
        self.may_block
    }
}
