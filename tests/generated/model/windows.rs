//! Windows and aggregates.

use std::collections::{BTreeMap, BTreeSet};

use dataflow::Aggregate as _;

use super::{Event, Events, renew, result};
use crate::closures::{Field, Record, Xor, compose, fraction, hash, total, windowed};
use crate::job::{Aggregate, Sizes, Window};

/// The time of what only the end of the input brings about.
const AFTER_INPUT: i64 = i64::MAX - 1;

/// The records of one key in one window of time.
pub struct Group {
    pub key: i64,
    pub start: i64,
    end: i64,
    /// The last time in it. That is `end - 1`, unless the end of `i64` has cut it off.
    pub last: i64,
    pub events: Vec<Event>,
}

fn value(aggregate: Aggregate, events: &[Event]) -> Option<i64> {
    let records = events.iter().map(|event| event.record);
    let values = records.clone().map(|record| record.2);
    match aggregate {
        Aggregate::Count => Some(events.len() as i64),
        Aggregate::Sum | Aggregate::AddingFold => Some(values.sum()),
        Aggregate::FloatSum => Some(records.fold(0.0, |sum, r| sum + fraction(&r)).field()),
        Aggregate::Min => values.min(),
        Aggregate::Max => values.max(),
        Aggregate::Mean => {
            (!events.is_empty()).then(|| (values.sum::<i64>() as f64 / events.len() as f64).field())
        }
        Aggregate::Distinct => {
            Some(BTreeSet::from_iter(values.map(|value| value % 7)).len() as i64)
        }
        Aggregate::Top => {
            let mut records = Vec::from_iter(records);
            records.sort_by_key(|record| -record.2);
            records.truncate(3);
            Some(records.field())
        }
        Aggregate::Several => {
            let mut bits = Xor.empty();
            records.for_each(|record| Xor.add(&mut bits, &record));
            values.max().map(|max| (max as f64, bits).field())
        }
        Aggregate::Reduce => records.reduce(compose).map(|record| record.2),
        Aggregate::AddingReduce => values.reduce(|a, b| a + b),
        Aggregate::Fold => Some(values.fold(0, |seen, value| hash(&[seen, value]))),
    }
}

/// The results of time windows, by their ends.
pub fn fire(id: usize, mut groups: Vec<Group>, aggregate: Aggregate) -> Events {
    groups.sort_by_key(|group| (group.last, group.start));
    let events = groups.iter().map(|Group { key, start, end, last, events }| {
        result(id, *last, windowed(key, *start, *end, &value(aggregate, events).unwrap()))
    });
    Events { events: events.collect(), ..Events::default() }
}

/// Tumbling, sliding or calendar windows by their starts, and the late records.
pub fn on_grid(input: &[Event], window: Window, [size, b, c]: Sizes) -> (Vec<Group>, Vec<Event>) {
    const DAY: i64 = 24 * 60 * 60 * 1000;
    let (size, every, offset) = match window {
        Window::Tumbling => (size, size, c),
        Window::Calendar => (DAY, DAY, 0),
        _ => (size, b, c),
    };
    let (mut groups, mut late) = (BTreeMap::new(), Vec::new());
    for &event in input {
        let latest = event.time - (event.time - offset).rem_euclid(every);
        let starts = (event.time - (size - 1)..=latest).rev().step_by(every as usize);
        let open = Vec::from_iter(starts.filter(|s| s.saturating_add(size - 1) > event.watermark));
        if open.is_empty() && event.time <= event.watermark {
            late.push(event);
        }
        for start in open {
            let (end, last) = (start.saturating_add(size), start.saturating_add(size - 1));
            let empty = Group { key: event.key, start, end, last, events: Vec::new() };
            groups.entry((start, event.key)).or_insert(empty).events.push(event);
        }
    }
    (groups.into_values().collect(), late)
}

/// Sessions and late records. Records count in the order of their watermarks, then of `tie`.
pub fn sessions(
    input: &[Event],
    gap: i64,
    tie: impl Fn(&Event) -> i64,
) -> (Vec<Group>, Vec<Event>) {
    let mut input = input.to_vec();
    input.sort_by_key(|event| (event.watermark, tie(event)));
    let (mut groups, mut late) = (Vec::<Group>::new(), Vec::new());
    for event in input {
        let (key, own_end) = (event.key, event.time.saturating_add(gap));
        let mut touched = Vec::from_iter(groups.extract_if(.., |group| {
            let is_open = group.key == key && group.last > event.watermark;
            is_open && group.start <= own_end && event.time <= group.end
        }));
        touched.sort_by_key(|group| group.start);
        let start = touched.iter().map(|group| group.start).fold(event.time, i64::min);
        let end = touched.iter().map(|group| group.end).fold(own_end, i64::max);
        let last = if end == i64::MAX { end } else { end - 1 };
        let events = touched.into_iter().flat_map(|group| group.events).chain([event]).collect();
        if last > event.watermark {
            groups.push(Group { key, start, end, last, events });
        } else {
            late.push(event);
        }
    }
    (groups, late)
}

fn total_of(key: i64, events: &[Event], aggregate: Aggregate) -> Option<Record> {
    value(aggregate, events).map(|value| total(&key, &value))
}

pub fn all(id: usize, input: &[Event], aggregate: Aggregate, is_keyed: bool) -> Events {
    let mut keys = if is_keyed { Vec::new() } else { vec![0] };
    for event in input {
        if !keys.contains(&event.key) {
            keys.push(event.key);
        }
    }
    let events = keys.into_iter().filter_map(|key| {
        let events = Vec::from_iter(input.iter().copied().filter(|event| event.key == key));
        Some(result(id, AFTER_INPUT, total_of(key, &events, aggregate)?))
    });
    Events { events: events.collect(), ..Events::default() }
}

/// Count windows, and running aggregates.
pub fn counted(input: &[Event], window: Window, [a, b, _]: Sizes, with: Aggregate) -> Vec<Event> {
    let (a, b) = (a as usize % 5 + 1, b as usize % 5 + 1);
    let (size, every) = match window {
        Window::Count => (a, a),
        Window::SlidingCount => (a, b),
        _ => (usize::MAX, 1),
    };
    let (mut by_key, mut output) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for &event in input {
        let seen = by_key.entry(event.key).or_default();
        seen.push(event);
        if seen.len() % every == 0 {
            let record = total_of(event.key, &seen[seen.len().saturating_sub(size)..], with);
            output.push(Event { record: record.unwrap(), key: 0, ..event });
        }
    }
    for (key, seen) in by_key {
        let rest = &seen[seen.len() / every * every..];
        if window == Window::Count && !rest.is_empty() {
            output.push(result(rest[0].source, AFTER_INPUT, total_of(key, rest, with).unwrap()));
        }
    }
    output
}

/// A running sum, which starts afresh when its key has been silent for `ttl`.
pub fn expiring(input: &[Event], ttl: i64) -> Vec<Event> {
    let mut keys = BTreeMap::new();
    Vec::from_iter(input.iter().map(|&event| {
        let (latest, sum) = keys.entry(event.key).or_insert((event.time, 0));
        *sum = if renew(latest, event, ttl) { 0 } else { *sum } + event.record.2;
        Event { record: total(&event.key, sum), key: 0, ..event }
    }))
}
