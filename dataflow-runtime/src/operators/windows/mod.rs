//! Windows. Each is one operator with the aggregate after it.
//!
//! Results come in the order of their windows' ends. See [`Firing`] for that of their keys.

mod all;
mod counted;
mod early;
pub(super) mod grid;
pub(super) mod panes;
mod sessions;
mod sessions_by_key;
mod sliding;
pub(super) mod timed;

use std::marker::PhantomData;

use crate::metrics::Tally;
use crate::operators::firing::Firing;
use crate::protocol::{Aggregate, Flow, Next, Stamp, Step};
use crate::state::Key;
use crate::time::Window;

/// What an expansion makes windows' state with.
pub(crate) mod setup {
    pub use super::all::all;
    pub use super::counted::count_windows;
    pub use super::early::early;
    pub use super::grid::{Grid, sliding, tumbling, uneven};
    pub use super::sessions::sessions;
    pub use super::sliding::sliding_panes;
    pub use super::timed::{Sliding, Tumbling, time_windows};
}

/// What every window operator has: its aggregate, and the way it emits results.
pub(super) struct Results<'b, T, A> {
    pub step: Step<'b>,
    pub emitted: Tally<'b>,
    aggregate: A,
    records: PhantomData<fn(T)>,
}

impl<'b, T, A: Aggregate<T>> Results<'b, T, A> {
    #[inline(always)]
    fn new(step: Step<'b>, aggregate: A) -> Self {
        Self { step, emitted: step.tally(), aggregate, records: PhantomData }
    }

    /// Emits the result of a time window, whose last time is `time`.
    #[inline]
    fn emit_window<K: Key>(
        &mut self,
        key: K,
        (window, time): (Window, i64),
        state: A::State,
        next: &mut impl Next<K::WithWindow<A::Output>>,
    ) -> Flow {
        Firing::of(self.step).fires(time, &key);
        let Some(value) = self.finish(state)? else { return Ok(()) };
        next(key.with_window(window, value), Stamp::on_time(time, self.step.id))
    }

    /// Emits the result of a window that has no times of its own.
    #[inline(always)]
    fn emit<K: Key>(
        &mut self,
        key: K,
        stamp: Stamp<'_>,
        state: A::State,
        next: &mut impl Next<K::With<A::Output>>,
    ) -> Flow {
        self.finish(state)?.map_or(Ok(()), |value| next(key.with(value), stamp))
    }

    #[inline(always)]
    fn finish(&mut self, state: A::State) -> Flow<Option<A::Output>> {
        self.step.check_cancelled()?;
        let value = self.aggregate.finish(state)?;
        self.emitted.add(value.is_some().into());
        Ok(value)
    }
}
