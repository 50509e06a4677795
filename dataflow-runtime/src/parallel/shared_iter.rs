//! `iter` in a parallel job: the workers of the leader's process take turns to draw from it.

use std::iter::{Copied, Take};
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex};
use std::{slice, vec};

use super::lock;
use super::shift::{Drawn, Shift};
use crate::engine::Turn;
use crate::sources::values::{may_block, skip};
use crate::wiring::{Flow, Next, Setup, Step, Stream};

pub struct SharedIter<I>(Arc<Mutex<Cursor<I>>>);

struct Cursor<I> {
    items: I,
    has_ended: bool,
    /// The number of the next chunk.
    next_number: u64,
    /// The last round in which it has paused.
    paused_in: Option<u64>,
}

impl<I> Clone for SharedIter<I> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// The items of an iterator.
pub fn shared_iter<I: IntoIterator>(mut setup: Setup<'_>, items: I) -> SharedIter<I::IntoIter> {
    setup.polled_input();
    let cursor =
        Cursor { items: items.into_iter(), has_ended: false, next_number: 0, paused_in: None };
    SharedIter(Arc::new(Mutex::new(cursor)))
}

/// A way to take a worker's portion off the front of an iterator.
pub trait Portioning<I: Iterator> {
    type Portion: Iterator<Item = I::Item>;

    /// A portion of at most `limit` items, and its length.
    fn take(items: &mut I, limit: usize) -> (Self::Portion, usize);
}

/// Works for any iterator.
pub struct ByCollecting;

impl<I: Iterator> Portioning<I> for ByCollecting {
    type Portion = vec::IntoIter<I::Item>;

    fn take(items: &mut I, limit: usize) -> (Self::Portion, usize) {
        let portion = Vec::from_iter(items.take(limit)).into_iter();
        let length = portion.len();
        (portion, length)
    }
}

/// For an iterator that knows its length, and skips at no cost and with no effect.
pub struct BySkipping;

impl<I: Iterator + Clone> Portioning<I> for BySkipping {
    type Portion = Take<I>;

    fn take(items: &mut I, limit: usize) -> (Take<I>, usize) {
        let (portion, length) = (items.clone().take(limit), limit.min(items.size_hint().0));
        skip(items, limit as u64);
        (portion, length)
    }
}

/// Picks the way for an iterator by its type, through method resolution.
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

portions!(ByCollecting: &SharedIter<T>);
portions!(BySkipping: SharedIter<Range<T>>, SharedIter<RangeInclusive<T>>);
portions!(BySkipping: SharedIter<slice::Iter<'_, T>>, SharedIter<Copied<slice::Iter<'_, T>>>);

/// The way to portion `items`, a reference to a [`SharedIter`].
#[doc(hidden)]
#[macro_export]
macro_rules! __portions {
    ($items:ident) => {{
        use $crate::wiring::Portions as _;
        (&*$items).dataflow_portions()
    }};
}

impl<'b> Step<'b> {
    /// Declares a shared iterator.
    #[inline(always)]
    pub fn shared_iter<I: Iterator, W: Portioning<I>>(
        self,
        shift: Shift<'b>,
        way: W,
        items: &'b mut SharedIter<I>,
    ) -> (IterSource<'b, I, W>, Stream<I::Item>) {
        (IterSource { step: self, shift, _way: way, items }, self.yields())
    }
}

pub struct IterSource<'b, I, W> {
    step: Step<'b>,
    shift: Shift<'b>,
    _way: W,
    items: &'b SharedIter<I>,
}

impl<I: Iterator, W: Portioning<I>> IterSource<'_, I, W> {
    /// Draws a chunk, and then feeds it to `next` while others draw theirs.
    #[inline(always)]
    pub fn feed(&mut self, mut next: impl Next<I::Item>) -> Flow {
        self.step.batch.feed(
            #[inline(always)]
            |turn, stamp| {
                let Some(portion) = self.draw(turn) else { return Ok(()) };
                for item in portion {
                    next(item, stamp)?;
                }
                Ok(())
            },
        )
    }

    #[inline(never)]
    fn draw(&self, turn: Turn) -> Option<W::Portion> {
        let Cursor { items, has_ended, next_number, paused_in } = &mut *lock(&self.items.0);
        if *next_number == 0 {
            let skipped = self.step.worker().inputs.borrow()[turn.input].resumes_after;
            self.step.call(|| skip(items, skipped));
        }
        let (pauses, desk) = (may_block(items), self.shift.desk);
        let limit = if pauses { 1 } else { turn.limit };
        // Waiting twice in a round would hold back the item that another worker has just drawn.
        if *has_ended || pauses && paused_in.replace(desk.rounds.get()) == Some(desk.rounds.get()) {
            return None;
        }
        let drawn = Drawn { number: *next_number, records: 0, ended: false, pauses };
        *next_number += 1;
        desk.drawn.set(Some(drawn));
        let (portion, records) = self.step.call(|| W::take(items, limit));
        *has_ended = records < limit;
        desk.drawn.set(Some(Drawn { records, ended: *has_ended, ..drawn }));
        self.step.counters().emitted.add(records as u64);
        Some(portion)
    }
}
