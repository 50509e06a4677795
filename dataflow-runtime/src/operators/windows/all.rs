//! `window(all)`: one window, which the end of the input closes.

use super::Results;
use crate::engine::Timing;
use crate::keys::{Key, Table};
use crate::operators::aggregates::Aggregate;
use crate::time::{AFTER_INPUT, Motion};
use crate::wiring::{Flow, Next, Setup, Stamp, Step, Stream};

/// The aggregate so far, for each key.
pub fn all<K, S>(mut setup: Setup<'_>) -> OpenAll<K, S> {
    setup.timing(Timing::Publishes);
    OpenAll { keyed: Table::default(), unkeyed: None, closed: false }
}

pub struct OpenAll<K, S> {
    keyed: Table<K, S>,
    unkeyed: Option<S>,
    closed: bool,
}

impl<T, K: Key> Stream<T, K> {
    /// Declares `window(all)`.
    #[inline(always)]
    pub fn all<'b, A: Aggregate<T>>(
        self,
        step: Step<'b>,
        state: &'b mut OpenAll<K, A::State>,
        aggregate: A,
    ) -> (All<'b, T, K, A>, Stream<K::With<A::Output>>) {
        let unkeyed = K::ABSENT.map(|_| state.unkeyed.take().unwrap_or_else(|| aggregate.empty()));
        (All { results: Results::new(step, aggregate), state, unkeyed }, step.yields())
    }
}

pub struct All<'b, T, K, A: Aggregate<T>> {
    results: Results<'b, T, A>,
    state: &'b mut OpenAll<K, A::State>,
    /// Taken out of the state for the batch, so that it can stay in a register.
    unkeyed: Option<A::State>,
}

impl<T, K: Key, A: Aggregate<T>> All<'_, T, K, A> {
    #[inline(always)]
    pub fn push<N>(&mut self, record: T, stamp: Stamp<'_, K>, _next: &mut N) -> Flow {
        let aggregate = &mut self.results.aggregate;
        let state = match K::ABSENT {
            Some(_) => self.unkeyed.get_or_insert_with(|| aggregate.empty()),
            None => self.state.keyed.entry(stamp.key, || aggregate.empty()),
        };
        aggregate.add(state, record);
        Ok(())
    }

    #[inline(always)]
    pub fn advance(&mut self, next: &mut impl Next<K::With<A::Output>>) -> Flow {
        let progress = self.results.step.input_progress();
        self.results.step.publish(progress);
        self.state.unkeyed = self.unkeyed.take();
        if progress.motion != Motion::Ended || std::mem::replace(&mut self.state.closed, true) {
            return Ok(());
        }
        let mut keyed = std::mem::take(&mut self.state.keyed);
        let stamp = Stamp::on_time(AFTER_INPUT, self.results.step.id);
        for (key, state) in keyed.drain().chain(K::ABSENT.zip(self.state.unkeyed.take())) {
            self.results.emit(key, stamp, state, next)?;
        }
        Ok(())
    }
}
