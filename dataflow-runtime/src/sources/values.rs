//! `elements`, `iter`, `stream`, `channel` and `interval`: sources of values of any type.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::engine::Phase;
use crate::metrics::Tally;
use crate::wiring::{Flow, Next, Setup, Step, Stream};

/// A source that the job's closure polls.
pub trait Values {
    type Item;

    /// Whether polling may start timers or open sockets.
    const NEEDS_RUNTIME: bool = false;

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Self::Item>>;

    /// Passes over the values that an earlier run has read, if it would give them again.
    fn skip(&mut self, _count: u64) {}

    /// Stops accepting values. Returns whether some that it has accepted may still be polled.
    fn close(&mut self) -> bool {
        false
    }

    /// Whether polling may block the thread, so that printed lines must be flushed before.
    fn may_block(&self) -> bool {
        false
    }
}

/// The state of such a source: `None` once it has ended, which frees what it held.
fn open<V>(mut setup: Setup<'_>, values: V) -> Option<V> {
    setup.polled_input();
    Some(values)
}

/// The items of an iterator.
pub fn iter<I: IntoIterator>(setup: Setup<'_>, items: I) -> Option<Items<I::IntoIter>> {
    open(setup, Items(items.into_iter()))
}

/// The values written in the job.
pub fn elements<T, const N: usize>(
    setup: Setup<'_>,
    values: [T; N],
) -> Option<Items<std::array::IntoIter<T, N>>> {
    iter(setup, values)
}

pub struct Items<I>(pub(crate) I);

impl<I: Iterator> Values for Items<I> {
    type Item = I::Item;

    #[inline(always)]
    fn poll_next(&mut self, _: &mut Context<'_>) -> Poll<Option<I::Item>> {
        Poll::Ready(self.0.next())
    }

    fn skip(&mut self, count: u64) {
        if count > 0 {
            self.0.nth(count as usize - 1);
        }
    }

    /// One that knows nothing of its length may be waiting on something, as a receiver's does.
    #[inline]
    fn may_block(&self) -> bool {
        self.0.size_hint() == (0, None)
    }
}

/// The items of a `futures::Stream`.
pub fn stream<S: futures_core::Stream>(setup: Setup<'_>, stream: S) -> Option<Pin<Box<S>>> {
    open(setup, Box::pin(stream))
}

impl<S: futures_core::Stream> Values for Pin<Box<S>> {
    type Item = S::Item;
    const NEEDS_RUNTIME: bool = true;

    #[inline]
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.as_mut().poll_next(cx)
    }
}

#[diagnostic::on_unimplemented(
    message = "`channel` takes the receiver of a tokio `mpsc` channel, found `{Self}`",
    label = "expected a `tokio::sync::mpsc::Receiver`",
    note = "a `futures::Stream` goes in `stream(…)`, and a `std` receiver in `iter(…)`"
)]
pub trait Receiver {
    type Values: Values;

    fn into_values(self) -> Self::Values;
}

/// The items of a tokio `mpsc` channel.
pub fn channel<V>(setup: Setup<'_>, receiver: impl Receiver<Values = V>) -> Option<V> {
    open(setup, receiver.into_values())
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

        impl<T> Values for mpsc::$receiver<T> {
            type Item = T;

            #[inline]
            fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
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
pub fn interval(mut setup: Setup<'_>, period: Duration) -> Option<Ticks> {
    if period.is_zero() {
        setup.refuse("the period must be longer than 0");
    }
    open(setup, Ticks { period, timer: None, count: 0 })
}

pub struct Ticks {
    period: Duration,
    /// Made once the job runs, because it needs the runtime.
    timer: Option<tokio::time::Interval>,
    count: u64,
}

impl Values for Ticks {
    type Item = u64;
    const NEEDS_RUNTIME: bool = true;

    fn skip(&mut self, count: u64) {
        self.count += count;
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<u64>> {
        let timer =
            self.timer.get_or_insert_with(|| tokio::time::interval_at(Instant::now(), self.period));
        timer.poll_tick(cx).map(|_| {
            self.count += 1;
            Some(self.count - 1)
        })
    }
}

impl<'b> Step<'b> {
    /// Declares a source of values.
    #[inline(always)]
    pub fn values<V: Values>(
        self,
        state: &'b mut Option<V>,
    ) -> (ValueSource<'b, V>, Stream<V::Item>) {
        (ValueSource { step: self, state, fed: self.tally() }, self.yields())
    }
}

pub struct ValueSource<'b, V> {
    step: Step<'b>,
    state: &'b mut Option<V>,
    fed: Tally<'b>,
}

impl<V: Values> ValueSource<'_, V> {
    /// Feeds as many values to `next` as are ready, up to the batch's limit.
    #[inline(always)]
    pub fn feed(&mut self, mut next: impl Next<V::Item>) -> Flow {
        let (step, worker) = (self.step, self.step.worker());
        step.batch.feed(
            #[inline(always)]
            |turn, stamp| {
                // As a local, an iterator stays in registers.
                let Some(mut values) = self.state.take() else { return Ok(()) };
                let wanted = || worker.nodes[step.id].wanted.get();
                if turn.closing && !(wanted() && values.close()) {
                    worker.set_phase(turn.input, Phase::Ended);
                    return Ok(());
                }
                let skipped =
                    std::mem::take(&mut worker.inputs.borrow_mut()[turn.input].resumes_after);
                if skipped > 0 {
                    values = step.call(|| skipping(values, skipped));
                }
                let waker = worker.inputs.borrow()[turn.input].waker();
                let mut cx = Context::from_waker(&waker);
                // Nobody waits on a file's lines as they do on a terminal's or a socket's.
                let flush_each = values.may_block()
                    && worker
                        .outlets
                        .iter()
                        .any(|outlet| outlet.borrow().destination.path().is_none());
                let runtime = worker.runtime_for_futures().filter(|_| V::NEEDS_RUNTIME);
                let (mut fed, mut flow, mut is_pending) = (0, Ok(()), false);
                while fed < turn.limit && flow.is_ok() {
                    let polled = step.call(|| match runtime {
                        Some(runtime) => poll_in(runtime, &mut values, &mut cx),
                        None => values.poll_next(&mut cx),
                    });
                    is_pending = polled.is_pending();
                    let Poll::Ready(Some(value)) = polled else { break };
                    fed += 1;
                    flow = next(value, stamp);
                    if flush_each {
                        flow = flow.and(worker.flush());
                    }
                }
                // This hides from the optimiser why the loop has ended, so it merges the exits for
                // the end of the batch and the end of an iterator. Only then can it vectorise.
                let fed = std::hint::black_box(fed);
                self.fed.add(fed as u64);
                let phase = Phase::after_polling(is_pending, fed < turn.limit && flow.is_ok());
                *self.state = (phase != Phase::Ended).then_some(values);
                worker.set_phase(turn.input, phase);
                flow
            },
        )
    }
}

#[inline(always)]
fn poll_in<V: Values>(
    runtime: &Handle,
    values: &mut V,
    cx: &mut Context<'_>,
) -> Poll<Option<V::Item>> {
    let _entered = runtime.enter();
    values.poll_next(cx)
}

/// By value, so that the caller's copy can stay in registers.
#[cold]
fn skipping<V: Values>(mut values: V, count: u64) -> V {
    values.skip(count);
    values
}
