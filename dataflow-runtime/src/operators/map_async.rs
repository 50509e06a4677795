//! `map_async(limit, f)`: up to `limit` futures at once. It keeps order, time and key.

use std::future::poll_fn;
use std::marker::PhantomData;

use tokio::runtime::Handle;

use super::ordered_futures::OrderedFutures;
use crate::graph::Timing;
use crate::metrics::Tally;
use crate::protocol::{Flow, Next, Provenance, Setup, Stamp, Step, Stream};
use crate::time::{BEGINNING, Motion, Progress};
use crate::typing::Awaitable;

/// The futures in flight.
pub fn map_async<K, F: Future>(mut setup: Setup<'_>, limit: usize) -> Calls<K, F> {
    setup.timing(Timing::Relays);
    setup.behavior().is_async = true;
    let limit = setup.positive("the limit", limit);
    Calls { limit, pending: OrderedFutures::default(), watermark: BEGINNING }
}

pub struct Calls<K, F: Future> {
    limit: usize,
    pending: OrderedFutures<F, Inherited<K>>,
    /// The input's watermark at the last advance.
    watermark: i64,
}

/// What a result takes over from its record.
struct Inherited<K> {
    key: K,
    stamp: Stamp<'static>,
    provenance: Option<Provenance>,
    /// The input's watermark before the record came, beyond which time waits for it.
    watermark: i64,
}

impl<T, K> Stream<T, K> {
    /// Declares `map_async`.
    #[inline(always)]
    pub fn map_async<'b, O, W: Fn(T) -> O, M: Awaitable<Proof, Same = F>, Proof, F: Future>(
        self,
        step: Step<'b>,
        calls: &'b mut Calls<K, F>,
        own: W,
        mut call: impl FnMut(O) -> M,
    ) -> (MapAsync<'b, T, K, W, impl FnMut(O) -> F, F>, Stream<F::Output, K>) {
        let (emitted, call) = (step.tally(), move |record| call(record).pass());
        (MapAsync { step, emitted, calls, own, call, records: PhantomData }, step.yields())
    }
}

pub struct MapAsync<'b, T, K, W, C, F: Future> {
    step: Step<'b>,
    emitted: Tally<'b>,
    calls: &'b mut Calls<K, F>,
    own: W,
    call: C,
    records: PhantomData<fn(T)>,
}

impl<T, K: Clone, O, W: Fn(T) -> O, C: FnMut(O) -> F, F: Future> MapAsync<'_, T, K, W, C, F> {
    #[inline(always)]
    pub fn push(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<F::Output, K>,
    ) -> Flow {
        let (step, task) = (self.step, self.step.task());
        if self.calls.pending.len() >= self.calls.limit {
            self.await_oldest()?;
            self.emit(next)?;
        }
        let inherited = Inherited {
            key: stamp.key.clone(),
            stamp: stamp.unkeyed(),
            provenance: step.call.provenance(),
            watermark: self.calls.watermark,
        };
        step.call(|| {
            let _entered = task.control().runtime_for_futures().map(Handle::enter);
            let future = (self.call)((self.own)(record));
            self.calls.pending.start(future, inherited, task.waker());
        });
        task.in_flight().add(stamp.origin);
        self.emit(next)
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<F::Output, K>) -> Flow {
        let (step, task) = (self.step, self.step.task());
        let mut flow = Ok(());
        match task.failed_at() {
            // A checkpoint cannot hold a future.
            None if task.is_saving() && task.node(step.id).is_wanted() => {
                flow = self.emit_all(next)
            }
            None if task.node(step.id).is_wanted() => {
                let entered = task.control().runtime_for_futures().map(Handle::enter);
                step.call(|| self.calls.pending.poll_woken(None));
                drop(entered);
                flow = self.emit(next);
            }
            // The records here came before the one that failed the job.
            Some(failed) if failed < step.id => self.emit_all(next)?,
            _ => {}
        }
        if !task.node(step.id).is_wanted() {
            let abandoned = std::mem::take(&mut self.calls.pending);
            abandoned.tags().for_each(|tag| task.in_flight().remove(tag.stamp.origin));
        }
        let input = step.input_progress();
        self.calls.watermark = input.watermark;
        step.publish(match self.calls.pending.tags().next() {
            Some(oldest) => Progress {
                watermark: oldest.watermark.min(input.watermark),
                motion: Motion::Active,
                ..input
            },
            None => input,
        });
        flow
    }

    fn emit_all(&mut self, next: &mut impl Next<F::Output, K>) -> Flow {
        while self.calls.pending.len() > 0 {
            self.await_oldest()?;
            self.emit(next)?;
        }
        Ok(())
    }

    fn await_oldest(&mut self) -> Flow {
        let (step, pending) = (self.step, &mut self.calls.pending);
        // A future that panics is not that of the record on its way.
        step.call.resume(None, || {
            step.task().block_on(step.id, poll_fn(|cx| step.call(|| pending.poll_oldest(cx))))
        })
    }

    /// Passes on the results that no unfinished future comes before.
    #[inline(always)]
    fn emit(&mut self, next: &mut impl Next<F::Output, K>) -> Flow {
        while let Some((output, Inherited { key, stamp, provenance, .. })) =
            self.calls.pending.pop()
        {
            self.emitted.add(1);
            self.step.task().in_flight().remove(stamp.origin);
            self.step.call.resume(provenance, || next(output, stamp.with_key(&key)))?;
        }
        Ok(())
    }
}
