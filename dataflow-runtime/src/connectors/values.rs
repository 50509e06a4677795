//! `elements`, `iter`, `stream`, `channel` and `interval`: sources of values of any type.
//!
//! Their batches are lazy: a value is asked for only when the last has gone through the job. So
//! none is taken that a `take` does not need, and an iterator's loop can be fused with the steps.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task;
use std::task::{Poll, Waker};
use std::time::Duration;

use dataflow_core::{Batch, Collector, Context, Reader, Result, Source, Split, Status, Stop};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::sys::lock;

/// What yields the values.
pub trait Values: Send {
    type Item;
    /// Whether polling may start timers or open sockets.
    const IS_ASYNC: bool = false;
    const SPAWNS: bool = Self::IS_ASYNC;

    fn poll_next(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<Self::Item>>;

    /// Passes over the values that an earlier run has read, if it would give them again.
    fn skip(&mut self, _count: u64) {}

    /// A checksum of the first values that it has given.
    fn checksum(&self) -> Option<u32> {
        None
    }

    /// Refuses to go on from `given`, or to start, if it may not give the same values on each run.
    fn check_replay(&mut self, _given: Option<Given>) -> Result<(), String> {
        Ok(())
    }

    /// Stops accepting values. Returns whether some that it has accepted may still be polled.
    fn close(&mut self) -> bool {
        false
    }

    /// See [`Batch::may_block`].
    fn may_block(&self) -> bool {
        false
    }

    /// What is wrong with its arguments.
    fn refusal(&self) -> Option<&'static str> {
        None
    }
}

/// How many values a source has given.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Given {
    Checked { count: u64, checksum: u32 },
    Count(u64),
}

impl Given {
    pub(super) fn count(self) -> u64 {
        let (Self::Checked { count, .. } | Self::Count(count)) = self;
        count
    }
}

pub struct ValueSource<V>(pub(super) Option<V>);

impl<V: Values> Source for ValueSource<V> {
    type Reader = ValueReader<V>;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = V::SPAWNS;

    fn open(&mut self, _: &str, given: Option<Given>, _: &Context<'_>) -> Result<ValueReader<V>> {
        let (mut values, given) = (self.0.take(), given.map_or(0, Given::count));
        values.iter_mut().for_each(|values| values.skip(given));
        Ok(ValueReader(Arc::new(Mutex::new(Shared { values, given }))))
    }

    fn resume(&mut self, splits: &[Split<Given>], _: &Context<'_>) -> Result<()> {
        match (&mut self.0, splits.first()) {
            (None, _) | (_, Some(Split { has_ended: true, .. })) => Ok(()),
            (Some(values), split) => {
                values.check_replay(split.and_then(|it| it.position)).map_err(super::refusal)
            }
        }
    }

    fn validate(&self) -> Result<()> {
        self.0.as_ref().and_then(V::refusal).map_or(Ok(()), |cause| Err(super::refusal(cause)))
    }
}

/// What a reader shares with its batch.
struct Shared<V> {
    /// `None` once it has ended, and while it is fed.
    values: Option<V>,
    given: u64,
}

pub struct ValueReader<V>(Arc<Mutex<Shared<V>>>);

impl<V: Values> Reader for ValueReader<V> {
    type Batch = Pull<V>;
    type Position = Given;

    fn read(&mut self, batch: &mut Pull<V>, cx: &Context<'_>) -> Result<Status> {
        batch.0 = Some(Request {
            shared: Arc::clone(&self.0),
            limit: cx.limit(),
            waker: cx.waker().clone(),
            runtime: V::IS_ASYNC.then(Handle::current),
            may_block: lock(&self.0).values.as_ref().is_some_and(V::may_block),
            status: Cell::new(Status::More),
        });
        Ok(Status::More)
    }

    fn position(&self) -> Given {
        let Shared { values, given: count } = &*lock(&self.0);
        match values.as_ref().and_then(V::checksum) {
            Some(checksum) => Given::Checked { count: *count, checksum },
            None => Given::Count(*count),
        }
    }

    fn drain(&mut self) -> bool {
        lock(&self.0).values.as_mut().is_some_and(V::close)
    }
}

/// A batch may outlive its reader, and must not keep a channel open.
impl<V> Drop for ValueReader<V> {
    fn drop(&mut self) {
        let values = lock(&self.0).values.take();
        drop(values);
    }
}

/// The right to pull some values.
pub struct Pull<V>(Option<Request<V>>);

struct Request<V> {
    shared: Arc<Mutex<Shared<V>>>,
    limit: usize,
    waker: Waker,
    /// The one that the source is to see, which may not be the one that closures do.
    runtime: Option<Handle>,
    may_block: bool,
    status: Cell<Status>,
}

impl<V> Default for Pull<V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<V: Values> Batch for Pull<V> {
    type Record<'b>
        = V::Item
    where
        Self: 'b;

    const IS_LAZY: bool = true;

    fn clear(&mut self) {
        self.0 = None;
    }

    fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |request| request.limit)
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        self.pull(collector)
    }

    fn status(&self) -> Option<Status> {
        self.0.as_ref().map(|request| request.status.get())
    }

    fn may_block(&self) -> bool {
        self.0.as_ref().is_some_and(|request| request.may_block)
    }
}

