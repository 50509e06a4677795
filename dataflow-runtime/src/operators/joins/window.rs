//! `window_join`: time windows that gather both sides, and emit every pair when they close.

use std::marker::PhantomData;

use super::outer::JoinKind;
use super::{Owners, Pairs};
use crate::operators::firing::Firing;
use crate::operators::windows::grid::Grid;
use crate::operators::windows::timed::{OpenWindows, Overlap, TimeWindows, time_windows};
use crate::protocol::{Aggregate, Either, Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{Format1, Key, Outcome, Persist, Saved, SavedKey, StateVisitor};
use crate::time::Window;

/// Both sides of the open windows.
pub fn window_join<K, X, Y, M>(grid: Grid, setup: Setup<'_>, _outer: M) -> JoinWindows<K, X, Y, M> {
    JoinWindows(time_windows(grid, setup), PhantomData)
}

pub struct JoinWindows<K, X, Y, M>(OpenWindows<K, (Vec<X>, Vec<Y>)>, PhantomData<M>);

impl<A, B, X, Y, F: Fn(A) -> X, G: Fn(B) -> Y> Aggregate<Either<A, B>> for Owners<F, G> {
    type State = (Vec<X>, Vec<Y>);
    type Output = Self::State;

    fn empty(&self) -> Self::State {
        (Vec::new(), Vec::new())
    }

    #[inline]
    fn add(&mut self, (lefts, rights): &mut Self::State, record: Either<A, B>) {
        match self.own(record) {
            Either::Left(left) => lefts.push(left),
            Either::Right(right) => rights.push(right),
        }
    }

    fn finish(&mut self, sides: Self::State) -> Flow<Option<Self::State>> {
        Ok(Some(sides))
    }
}

impl<A, B, K: Key> Stream<Either<A, B>, K> {
    /// Declares `window_join`.
    #[inline(always)]
    pub fn window_join<
        'b,
        X: Pairs,
        Y: Pairs,
        M: JoinKind,
        O: Overlap<Either<A, B>>,
        F: Fn(A) -> X,
        G: Fn(B) -> Y,
    >(
        self,
        step: Step<'b>,
        state: &'b mut JoinWindows<K, X, Y, M>,
        overlap: O,
        own_left: F,
        own_right: G,
    ) -> (
        WindowJoin<TimeWindows<'b, Either<A, B>, K, Owners<F, G>, O>, M>,
        Stream<(K::Owned, Window, M::Left<X>, M::Right<Y>)>,
    ) {
        let (windows, _) =
            self.time_windows(step, &mut state.0, overlap, Owners(own_left, own_right));
        (WindowJoin(windows, PhantomData), step.yields())
    }
}

pub struct WindowJoin<W, M>(W, PhantomData<M>);

impl<W: Rejects, M> Rejects for WindowJoin<W, M> {
    type Rejected = W::Rejected;
}

impl<T, K: Key, X, Y, G, O: Overlap<T>, M: JoinKind> WindowJoin<TimeWindows<'_, T, K, G, O>, M>
where
    G: Aggregate<T, State = (Vec<X>, Vec<Y>)>,
{
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut N,
        late: &mut impl Next<T>,
    ) -> Flow {
        self.0.push(record, stamp, next, late)
    }

    #[inline]
    pub fn advance(
        &mut self,
        next: &mut impl Next<(K::Owned, Window, M::Left<X>, M::Right<Y>)>,
        _late: &mut impl Next<T>,
    ) -> Flow
    where
        X: Pairs,
        Y: Pairs,
    {
        self.0.fire(|results, key, (window, time), (lefts, rights)| {
            Firing::of(results.step).fires(time, &key);
            for left in or_missing(&lefts) {
                results.step.check_cancelled()?;
                for right in or_missing(&rights) {
                    let Some((left, right)) = M::sides(left.cloned(), right.cloned()) else {
                        continue;
                    };
                    results.emitted.add(1);
                    let pair = (key.clone().into_owned(), window, left, right);
                    next(pair, Stamp::on_time(time, results.step.id))?;
                }
            }
            Ok(())
        })
    }
}

/// Each record of one side, or one `None` if it has none.
#[inline(always)]
fn or_missing<R>(records: &[R]) -> impl Iterator<Item = Option<&R>> {
    (0..records.len().max(1)).map(|index| records.get(index))
}

impl<K: SavedKey, X: Saved, Y: Saved, M> Persist for JoinWindows<K, X, Y, M> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.0.persist(visitor)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        self.0.read_format_1(old)
    }
}
