//! Lets several workers share a source whose batches are lazy, by taking the records off it while
//! the split is locked.

use std::iter::{Copied, Take};
use std::ops::{Range, RangeInclusive};
use std::slice;

use dataflow_core::{
    BadRecord, Batch, Collector, Context, Location, Reader, Result, Severity, Source, Split,
    Status, Stop,
};

use super::values::{Given, Items, Pull, ValueReader, ValueSource, Values};

/// A source of values, or its reader, whose records are gathered as it is read.
pub struct Eager<S>(S);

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
        let mut reader = Self { items: self.items.clone(), given: 0 };
        reader.skip(given.unwrap_or(0) as usize);
        Ok(reader)
    }
}

impl<I: Iterator> Skipping<I> {
    fn skip(&mut self, count: usize) {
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

/// Picks the way to share a source by its type, through method resolution.
pub trait Sharing<S> {
    /// The source that the job gets.
    type Shared;

    /// What makes that.
    fn dataflow_share(&self) -> fn(S) -> Self::Shared;
}

/// What [`Sharing`] is looked up on.
pub struct SharingSource<S>(std::marker::PhantomData<S>);

impl<S> SharingSource<S> {
    /// That of `source`'s type.
    pub fn of(_source: &S) -> Self {
        Self(std::marker::PhantomData)
    }
}

macro_rules! by_skipping {
    ($($items:ty),*) => {$(
        impl<'i, T> Sharing<ValueSource<Items<$items>>> for &&SharingSource<ValueSource<Items<$items>>> {
            type Shared = Skipping<$items>;

            fn dataflow_share(&self) -> fn(ValueSource<Items<$items>>) -> Skipping<$items> {
                |source| Skipping { items: source.0.expect("it has not been opened").0, given: 0 }
            }
        }
    )*};
}
by_skipping!(Range<T>, RangeInclusive<T>, slice::Iter<'i, T>, Copied<slice::Iter<'i, T>>);

impl<V: Values<Item: Send>> Sharing<ValueSource<V>> for &SharingSource<ValueSource<V>> {
    type Shared = Eager<ValueSource<V>>;

    fn dataflow_share(&self) -> fn(ValueSource<V>) -> Self::Shared {
        Eager
    }
}

/// Records that cannot leave their thread are all read by worker 0.
impl<S> Sharing<S> for SharingSource<S> {
    type Shared = S;

    fn dataflow_share(&self) -> fn(S) -> S {
        |source| source
    }
}

/// A source with lazy batches, in the form in which workers can share it.
#[doc(hidden)]
#[macro_export]
macro_rules! __shared {
    ($source:expr) => {{
        use $crate::wiring::Sharing as _;
        let source = $source;
        (&&&$crate::wiring::SharingSource::of(&source)).dataflow_share()(source)
    }};
}
