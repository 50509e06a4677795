//! `iter` in a parallel job: the workers of the leader's process take turns to draw from it.

use std::sync::{Arc, Mutex, PoisonError};

use super::shift::{Drawn, Shift};
use crate::engine::Turn;
use crate::wiring::{Flow, Next, Setup, Step, Stream};

pub struct SharedIter<I>(Arc<Mutex<Cursor<I>>>);

struct Cursor<I> {
    items: std::iter::Fuse<I>,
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
    let cursor = Cursor { items: items.into_iter().fuse(), next_number: 0, paused_in: None };
    SharedIter(Arc::new(Mutex::new(cursor)))
}

impl<'b> Step<'b> {
    /// Declares a shared iterator.
    #[inline(always)]
    pub fn shared_iter<I: Iterator>(
        self,
        shift: Shift<'b>,
        items: &'b mut SharedIter<I>,
    ) -> (IterSource<'b, I>, Stream<I::Item>) {
        (IterSource { step: self, shift, items }, self.yields())
    }
}

pub struct IterSource<'b, I> {
    step: Step<'b>,
    shift: Shift<'b>,
    items: &'b SharedIter<I>,
}

impl<I: Iterator> IterSource<'_, I> {
    /// Draws a chunk, and then feeds it to `next` while others draw theirs.
    #[inline(always)]
    pub fn feed(&mut self, mut next: impl Next<I::Item>) -> Flow {
        self.step.batch.feed(
            #[inline(always)]
            |turn, stamp| {
                let chunk = self.draw(turn);
                self.step.counters().emitted.add(chunk.len() as u64);
                chunk.into_iter().try_for_each(
                    #[inline(always)]
                    |item| next(item, stamp),
                )
            },
        )
    }

    #[inline(never)]
    fn draw(&self, turn: Turn) -> Vec<I::Item> {
        let Cursor { items, next_number, paused_in } =
            &mut *self.items.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *next_number == 0 {
            let skipped = self.step.worker().inputs.borrow()[turn.input].resumes_after;
            self.step.call(|| crate::sources::values::skip(items, skipped));
        }
        // One that knows nothing of its length may be waiting on something, as a receiver's does.
        let pauses = items.size_hint() == (0, None);
        let limit = if pauses { 1 } else { turn.limit };
        let round = self.shift.desk.rounds.get();
        if pauses && paused_in.replace(round) == Some(round) {
            // Waiting here would hold back the item that another worker has just drawn.
            return Vec::new();
        }
        let drawn = Drawn { number: *next_number, records: 0, ended: false, pauses };
        *next_number += 1;
        self.shift.desk.drawn.set(Some(drawn));
        let chunk: Vec<_> = self.step.call(|| items.take(limit).collect());
        self.shift.desk.drawn.set(Some(Drawn {
            records: chunk.len() as u64,
            ended: chunk.len() < limit,
            ..drawn
        }));
        chunk
    }
}