impl<V: Values> Pull<V> {
    #[inline(always)]
    fn pull(&self, collector: &mut impl Collector<V::Item>) -> Result<(), Stop> {
        let Some(request) = &self.0 else { return Ok(()) };
        // As a local, an iterator stays in registers.
        let Some(mut values) = lock(&request.shared).values.take() else {
            request.status.set(Status::Ended);
            return Ok(());
        };
        let (mut cx, limit) = (task::Context::from_waker(&request.waker), request.limit);
        let runtime = request
            .runtime
            .as_ref()
            .filter(|own| V::IS_ASYNC && own.id() != Handle::current().id());
        // Asked here, it is a constant for most iterators, and the loop makes no call.
        let may_block = values.may_block();
        let (mut given, mut flow, mut is_pending) = (0, Ok(()), false);
        while given < limit && flow.is_ok() {
            let polled = match runtime {
                Some(runtime) if V::IS_ASYNC => {
                    let _entered = runtime.enter();
                    values.poll_next(&mut cx)
                }
                _ => values.poll_next(&mut cx),
            };
            is_pending = polled.is_pending();
            let Poll::Ready(Some(value)) = polled else { break };
            given += 1;
            flow = collector.collect(value);
            if may_block {
                flow = flow.and(collector.flush());
            }
        }
        // This hides from the optimiser why the loop has ended, so it merges the exits for the end
        // of the batch and the end of an iterator. Only then can it vectorise.
        let given = std::hint::black_box(given);
        request.status.set(match (is_pending, given < limit && flow.is_ok()) {
            (true, _) => Status::CaughtUp,
            (false, true) => Status::Ended,
            (false, false) => Status::More,
        });
        let mut shared = lock(&request.shared);
        (shared.values, shared.given) = (Some(values), shared.given + given as u64);
        flow
    }
}

/// The items of an iterator.
pub fn iter<I: IntoIterator>(items: I) -> ValueSource<Items<I::IntoIter>> {
    ValueSource(Some(Items(items.into_iter())))
}

/// The values written in the job.
pub fn elements<T, const N: usize>(
    values: [T; N],
) -> ValueSource<Items<std::array::IntoIter<T, N>>> {
    iter(values)
}

pub struct Items<I>(pub(super) I);

impl<I: Iterator + Send> Values for Items<I> {
    type Item = I::Item;

    #[inline(always)]
    fn poll_next(&mut self, _: &mut task::Context<'_>) -> Poll<Option<I::Item>> {
        Poll::Ready(self.0.next())
    }

    fn skip(&mut self, count: u64) {
        if count > 0 {
            self.0.nth(count as usize - 1);
        }
    }

    /// One that knows nothing of its length may be waiting on something, as a receiver's does.
    fn may_block(&self) -> bool {
        self.0.size_hint() == (0, None)
    }
}

/// The items of a `futures::Stream`.
pub fn stream<S: futures_core::Stream>(stream: S) -> ValueSource<Pin<Box<S>>> {
    ValueSource(Some(Box::pin(stream)))
}

impl<S: futures_core::Stream + Send> Values for Pin<Box<S>> {
    type Item = S::Item;
    const IS_ASYNC: bool = true;

    #[inline]
    fn poll_next(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<S::Item>> {
        self.as_mut().poll_next(cx)
    }
}

#[diagnostic::on_unimplemented(
    message = "`channel` takes the receiver of a tokio `mpsc` channel, found `{Self}`",
    label = "expected a `tokio::sync::mpsc::Receiver`",
    note = "a `futures::Stream` goes in `stream(…)`, and a `std` receiver in `iter(…)`"
)]
pub trait Receiver {
    type Values;

    fn into_values(self) -> Self::Values;
}

/// The items of a tokio `mpsc` channel.
pub fn channel<V>(receiver: impl Receiver<Values = V>) -> ValueSource<V> {
    ValueSource(Some(receiver.into_values()))
}

macro_rules! receiver {
    ($($receiver:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T> Receiver for mpsc::$receiver<T> {
            type Values = Self;

            fn into_values(self) -> Self {
                self
            }
        }

        impl<T: Send> Values for mpsc::$receiver<T> {
            type Item = T;

            #[inline]
            fn poll_next(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<T>> {
                self.poll_recv(cx)
            }

            fn close(&mut self) -> bool {
                Self::close(self);
                !self.is_empty()
            }
        }
    )*};
}
receiver!(Receiver, UnboundedReceiver);

/// Ticks from 0, the first at once.
pub fn interval(period: Duration) -> ValueSource<Ticks> {
    ValueSource(Some(Ticks { period, timer: None, count: 0 }))
}

pub struct Ticks {
    period: Duration,
    /// Made once the job runs, because it needs the runtime.
    timer: Option<tokio::time::Interval>,
    count: u64,
}

impl Values for Ticks {
    type Item = u64;
    const IS_ASYNC: bool = true;
    const SPAWNS: bool = false;

    fn poll_next(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<u64>> {
        let timer =
            self.timer.get_or_insert_with(|| tokio::time::interval_at(Instant::now(), self.period));
        timer.poll_tick(cx).map(|_| {
            self.count += 1;
            Some(self.count - 1)
        })
    }

    fn skip(&mut self, count: u64) {
        self.count += count;
    }

    fn refusal(&self) -> Option<&'static str> {
        self.period.is_zero().then_some("the period must be longer than 0")
    }
}
