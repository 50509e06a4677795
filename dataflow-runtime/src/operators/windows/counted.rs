//! `count(n)` and `count(n, every = m)`. A result has the time of the record that completes it.

use std::collections::VecDeque;

use super::Results;
use super::timed::Overlap;
use crate::cbor::{self, Encoder};
use crate::graph::Timing;
use crate::operators::firing::Firing;
use crate::protocol::{Aggregate, Flow, Next, Setup, Stamp, Step, Stream};
use crate::state::{
    Form, Format1, Items, Key, Keyed, Migrates, Origins, Outcome, Persist, Saved, SavedKey,
    StateVisitor,
};
use crate::time::{AFTER_INPUT, Motion};

/// The groups that are not complete. With no `every`, each starts where the last ends.
pub fn count_windows<K, S>(
    mut setup: Setup<'_>,
    size: usize,
    every: Option<usize>,
) -> OpenGroups<K, S> {
    setup.timing(Timing::Holds);
    let size = setup.positive("a window's size", size);
    let every = setup.positive("`every`", every.unwrap_or(size));
    setup.limit_overlap((size / every) as u64);
    OpenGroups { size, every, groups: Keyed::default() }
}

pub struct OpenGroups<K, S> {
    size: usize,
    every: usize,
    groups: Keyed<K, Groups<S>>,
}

/// The open windows of one key.
struct Groups<S> {
    /// Records since the last result.
    seen: usize,
    /// Where its first record came from. A later `timestamps` judges a partial group by that input.
    origin: usize,
    /// The window that fires next.
    first: S,
    /// Those that fire after it, and overlap it.
    later: VecDeque<S>,
}

impl<T, K: Key> Stream<T, K> {
    /// Declares count windows.
    #[inline(always)]
    pub fn count_windows<'b, A: Aggregate<T>, O: Overlap<T>>(
        self,
        step: Step<'b>,
        state: &'b mut OpenGroups<K, A::State>,
        overlap: O,
        aggregate: A,
    ) -> (CountWindows<'b, T, K, A, O>, Stream<K::With<A::Output>>) {
        step.sees_order();
        (
            CountWindows { results: Results::new(step, aggregate), state, _overlap: overlap },
            step.yields(),
        )
    }
}

pub struct CountWindows<'b, T, K, A: Aggregate<T>, O> {
    results: Results<'b, T, A>,
    state: &'b mut OpenGroups<K, A::State>,
    _overlap: O,
}

impl<T, K: Key, A: Aggregate<T>, O: Overlap<T>> CountWindows<'_, T, K, A, O> {
    #[inline(always)]
    pub fn push(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<K::With<A::Output>>,
    ) -> Flow {
        let (OpenGroups { size, every, groups }, aggregate) =
            (&mut *self.state, &mut self.results.aggregate);
        let group = groups.entry(stamp.key, || Groups {
            seen: 0,
            origin: stamp.origin,
            first: aggregate.empty(),
            later: VecDeque::new(),
        });
        group.seen += 1;
        // The first window takes the last `size` of its `every` records; the others start later.
        if let Some(reach) = (*size - 1).checked_sub(*every - group.seen) {
            if let Some(copy) = O::COPY {
                group.later.resize_with(reach / *every, || aggregate.empty());
                group.later.iter_mut().for_each(|state| aggregate.add(state, copy(&record)));
            }
            aggregate.add(&mut group.first, record);
        }
        if group.seen < *every {
            return Ok(());
        }
        group.seen = 0;
        let complete = match group.later.pop_front() {
            Some(state) => Some((stamp.key.clone(), std::mem::replace(&mut group.first, state))),
            None => groups.remove(stamp.key).map(|(key, group)| (key, group.first)),
        };
        complete.map_or(Ok(()), |(key, state)| self.results.emit(key, stamp.unkeyed(), state, next))
    }

    #[inline]
    pub fn advance(&mut self, next: &mut impl Next<K::With<A::Output>>) -> Flow {
        let progress = self.results.step.input_progress();
        self.results.step.publish(progress);
        // Partial groups come out at the end, unless windows overlap.
        if progress.motion == Motion::Ended && O::COPY.is_none() {
            let firing = Firing::of(self.results.step);
            self.state.groups.drain(firing.is_by_place::<K>(), |key, group| {
                firing.fires(AFTER_INPUT, &key);
                let stamp = Stamp::on_time(AFTER_INPUT, group.origin);
                self.results.emit(key, stamp, group.first, next)
            })?;
        }
        Ok(())
    }
}

impl<K: SavedKey, S: Saved> Persist for OpenGroups<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(format_args!("windows of {} records every {}", self.size, self.every));
        self.groups.persist::<Groups<S>>(visitor, "state", |_, _| {})
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<S>("state")?;
        let origin_of = old.origins();
        old.keyed(|key: K, (seen, origin, first, later)| {
            self.groups.entry(&key, || Groups { seen, origin: origin_of(origin), first, later });
        })
    }
}

impl<K: SavedKey, S: Saved> Migrates for OpenGroups<K, S> {
    type State = S;
}

impl<K, S: Saved> Form<K, Self> for Groups<S> {
    fn write(group: &Self, encoder: &mut Encoder, origins: &Origins) -> cbor::Result {
        encoder.put(&group.first)?;
        encoder.put(&(group.seen, origins.number_of(group.origin)))?;
        group.later.iter().try_for_each(|state| encoder.put(state))
    }

    fn read(_: &K, items: &mut Items<'_>) -> cbor::Result<Self> {
        let (first, (seen, origin)) = (items.state()?, items.next()?);
        let later = std::iter::from_fn(|| (!items.is_empty()).then(|| items.state()));
        Ok(Self {
            seen,
            first,
            later: later.collect::<Result<_, _>>()?,
            origin: items.origin(origin),
        })
    }
}
