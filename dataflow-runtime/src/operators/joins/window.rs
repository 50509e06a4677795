//! `window_join`: time windows that gather both sides, and emit every pair when they close.

use super::{Owners, Pairs};
use crate::operators::firing::Firing;
use crate::operators::windows::timed::{OpenWindows, Overlap, TimeWindows};
use crate::protocol::{Aggregate, Either, Flow, Next, Rejects, Stamp, Step, Stream};
use crate::state::Key;
use crate::time::Window;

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
        O: Overlap<Either<A, B>>,
        F: Fn(A) -> X,
        G: Fn(B) -> Y,
    >(
        self,
        step: Step<'b>,
        state: &'b mut OpenWindows<K, (Vec<X>, Vec<Y>)>,
        overlap: O,
        own_left: F,
        own_right: G,
    ) -> (
        WindowJoin<TimeWindows<'b, Either<A, B>, K, Owners<F, G>, O>>,
        Stream<(K::Owned, Window, X, Y)>,
    ) {
        let (windows, _) = self.time_windows(step, state, overlap, Owners(own_left, own_right));
        (WindowJoin(windows), step.yields())
    }
}

pub struct WindowJoin<W>(W);

impl<W: Rejects> Rejects for WindowJoin<W> {
    type Rejected = W::Rejected;
}

impl<T, K: Key, X, Y, G, O: Overlap<T>> WindowJoin<TimeWindows<'_, T, K, G, O>>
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
        next: &mut impl Next<(K::Owned, Window, X, Y)>,
        _late: &mut impl Next<T>,
    ) -> Flow
    where
        X: Pairs,
        Y: Pairs,
    {
        self.0.fire(|results, key, (window, time), (lefts, rights)| {
            Firing::of(results.step).fires(time, &key);
            for left in &lefts {
                results.step.check_cancelled()?;
                for right in &rights {
                    results.emitted.add(1);
                    let pair = (key.clone().into_owned(), window, left.clone(), right.clone());
                    next(pair, Stamp::on_time(time, results.step.id))?;
                }
            }
            Ok(())
        })
    }
}
