//! The joins.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::windows::{Group, on_grid};
use super::{Event, Events, punctual, renew, result, unranked};
use crate::closures::{MISSING, Record, pair};
use crate::job::{Sizes, Window};

fn joined(events: Vec<Event>, late: [Vec<Event>; 2]) -> Events {
    Events { events, late: unranked(late.concat()), ..Events::default() }
}

pub fn interval_join(id: usize, a: &[Event], b: &[Event], range: RangeInclusive<i64>) -> Events {
    let ((lefts, late_lefts), (rights, late_rights)) = (punctual(a), punctual(b));
    let mut pairs = Vec::new();
    for left in &lefts {
        for right in &rights {
            if left.key == right.key && range.contains(&right.time.saturating_sub(left.time)) {
                let record = pair(&left.key, 0, left.record, Some(right.record));
                pairs.push(result(id, left.time.max(right.time), record));
            }
        }
    }
    joined(unranked(pairs), [late_lefts, late_rights])
}

/// With `outer = left`, for a range that does not end below 0.
pub fn outer_interval_join(
    id: usize,
    a: &[Event],
    b: &[Event],
    range: RangeInclusive<i64>,
) -> Events {
    let mut output = interval_join(id, a, b, range.clone());
    for left in punctual(a).0 {
        if interval_join(id, &[left], b, range.clone()).events.is_empty() {
            let (time, record) =
                (left.time.saturating_add(*range.end()), pair(&left.key, 0, left.record, None));
            output.events.push(Event { rank: 0, ..result(id, time, record) });
        }
    }
    output
}

/// If it `is_outer`, both sides are.
pub fn window_join(
    id: usize,
    sides: [&[Event]; 2],
    window: Window,
    sizes: Sizes,
    is_outer: bool,
) -> Events {
    let [(lefts, late_lefts), (rights, late_rights)] = sides.map(|e| on_grid(e, window, sizes));
    let mut groups = BTreeMap::<_, [Vec<Option<Record>>; 2]>::new();
    for (side, of_side) in [lefts, rights].into_iter().enumerate() {
        for Group { key, start, last, events, .. } in of_side {
            groups.entry((start, last, key)).or_default()[side]
                .extend(events.iter().map(|event| Some(event.record)));
        }
    }
    let mut pairs = Vec::new();
    for ((start, last, key), mut sides) in groups {
        sides.iter_mut().filter(|it| is_outer && it.is_empty()).for_each(|side| side.push(None));
        for left in &sides[0] {
            for &right in &sides[1] {
                pairs.push(result(id, last, pair(&key, start, left.unwrap_or(MISSING), right)));
            }
        }
    }
    joined(pairs, [late_lefts, late_rights])
}

pub fn latest_join(id: usize, a: &[Event], rights: &[Event]) -> Events {
    let (mut lefts, late_lefts) = punctual(a);
    lefts.sort_by_key(|left| left.time);
    let pairs = lefts.iter().map(|left| {
        // A late right record counts too, once time is past the watermark that it came with.
        let seen = rights.iter().filter(|right| {
            right.key == left.key && right.time <= left.time && right.watermark < left.time
        });
        let latest = seen.max_by_key(|right| right.time).map(|right| right.record);
        result(id, left.time, pair(&left.key, 0, left.record, latest))
    });
    joined(pairs.collect(), [late_lefts, punctual(rights).1])
}

pub fn expiring_latest_join(id: usize, a: &[Event], rights: &[Event], ttl: i64) -> Events {
    let (lefts, late_lefts) = punctual(a);
    let sides = rights.iter().map(|&e| (false, e)).chain(lefts.into_iter().map(|e| (true, e)));
    // A late right record comes at its watermark, before the other records of that time.
    let mut all = Vec::from_iter(sides.map(|(is_left, e)| {
        ((e.time.max(e.watermark.saturating_add(1)), e.time > e.watermark, is_left), e)
    }));
    all.sort_by_key(|(turn, _)| *turn);
    let (mut keys, mut pairs) = (BTreeMap::new(), Vec::new());
    for ((now, _, is_left), event) in all {
        let (latest, right) = keys.entry(event.key).or_insert((now, None::<Event>));
        if renew(latest, Event { time: now, ..event }, ttl) {
            *right = None;
        }
        if is_left {
            let record = pair(&event.key, 0, event.record, right.map(|right| right.record));
            pairs.push(result(id, now, record));
        } else if right.is_none_or(|right| right.time <= event.time) {
            *right = Some(event);
        }
    }
    joined(pairs, [late_lefts, punctual(rights).1])
}
