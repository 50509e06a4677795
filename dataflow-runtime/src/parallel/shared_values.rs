//! `iter`, `stream` and `channel` in a parallel job: workers take portions off them in turn.

use std::iter::{Copied, Take};
use std::ops::{Range, RangeInclusive};
use std::task::{Context, Poll};
use std::{slice, vec};

use tokio::runtime::Handle;

use super::loan::{Loan, Shared};
use super::lock;
use super::shift::Shift;
use crate::engine::{Phase, Turn};
use crate::sources::values::{Items, Values};
use crate::wiring::{Flow, Next, Step, Stream};

/// A way to take a worker's portion off the front of a source.
pub trait Portioning<V: Values> {
    type Portion: Iterator<Item = V::Item>;

    /// At most `limit` values, how many they are, and whether more may come though none is ready.
    fn take(values: &mut V, limit: usize, cx: &mut Context<'_>) -> (Self::Portion, usize, bool);
}

/// Works for any source.
pub struct ByCollecting;

impl<V: Values> Portioning<V> for ByCollecting {
    type Portion = vec::IntoIter<V::Item>;

    fn take(values: &mut V, limit: usize, cx: &mut Context<'_>) -> (Self::Portion, usize, bool) {
        let (mut portion, mut is_pending) = (Vec::new(), false);
        while portion.len() < limit {
            let polled = values.poll_next(cx);
            is_pending = polled.is_pending();
            let Poll::Ready(Some(value)) = polled else { break };
            portion.push(value);
        }
        let length = portion.len();
        (portion.into_iter(), length, is_pending)
    }
}

/// For an iterator that knows its length, and skips at no cost and with no effect.
pub struct BySkipping;

impl<I: Iterator + Clone> Portioning<Items<I>> for BySkipping {
    type Portion = Take<I>;

    fn take(items: &mut Items<I>, limit: usize, _: &mut Context<'_>) -> (Take<I>, usize, bool) {
        let (portion, length) = (items.0.clone().take(limit), limit.min(items.0.size_hint().0));
        items.skip(limit as u64);
        (portion, length, false)
    }
}

/// Picks the way for a source by its type, through method resolution.
pub trait Portions {
    /// By collecting, or by skipping.
    type Way;

    /// That way.
    fn dataflow_portions(&self) -> Self::Way;
}

macro_rules! portions {
    ($way:ident: $($receiver:ty),*) => {$(
        impl<T> Portions for $receiver {
            type Way = $way;

            fn dataflow_portions(&self) -> $way {
                $way
            }
        }
    )*};
}

type Iter<I> = Shared<Option<Items<I>>>;

portions!(ByCollecting: &Shared<T>);
portions!(BySkipping: Iter<Range<T>>, Iter<RangeInclusive<T>>);
portions!(BySkipping: Iter<slice::Iter<'_, T>>, Iter<Copied<slice::Iter<'_, T>>>);

/// The way to portion `values`, a reference to a shared source.
#[doc(hidden)]
#[macro_export]
macro_rules! __portions {
    ($values:ident) => {{
        use $crate::wiring::Portions as _;
        (&*$values).dataflow_portions()
    }};
}

impl<'b> Step<'b> {
    /// Declares a shared source of values.
    #[inline(always)]
    pub fn shared_values<V: Values, W: Portioning<V>>(
        self,
        shift: Shift<'b>,
        way: W,
        state: &'b mut Shared<Option<V>>,
    ) -> (SharedValues<'b, V, W>, Stream<V::Item>) {
        (SharedValues { step: self, shift, _way: way, state }, self.yields())
    }
}

pub struct SharedValues<'b, V, W> {
    step: Step<'b>,
    shift: Shift<'b>,
    _way: W,
    state: &'b Shared<Option<V>>,
}

impl<V: Values, W: Portioning<V>> SharedValues<'_, V, W> {
    /// Draws a portion, and then feeds it to `next` while others draw theirs.
    #[inline(always)]
    pub fn feed(&mut self, mut next: impl Next<V::Item>) -> Flow {
        self.step.batch.feed(
            #[inline(always)]
            |turn, stamp| {
                let Some(portion) = self.draw(turn) else { return Ok(()) };
                for value in portion {
                    next(value, stamp)?;
                }
                Ok(())
            },
        )
    }

    #[inline(never)]
    fn draw(&self, turn: Turn) -> Option<W::Portion> {
        let &Loan { waker, is_first_chunk, give_back } = self.shift.loan?;
        let (step, mut state) = (self.step, lock(&self.state.0));
        state.take_if(|values| turn.closing && !values.close());
        let Some(values) = state.as_mut() else {
            give_back(Phase::Ended, false);
            return None;
        };
        if is_first_chunk {
            step.call(|| values.skip(step.worker().inputs.borrow()[turn.input].resumes_after));
        }
        // Waiting twice in a round would hold back the value that has just been drawn.
        let rests = values.may_block();
        let limit = if rests { 1 } else { turn.limit };
        let (cx, _entered) = (
            &mut Context::from_waker(waker),
            step.worker().runtime_for_futures().map(Handle::enter),
        );
        let (portion, length, is_pending) = step.call(|| W::take(values, limit, cx));
        step.counters().emitted.add(length as u64);
        let phase = Phase::after_polling(is_pending, length < limit);
        state.take_if(|_| phase == Phase::Ended);
        drop(state);
        give_back(phase, rests);
        Some(portion)
    }
}
