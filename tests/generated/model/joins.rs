//! The joins.

use std::ops::RangeInclusive;

use super::windows::on_grid;
use super::{Event, Events, punctual, result, unranked};
use crate::closures::pair;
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

pub fn window_join(id: usize, a: &[Event], b: &[Event], window: Window, sizes: Sizes) -> Events {
    let [(lefts, late_lefts), (rights, late_rights)] = [a, b].map(|e| on_grid(e, window, sizes));
    let mut pairs = Vec::new();
    for group in &lefts {
        let partners = rights.iter().find(|it| (it.key, it.start) == (group.key, group.start));
        for right in partners.iter().flat_map(|partners| &partners.events) {
            for left in &group.events {
                let record = pair(&group.key, group.start, left.record, Some(right.record));
                pairs.push(result(id, group.last, record));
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
