//! `interval_join`. A pair is emitted when its second record comes, with the later of their times.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use serde::{Deserialize, Serialize};

use super::outer::JoinKind;
use super::unmatched::Unmatched;
use super::{Owners, Pairs};
use crate::graph::Timing;
use crate::metrics::Tally;
use crate::operators::clock::Clock;
use crate::operators::firing::Firing;
use crate::operators::offset::Offset;
use crate::protocol::{Either, Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{
    AsIs, At, Format1, Key, Keyed, Outcome, Persist, Saved, SavedKey, StateVisitor, Timeline,
    Timers,
};
use crate::time::has_passed;

/// The most milliseconds for which a record is kept after its last partner could come.
const MAX_SLACK: i64 = 1024;
/// How many emptied entries are kept.
const MAX_SPARE: usize = 512;

/// The records that may still find a partner.
pub fn interval_join<K, X, Y, M>(
    mut setup: Setup<'_>,
    range: impl RangeBounds<Offset>,
    _outer: M,
) -> Partners<K, X, Y, M> {
    setup.timing(Timing::Originates);
    let mut millis = |bound: Bound<&Offset>, inward: i64| match bound {
        Bound::Included(offset) => offset.millis("a bound", &mut setup),
        Bound::Excluded(offset) => offset.millis("a bound", &mut setup) + inward,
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
        span_bits: i64::BITS - 1,
        clock: Clock::default(),
        sides: Keyed::default(),
        spare: Vec::new(),
        probe: None,
        timers: Timers::default(),
        unmatched: Unmatched::new(lower, upper),
        kind: PhantomData,
    }
}

pub struct Partners<K, X, Y, M> {
    /// The range of a right record's time, less its left partner's.
    lower: i64,
    upper: i64,
    /// Low bits that are set in every timer. Records stay a little longer, and leave in groups.
    slack: i64,
    /// A key has an entry for each span of time of so many bits. Under `#![checkpoint]` that is
    /// about twice the range, since an entry is saved and spilled whole.
    span_bits: u32,
    clock: Clock,
    sides: Keyed<At<K>, Sides<X, Y>>,
    /// Emptied entries, whose room serves the next keys.
    spare: Vec<Sides<X, Y>>,
    /// Lends its buffer to the key of each look-up.
    probe: Option<At<K>>,
    timers: Timers<At<K>>,
    unmatched: Unmatched<K, X, Y>,
    kind: PhantomData<M>,
}

impl<X, Y> Default for Sides<X, Y> {
    fn default() -> Self {
        Self { left: Side(Timeline::default()), right: Side(Timeline::default()), timer: None }
    }
}

impl<X, Y> Sides<X, Y> {
    /// Has a timer fire by `expiry`. A later one stays, as the record that it is for still needs it.
    #[inline]
    fn expire_by<K: Key>(&mut self, expiry: i64, at: &At<K>, timers: &mut Timers<At<K>>) {
        if self.timer.is_none_or(|timer| expiry < timer) {
            self.timer = Some(expiry);
            timers.set(expiry, at);
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Sides<X, Y> {
    left: Side<X>,
    right: Side<Y>,
    /// The time of this key's first timer, by which a record has no more partners to come.
    timer: Option<i64>,
}

/// Records in order of time.
#[derive(Serialize, Deserialize)]
struct Side<R>(Timeline<R>);

impl<R> Side<R> {
    /// Visits those whose time, less `time`, is from `from` to `to`.
    #[inline(always)]
    fn near(&self, time: i64, (from, to): (i64, i64), visit: impl FnMut(i64, &R) -> Flow) -> Flow {
        // The whole range may be beyond an end of `i64`.
        if time.checked_add(from.max(0)).is_none() || time.checked_add(to.min(0)).is_none() {
            return Ok(());
        }
        self.0.visit((time.saturating_add(from), time.saturating_add(to)), visit)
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
    pub fn interval_join<'b, X: Pairs, Y: Pairs, M: JoinKind, F: Fn(A) -> X, G: Fn(B) -> Y>(
        self,
        step: Step<'b>,
        state: &'b mut Partners<K, X, Y, M>,
        own_left: F,
        own_right: G,
    ) -> (
        IntervalJoin<'b, Either<A, B>, K, X, Y, M, F, G>,
        Stream<(K::Owned, M::Left<X>, M::Right<Y>)>,
    ) {
        let owners = Owners(own_left, own_right);
        (
            IntervalJoin { step, emitted: step.tally(), state, owners, records: PhantomData },
            step.yields(),
        )
    }
}

pub struct IntervalJoin<'b, T, K, X, Y, M, F, G> {
    step: Step<'b>,
    emitted: Tally<'b>,
    state: &'b mut Partners<K, X, Y, M>,
    owners: Owners<F, G>,
    records: PhantomData<fn(T)>,
}

impl<T, K, X, Y, M, F, G> Rejects for IntervalJoin<'_, T, K, X, Y, M, F, G> {
    type Rejected = T;
}

impl<A, B, K: Key, X, Y, M: JoinKind, F: Fn(A) -> X, G: Fn(B) -> Y>
    IntervalJoin<'_, Either<A, B>, K, X, Y, M, F, G>
{
    #[inline(always)]
    pub fn push(
        &mut self,
        record: Either<A, B>,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<(K::Owned, M::Left<X>, M::Right<Y>)>,
        late: &mut impl Next<Either<A, B>>,
    ) -> Flow
    where
        X: Pairs,
        Y: Pairs,
    {
        let Partners {
            lower,
            upper,
            slack,
            span_bits,
            clock,
            sides,
            spare,
            probe,
            timers,
            unmatched,
            ..
        } = self.state;
        let (lower, upper, time) = (*lower, *upper, stamp.time);
        if clock.has_passed(stamp.watermark, time) {
            return self.step.late(record, stamp, late);
        }
        let record = self.owners.own(record);
        let (is_left, mut has_partner) = (matches!(record, Either::Left(_)), false);
        let (from, to) = if is_left { (lower, upper) } else { (-upper, -lower) };
        let keeps = |is_left| if is_left { M::KEEPS_LEFT } else { M::KEEPS_RIGHT };
        let mut emit = |partner_time: i64, left: &X, right: &Y| {
            has_partner = true;
            if keeps(!is_left) {
                unmatched.remove_matched(stamp.key, partner_time, !is_left);
            }
            let Some((left, right)) = M::sides(Some(left.clone()), Some(right.clone())) else {
                return Ok(());
            };
            self.emitted.add(1);
            let pair = (stamp.key.clone().into_owned(), left, right);
            next(pair, Stamp::on_time(time.max(partner_time), self.step.id))
        };
        let mut pair_with = std::convert::identity(
            #[inline(always)]
            |sides: &Sides<X, Y>| match &record {
                Either::Left(left) => {
                    sides.right.near(time, (from, to), |at, it| emit(at, left, it))
                }
                Either::Right(right) => {
                    sides.left.near(time, (from, to), |at, it| emit(at, it, right))
                }
            },
        );
        let [first, own, last] = [from, 0, to].map(|by| time.saturating_add(by) >> *span_bits);
        let at = probe.get_or_insert_with(|| At(stamp.key.clone(), own));
        at.0.clone_from(stamp.key);
        let is_within_own = first == own && last == own;
        for span in (first..=last).filter(|_| !is_within_own) {
            at.1 = span;
            sides.get(at).map_or(Ok(()), &mut pair_with)?;
        }
        at.1 = own;
        let sides = sides.entry(at, || spare.pop().unwrap_or_default());
        if is_within_own {
            pair_with(sides)?;
        }
        if keeps(is_left) && !has_partner {
            unmatched.add(stamp.key, time, record.clone());
        }
        match record {
            Either::Left(left) => sides.left.0.insert(time, left),
            Either::Right(right) => sides.right.0.insert(time, right),
        }
        sides.expire_by(time.saturating_add(to) | *slack, at, timers);
        Ok(())
    }

    #[inline]
    pub fn advance(
        &mut self,
        next: &mut impl Next<(K::Owned, M::Left<X>, M::Right<Y>)>,
        _late: &mut impl Next<Either<A, B>>,
    ) -> Flow {
        let Partners {
            lower, upper, slack, clock, sides: by_key, spare, timers, unmatched, ..
        } = self.state;
        let watermark = clock.advance(self.step);
        while let Some(due) = timers.pop_due(watermark, false) {
            for key in due.keys.into_keys() {
                let Some(sides) = by_key.get_mut(&key) else { continue };
                let expiries =
                    [sides.left.expire(*upper, watermark), sides.right.expire(-*lower, watermark)];
                sides.timer = expiries.into_iter().flatten().min().map(|time| time | *slack);
                if let Some(timer) = sides.timer {
                    timers.set(timer, &key);
                } else if let Some((_, emptied)) = by_key.remove(&key)
                    && spare.len() < MAX_SPARE
                    && emptied.left.0.is_small()
                    && emptied.right.0.is_small()
                {
                    spare.push(emptied);
                }
            }
        }
        if M::KEEPS_LEFT || M::KEEPS_RIGHT {
            unmatched.fire(watermark, Firing::of(self.step), |key, time, left, right| {
                let Some((left, right)) = M::sides(left, right) else { return Ok(()) };
                self.emitted.add(1);
                next((key.clone().into_owned(), left, right), Stamp::on_time(time, self.step.id))
            })?;
        }
        clock.publish(self.step, unmatched.earliest(), false);
        Ok(())
    }
}

impl<K: SavedKey, X: Saved, Y: Saved, M: JoinKind> Persist for Partners<K, X, Y, M> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let outer = match (M::KEEPS_LEFT, M::KEEPS_RIGHT) {
            (false, false) => "",
            (true, false) => " and `outer = left`",
            (false, true) => " and `outer = right`",
            (true, true) => " and `outer = both`",
        };
        visitor.setting(format_args!("a range from {}ms to {}ms{outer}", self.lower, self.upper));
        self.span_bits = (self.upper.saturating_sub(self.lower).max(256).ilog2() + 2).min(63);
        self.clock.persist(visitor)?;
        self.timers.persist(visitor);
        self.sides.persist::<AsIs>(visitor, "records", |at, sides| {
            sides.timer.inspect(|&timer| self.timers.set(timer, at));
        })?;
        if outer.is_empty() { Ok(()) } else { self.unmatched.persist(visitor) }
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<(X, Y)>("records")?;
        self.clock.read_format_1(old)?;
        old.keyed(|key: K, (lefts, rights, _): (Vec<(i64, X)>, Vec<(i64, Y)>, Option<i64>)| {
            let lefts =
                lefts.into_iter().map(|(time, left)| (time, self.upper, Either::Left(left)));
            let rights =
                rights.into_iter().map(|(time, it)| (time, -self.lower, Either::Right(it)));
            for (time, reach, record) in lefts.chain(rights) {
                let at = At(key.clone(), time >> self.span_bits);
                let sides = self.sides.entry(&at, Sides::default);
                match record {
                    Either::Left(left) => sides.left.0.insert(time, left),
                    Either::Right(right) => sides.right.0.insert(time, right),
                }
                sides.expire_by(time.saturating_add(reach) | self.slack, &at, &mut self.timers);
            }
        })?;
        old.keyed(|_: K, _timer: i64| {})
    }
}
