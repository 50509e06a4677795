//! `latest_join`. Left records come out in order of time, once the watermark has passed them.

use std::marker::PhantomData;

use super::{Owners, Pairs};
use crate::Either;
use crate::engine::Timing;
use crate::keys::{Key, Table};
use crate::metrics::Tally;
use crate::operators::Rejects;
use crate::time::{Clock, Hold, has_passed};
use crate::wiring::{Flow, Next, Setup, Stamp, Step, Stream};

/// The records that wait for the watermark, and each key's last right record.
pub fn latest_join<K, X, Y>(mut setup: Setup<'_>) -> Latest<K, X, Y> {
    setup.timing(Timing::Originates);
    Latest { clock: Clock::default(), hold: Hold::default(), latest: Table::default() }
}

pub struct Latest<K, X, Y> {
    clock: Clock,
    hold: Hold<(K, Either<X, Y>)>,
    latest: Table<K, Option<Y>>,
}

impl<A, B, K: Key> Stream<Either<A, B>, K> {
    /// Declares `latest_join`.
    #[inline(always)]
    pub fn latest_join<'b, X, Y: Pairs, F: Fn(A) -> X, G: Fn(B) -> Y>(
        self,
        step: Step<'b>,
        state: &'b mut Latest<K, X, Y>,
        own_left: F,
        own_right: G,
    ) -> (LatestJoin<'b, Either<A, B>, K, X, Y, F, G>, Stream<(K::Owned, X, Option<Y>)>) {
        let owners = Owners(own_left, own_right);
        (
            LatestJoin { step, emitted: step.tally(), state, owners, records: PhantomData },
            step.yields(),
        )
    }
}

pub struct LatestJoin<'b, T, K, X, Y, F, G> {
    step: Step<'b>,
    emitted: Tally<'b>,
    state: &'b mut Latest<K, X, Y>,
    owners: Owners<F, G>,
    records: PhantomData<fn(T)>,
}

impl<T, K, X, Y, F, G> Rejects for LatestJoin<'_, T, K, X, Y, F, G> {
    type Rejected = T;
}

impl<A, B, K: Key, X, Y, F: Fn(A) -> X, G: Fn(B) -> Y> LatestJoin<'_, Either<A, B>, K, X, Y, F, G> {
    #[inline(always)]
    pub fn push<N>(
        &mut self,
        record: Either<A, B>,
        stamp: Stamp<'_, K>,
        _next: &mut N,
        late: &mut impl Next<Either<A, B>>,
    ) -> Flow {
        if self.state.clock.has_passed(stamp.watermark, stamp.time) {
            return self.step.late(record, stamp, late);
        }
        // A left record sees the right records of its own time.
        let goes_last = matches!(record, Either::Left(_));
        self.state.hold.push(
            stamp.time,
            goes_last,
            stamp.origin,
            (stamp.key.clone(), self.owners.own(record)),
        );
        Ok(())
    }

    #[inline]
    pub fn advance(
        &mut self,
        next: &mut impl Next<(K::Owned, X, Option<Y>)>,
        _late: &mut impl Next<Either<A, B>>,
    ) -> Flow
    where
        Y: Pairs,
    {
        let Latest { clock, hold, latest } = self.state;
        let watermark = clock.advance(self.step);
        while let Some(held) = hold.pop_if(|time| has_passed(watermark, time)) {
            match held.value {
                (key, Either::Right(right)) => *latest.entry(&key, || None) = Some(right),
                (key, Either::Left(left)) => {
                    let right = latest.get_mut(&key).and_then(|right| right.clone());
                    self.emitted.add(1);
                    next((key.into_owned(), left, right), Stamp::on_time(held.time, self.step.id))?;
                }
            }
        }
        clock.publish(self.step, hold.earliest(), true);
        Ok(())
    }
}

#[cfg(feature = "checkpoint")]
const _: () = {
    use crate::checkpoint::{Outcome, Persist, Saved, SavedKey, Shelf};

    impl<K: SavedKey, X: Saved, Y: Saved> Persist for Latest<K, X, Y> {
        fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
            shelf.holds::<(X, Y)>("records");
            self.clock.persist(shelf)?;
            self.hold.persist(shelf)?;
            self.latest.persist(shelf)
        }
    }
};
