//! `window(all)`: one window, which the end of the input closes.

use super::Results;
use crate::engine::Timing;
use crate::keys::{Key, OpenTotals, Totals};
use crate::operators::aggregates::Aggregate;
use crate::time::{AFTER_INPUT, Motion};
use crate::wiring::{Flow, Next, Setup, Stamp, Step, Stream};

/// The aggregate so far, for each key.
pub fn all<K, S>(mut setup: Setup<'_>) -> OpenAll<K, S> {
    setup.timing(Timing::Publishes);
    OpenAll { totals: Totals::default(), closed: false }
}

pub struct OpenAll<K, S> {
    totals: Totals<K, S>,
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
        let (totals, closed) = (state.totals.open(|| aggregate.empty()), &mut state.closed);
        (All { results: Results::new(step, aggregate), totals, closed }, step.yields())
    }
}

pub struct All<'b, T, K, A: Aggregate<T>> {
    results: Results<'b, T, A>,
    totals: OpenTotals<'b, K, A::State>,
    closed: &'b mut bool,
}

impl<T, K: Key, A: Aggregate<T>> All<'_, T, K, A> {
    #[inline(always)]
    pub fn push<N>(&mut self, record: T, stamp: Stamp<'_, K>, _next: &mut N) -> Flow {
        self.totals.add(stamp.key, &mut self.results.aggregate, record);
        Ok(())
    }

    #[inline(always)]
    pub fn advance(&mut self, next: &mut impl Next<K::With<A::Output>>) -> Flow {
        let progress = self.results.step.input_progress();
        self.results.step.publish(progress);

        if progress.motion != Motion::Ended || std::mem::replace(self.closed, true) {
            return Ok(());
        }

        let stamp = Stamp::on_time(AFTER_INPUT, self.results.step.id);
        for (key, state) in self.totals.drain() {
            self.results.emit(key, stamp, state, next)?;
        }
        Ok(())
    }
}

#[cfg(feature = "checkpoint")]
const _: () = {
    use crate::checkpoint::{Outcome, Persist, Saved, SavedKey, Shelf};

    impl<K: SavedKey, S: Saved> Persist for OpenAll<K, S> {
        fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
            shelf.setting("one window");
            shelf.holds::<S>("state");
            shelf.highest(&mut self.closed)?;
            self.totals.persist(shelf)
        }
    }
};
