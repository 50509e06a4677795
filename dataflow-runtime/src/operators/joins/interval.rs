//! `interval_join`. A pair is emitted when its second record comes, with the later of their times.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Owners, Pairs};
use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::protocol::{Either, Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{Key, Outcome, Persist, Saved, SavedKey, StateVisitor, Table, Timeline, Timers};
use crate::time::has_passed;

/// The most milliseconds for which a record is kept after its last partner could come.
const MAX_SLACK: i64 = 1024;

/// A bound of the range: a duration with a sign.
#[derive(Clone)]
pub struct Offset(i64, Duration);

/// `-duration`.
pub fn before(duration: Duration) -> Offset {
    Offset(-1, duration)
}

/// `duration`.
pub fn after(duration: Duration) -> Offset {
    Offset(1, duration)
}

/// The records that may still find a partner.
pub fn interval_join<K, X, Y>(
    mut setup: Setup<'_>,
    range: impl RangeBounds<Offset>,
) -> Partners<K, X, Y> {
    setup.timing(Timing::Originates);
    let mut millis = |bound: Bound<&Offset>, inward: i64| match bound {
        Bound::Included(Offset(sign, duration)) => sign * setup.millis("a bound", *duration),
        Bound::Excluded(Offset(sign, duration)) => {
            sign * setup.millis("a bound", *duration) + inward
        }
        Bound::Unbounded => -inward * i64::MAX,
    };
    let (lower, upper) = (millis(range.start_bound(), 1), millis(range.end_bound(), -1));
    if lower > upper {
        setup.refuse(format_args!("the range from {lower}ms to {upper}ms is empty"));
    }
    Partners {
        lower,
        upper,
        slack: (1 << (upper.saturating_sub(lower) / 2).clamp(1, MAX_SLACK).ilog2()) - 1,
        clock: Clock::default(),
        sides: Table::default(),
        timers: Timers::default(),
    }
}

pub struct Partners<K, X, Y> {
    /// The range of a right record's time, less its left partner's.
    lower: i64,
    upper: i64,
    /// Low bits that are set in every timer. Records stay a little longer, and leave in groups.
    slack: i64,
    clock: Clock,
    sides: Table<K, Sides<X, Y>>,
    timers: Timers<K>,
}

#[derive(Serialize, Deserialize)]
struct Sides<X, Y> {
    left: Side<X>,
    right: Side<Y>,
    /// The time of this key's timer, by which a record has no more partners to come.
    timer: Option<i64>,
}

/// Records in order of time.
#[derive(Serialize, Deserialize)]
struct Side<R>(Timeline<R>);

impl<R> Side<R> {
    /// Those whose time, less `time`, is in `range`.
    #[inline]
    fn near(&self, time: i64, range: RangeInclusive<i64>) -> impl Iterator<Item = (i64, &R)> {
        let (start, end) = range.into_inner();
        // The sums may be beyond the ends of `i64`.
        let times = i128::from(time) + i128::from(start)..=i128::from(time) + i128::from(end);
        let later = self.0.iter_from(time.saturating_add(start));
        later.take_while(move |&(held, _)| times.contains(&held.into()))
    }

    /// Drops the records whose partners lie at most `reach` after them, behind the watermark.
    /// Returns when the next one can go.
    fn expire(&mut self, reach: i64, watermark: i64) -> Option<i64> {
        let has_expired = |time: i64, _: &R| has_passed(watermark, time.saturating_add(reach));
        while self.0.pop_first_if(has_expired).is_some() {}
        self.0.first().map(|(time, _)| time.saturating_add(reach))
    }
}

impl<A, B, K: Key> Stream<Either<A, B>, K> {
    /// Declares `interval_join`.
    #[inline(always)]
    pub fn interval_join<'b, X: Pairs, Y: Pairs, F: Fn(A) -> X, G: Fn(B) -> Y>(
        self,
        step: Step<'b>,
        state: &'b mut Partners<K, X, Y>,
        own_left: F,
        own_right: G,
    ) -> (IntervalJoin<'b, Either<A, B>, K, X, Y, F, G>, Stream<(K::Owned, X, Y)>) {
        let owners = Owners(own_left, own_right);
        (
            IntervalJoin { step, emitted: step.tally(), state, owners, records: PhantomData },
            step.yields(),
        )
    }
}

