//! Lets several workers share a source whose batches are lazy, by taking the records off it while
//! the split is locked.

use std::cell::RefCell;
use std::iter::{Copied, Take};
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::slice;

use dataflow_core::{
    BadRecord, Batch, Collector, Context, Location, Position, Reader, Result, Severity, Source,
    Split, Status, Stop, Volume,
};

use super::values::{Items, ValueSource};

/// A lazy batch whose records borrow nothing from it.
pub trait LazyBatch: Batch {
    type Item;

    /// As [`Batch::feed`].
    fn pull(&self, collector: &mut impl Collector<Self::Item>) -> Result<(), Stop>;
}

/// A source, or its reader, whose records are gathered as it is read.
pub struct Eager<S>(S);

impl<S: Source<Reader: Reader<Batch: LazyBatch<Item: Send>>>> Source for Eager<S> {
    type Reader = Eager<S::Reader>;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = S::SPAWNS;

    fn open(
        &mut self,
        split: &str,
        at: Option<Position<S>>,
        cx: &Context<'_>,
    ) -> Result<Self::Reader> {
        self.0.open(split, at, cx).map(Eager)
    }

    fn name(&self) -> Option<String> {
        self.0.name()
    }

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }

    fn reads(&self, path: &Path) -> bool {
        self.0.reads(path)
    }

    fn resume(&mut self, splits: &[Split<Position<S>>], cx: &Context<'_>) -> Result<()> {
        self.0.resume(splits, cx)
    }
}

impl<R: Reader<Batch: LazyBatch<Item: Send>>> Reader for Eager<R> {
    type Batch = Gathered<R::Batch>;
    type Position = R::Position;

    fn read(&mut self, batch: &mut Self::Batch, cx: &Context<'_>) -> Result<Status> {
        let status = self.0.read(&mut batch.lazy, cx);
        let mut entries =
            Entries { all: batch.entries.get_mut(), takes_one: batch.lazy.may_block() };
        let _stopped_after_one = batch.lazy.pull(&mut entries);
        status.map(|status| batch.lazy.status().unwrap_or(status))
    }

    fn position(&self) -> R::Position {
        self.0.position()
    }

    fn drain(&mut self) -> bool {
        self.0.drain()
    }

    fn volume(&self) -> Volume {
        self.0.volume()
    }
}

pub struct Gathered<B: LazyBatch> {
    lazy: B,
    entries: RefCell<Vec<Entry<B::Item>>>,
}

/// What a lazy batch has said to its collector.
enum Entry<T> {
    Record(T),
    Bad(Box<BadRecord>, Severity),
    Location(Location),
}

struct Entries<'e, T> {
    all: &'e mut Vec<Entry<T>>,
    /// Waiting for a second record would hold back the first.
    takes_one: bool,
}

impl<T> Collector<T> for Entries<'_, T> {
    #[inline]
    fn collect(&mut self, record: T) -> Result<(), Stop> {
        self.all.push(Entry::Record(record));
        if self.takes_one { Err(Stop) } else { Ok(()) }
    }

    fn collect_lines<'t>(&mut self, text: &'t str, _: Option<u64>, _: usize) -> Result<(), Stop>
    where
        T: From<&'t str>,
    {
        text.lines().try_for_each(|line| self.collect(line.into()))
    }

    fn reject(&mut self, record: BadRecord, severity: Severity) -> Result<(), Stop> {
        self.all.push(Entry::Bad(Box::new(record), severity));
        if severity == Severity::Fatal { Err(Stop) } else { Ok(()) }
    }

    fn locate(&mut self, location: Location) {
        self.all.push(Entry::Location(location));
    }
}

impl<B: LazyBatch> Default for Gathered<B> {
    fn default() -> Self {
        Self { lazy: B::default(), entries: RefCell::default() }
    }
}

impl<B: LazyBatch<Item: Send>> Batch for Gathered<B> {
    type Record<'b>
        = B::Item
    where
        Self: 'b;

    fn clear(&mut self) {
        self.lazy.clear();
        self.entries.get_mut().clear();
    }

    fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        for entry in self.entries.take() {
            match entry {
                Entry::Record(record) => collector.collect(record)?,
                Entry::Bad(record, severity) => collector.reject(*record, severity)?,
                Entry::Location(location) => collector.locate(location),
            }
        }
        Ok(())
    }

    fn text(&self) -> &str {
        self.lazy.text()
    }

    fn may_block(&self) -> bool {
        self.lazy.may_block()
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

impl<S: Source<Reader: Reader<Batch: LazyBatch<Item: Send>>>> Sharing<S> for &SharingSource<S> {
    type Shared = Eager<S>;

    fn dataflow_share(&self) -> fn(S) -> Eager<S> {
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
