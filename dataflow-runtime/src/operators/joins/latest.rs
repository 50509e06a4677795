//! `latest_join`. Left records come out in order of time, once the watermark has passed them.

use std::marker::PhantomData;
use std::time::Duration;

use super::{Owners, Pairs};
use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::operators::expiry::Expiry;
use crate::operators::firing::Firing;
use crate::protocol::{Either, Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{
    AsIs, Format1, Key, Keyed, Outcome, Persist, ReorderBuffer, Saved, SavedKey, StateVisitor,
};
use crate::time::has_passed;

/// The records that wait for the watermark, and each key's last right record.
pub fn latest_join<K, X, Y>(mut setup: Setup<'_>) -> Latest<K, X, Y> {
    setup.timing(Timing::Originates);
    let (buffer, late_updates) = (ReorderBuffer::default(), ReorderBuffer::default());
    Latest { clock: Clock::default(), buffer, late_updates, latest: Keyed::default(), expiry: None }
}

pub struct Latest<K, X, Y> {
    clock: Clock,
    buffer: ReorderBuffer<K, Either<X, Y>>,
    /// Late right records with their own times. Each waits at the first time that its watermark
    /// had not passed, so which left records see it does not depend on how the inputs interleave.
    late_updates: ReorderBuffer<K, (i64, Y)>,
    /// Each with its time.
    latest: Keyed<K, (i64, Y)>,
    expiry: Option<Expiry<K>>,
}

impl<K, X, Y> Latest<K, X, Y> {
    /// Frees a key that has had no record on either side for so long.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { expiry: Some(Expiry::after(ttl)), ..self }
    }
}

/// Notes that a key has a record at `time`, and forgets what it had if that has expired.
#[inline(always)]
fn renew<K: Key, V>(expiry: &mut Option<Expiry<K>>, latest: &mut Keyed<K, V>, key: &K, time: i64) {
    if expiry.as_mut().is_some_and(|expiry| expiry.renew(key, time, time)) {
        latest.remove(key);
    }
}

/// Makes `right` the latest record of its key, unless there is a newer one.
#[inline(always)]
fn update<K: Key, Y>(latest: &mut Keyed<K, (i64, Y)>, key: &K, right: (i64, Y)) {
    match latest.get_mut(key) {
        Some(held) if held.0 > right.0 => {}
        Some(held) => *held = right,
        None => _ = latest.entry(key, || right),
    }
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
        // Of a key's right records with one time, the last counts.
        step.sees_order();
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
    ) -> Flow
    where
        B: Pairs,
    {
        if self.state.clock.has_passed(stamp.watermark, stamp.time) {
            if let Either::Right(right) = &record {
                let from = self.state.clock.watermark.max(stamp.watermark).saturating_add(1);
                let update = (stamp.time, (self.owners.1)(right.clone()));
                self.state.late_updates.push(from, false, stamp.origin, stamp.key.clone(), update);
            }
            return self.step.late(record, stamp, late);
        }
        // A left record sees the right records of its own time.
        let goes_last = matches!(record, Either::Left(_));
        let (key, record) = (stamp.key.clone(), self.owners.own(record));
        self.state.buffer.push(stamp.time, goes_last, stamp.origin, key, record);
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
        let Latest { clock, buffer, late_updates, latest, expiry } = self.state;
        let watermark = clock.advance(self.step);
        let (firing, mut ties) = (Firing::of(self.step), Vec::new());
        let mut join = std::convert::identity(
            #[inline(always)]
            |key: K, left, time, latest: &mut Keyed<K, (i64, Y)>| {
                firing.fires(time, &key);
                let right = latest.get(&key).map(|(_, right)| right.clone());
                self.emitted.add(1);
                next((key.into_owned(), left, right), Stamp::on_time(time, self.step.id))
            },
        );
        buffer.drain_due(
            |time| has_passed(watermark, time),
            #[inline(always)]
            |held, is_followed| {
                let is_tied = firing.is_ordered::<K>() && (is_followed || !ties.is_empty());
                if !late_updates.is_empty() {
                    apply_until(held.time, late_updates, latest, expiry);
                }
                renew(expiry, latest, &held.key, held.time);
                match (held.key, held.value) {
                    (key, Either::Right(right)) => update(latest, &key, (held.time, right)),
                    (key, Either::Left(left)) if is_tied => ties.push((key, left)),
                    (key, Either::Left(left)) => join(key, left, held.time, latest)?,
                }
                if !ties.is_empty() && !is_followed {
                    let mut ties = firing.order(ties.drain(..));
                    ties.try_for_each(|(key, left)| join(key, left, held.time, latest))?;
                }
                Ok(())
            },
        )?;
        apply_until(watermark.saturating_add(1), late_updates, latest, expiry);
        if let Some(expiry) = expiry {
            expiry.sweep(watermark, |key| {
                latest.remove(key);
                true
            });
        }
        clock.publish(self.step, buffer.earliest(), true);
        Ok(())
    }
}

fn apply_until<K: Key, Y>(
    time: i64,
    late: &mut ReorderBuffer<K, (i64, Y)>,
    latest: &mut Keyed<K, (i64, Y)>,
    expiry: &mut Option<Expiry<K>>,
) {
    while let Some(held) = late.pop_if(|from| from <= time) {
        renew(expiry, latest, &held.key, held.time);
        update(latest, &held.key, held.value);
    }
}

impl<K: SavedKey, X: Saved, Y: Saved> Persist for Latest<K, X, Y> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.clock.persist(visitor)?;
        self.latest.persist::<AsIs>(visitor, "latest", |_, _| {})?;
        self.buffer.persist::<AsIs>(visitor, "waiting")?;
        self.late_updates.persist::<AsIs>(visitor, "late")?;
        self.expiry.as_mut().map_or(Ok(()), |expiry| expiry.persist(visitor))
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<(X, Y)>("records")?;
        self.clock.read_format_1(old)?;
        self.buffer.read_format_1(old, |record| record)?;
        // It has no times, so an entry counts as no older than any late record.
        let time = self.clock.watermark;
        old.keyed(|key: K, right: Option<Y>| {
            right.into_iter().for_each(|right| update(&mut self.latest, &key, (time, right)))
        })
    }
}