pub struct IntervalJoin<'b, T, K, X, Y, F, G> {
    step: Step<'b>,
    emitted: Tally<'b>,
    state: &'b mut Partners<K, X, Y>,
    owners: Owners<F, G>,
    records: PhantomData<fn(T)>,
}

impl<T, K, X, Y, F, G> Rejects for IntervalJoin<'_, T, K, X, Y, F, G> {
    type Rejected = T;
}

impl<A, B, K: Key, X, Y, F: Fn(A) -> X, G: Fn(B) -> Y>
    IntervalJoin<'_, Either<A, B>, K, X, Y, F, G>
{
    #[inline]
    pub fn push(
        &mut self,
        record: Either<A, B>,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<(K::Owned, X, Y)>,
        late: &mut impl Next<Either<A, B>>,
    ) -> Flow
    where
        X: Pairs,
        Y: Pairs,
    {
        let Partners { lower, upper, slack, clock, sides, timers } = self.state;
        let (lower, upper, time) = (*lower, *upper, stamp.time);
        if clock.has_passed(stamp.watermark, time) {
            return self.step.late(record, stamp, late);
        }
        let mut emit = |partner_time: i64, left: &X, right: &Y| {
            self.emitted.add(1);
            let pair = (stamp.key.clone().into_owned(), left.clone(), right.clone());
            next(pair, Stamp::on_time(time.max(partner_time), self.step.id))
        };
        let sides = sides.entry(stamp.key, || Sides {
            left: Side(Timeline::default()),
            right: Side(Timeline::default()),
            timer: None,
        });
        let reach = match self.owners.own(record) {
            Either::Left(left) => {
                sides
                    .right
                    .near(time, lower..=upper)
                    .try_for_each(|(at, right)| emit(at, &left, right))?;
                sides.left.0.insert(time, left);
                upper
            }
            Either::Right(right) => {
                sides
                    .left
                    .near(time, -upper..=-lower)
                    .try_for_each(|(at, left)| emit(at, left, &right))?;
                sides.right.0.insert(time, right);
                -lower
            }
        };
        let expiry = time.saturating_add(reach) | *slack;
        if sides.timer.is_none_or(|timer| expiry < timer) {
            sides
                .timer
                .replace(expiry)
                .into_iter()
                .for_each(|timer| timers.cancel(timer, stamp.key));
            timers.set(expiry, stamp.key, ());
        }
        Ok(())
    }

    #[inline]
    pub fn advance<N>(&mut self, _next: &mut N, _late: &mut impl Next<Either<A, B>>) -> Flow {
        let Partners { lower, upper, slack, clock, sides: by_key, timers } = self.state;
        let watermark = clock.advance(self.step);
        while let Some((_, keys)) = timers.pop_due(watermark) {
            for (key, ()) in keys {
                let Some(sides) = by_key.get_mut(&key) else { continue };
                let expiries =
                    [sides.left.expire(*upper, watermark), sides.right.expire(-*lower, watermark)];
                sides.timer = expiries.into_iter().flatten().min().map(|time| time | *slack);
                match sides.timer {
                    Some(timer) => timers.set(timer, &key, ()),
                    None => drop(by_key.remove(&key)),
                }
            }
        }
        // Nothing is emitted by the passing of time, so nothing is due.
        clock.publish(self.step, None, false);
        Ok(())
    }
}

impl<K: SavedKey, X: Saved, Y: Saved> Persist for Partners<K, X, Y> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(format_args!("a range from {}ms to {}ms", self.lower, self.upper));
        visitor.holds::<(X, Y)>("records");
        self.clock.persist(visitor)?;
        self.sides.persist(visitor)?;
        self.timers.persist(visitor)
    }
}
