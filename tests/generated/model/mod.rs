//! What the docs say each stream holds, computed in the plainest way: one whole stream at a time.

mod joins;
mod process;
mod windows;

use std::collections::BTreeMap;

use self::joins::{
    expiring_latest_join, interval_join, latest_join, outer_interval_join, window_join,
};
use self::process::{process, with_timers};
use self::windows::{all, counted, expiring, fire, on_grid, sessions};
use crate::case::Case;
use crate::closures::{Record, pair};
use crate::job::{Job, Key, Sizes, Step, Value, Window};
use crate::promise::Promise;

#[derive(Clone, Copy, Default)]
pub struct Event {
    pub record: Record,
    /// Neighbours of one rank may come in any order, unless the stream's promise says more.
    pub rank: i64,
    key: i64,
    time: i64,
    /// That of its own source, just before it.
    watermark: i64,
    source: usize,
}

/// A stream, in one of the orders that it may have.
#[derive(Clone, Default)]
pub struct Events {
    pub events: Vec<Event>,
    /// Whether the docs leave it open in this case, though they settle it in most.
    pub is_open: bool,
    /// The watermark just before the input ends, where the promise says that it is known.
    last_watermark: Option<i64>,
    late: Vec<Event>,
}

/// Every stream of the job, or `None` if one has more than `limit` records.
pub fn run(job: &Job, case: &Case, limit: usize) -> Option<Vec<Events>> {
    let mut streams: Vec<Events> = Vec::new();
    for (id, stream) in job.streams.iter().enumerate() {
        let inputs: Vec<_> = stream.inputs.iter().map(|&input| &streams[input]).collect();
        let mut output = match stream.inputs.first() {
            Some(&first) => {
                apply(stream.step, id, case.sizes[id], &inputs, job.streams[first].promise)
            }
            None => read(id, &case.inputs[id]),
        };
        output.is_open |= inputs.iter().any(|input| input.is_open);
        if output.events.len() > limit {
            return None;
        }
        streams.push(output);
    }
    Some(streams)
}

fn read(source: usize, records: &[Record]) -> Events {
    let event = |(&record, rank)| Event { record, rank, source, ..Event::default() };
    Events { events: records.iter().zip(0..).map(event).collect(), ..Events::default() }
}

/// The stream `id`. `before` is the promise of its first input.
fn apply(step: Step, id: usize, sizes: Sizes, inputs: &[&Events], before: Promise) -> Events {
    let ([a, b, c], input) = (sizes, &inputs[0].events);
    let last_watermark = inputs[0].last_watermark;
    let with = |events| Events { events, last_watermark, ..Events::default() };
    match step {
        Step::Input => unreachable!("a file has no input"),
        Step::Late => with(inputs[0].late.iter().map(|&e| Event { key: 0, ..e }).collect()),
        Step::Union => with(unranked([&input[..], &inputs[1].events].concat())),
        Step::Filter => with(input.iter().copied().filter(|e| e.record.2 % 3 != 0).collect()),
        Step::KeyBy(key) => {
            with(input.iter().map(|&e| Event { key: key_of(key, e), ..e }).collect())
        }
        Step::Timestamps => timestamps(input, a - 1, |r| r.0),
        Step::NewTimestamps => timestamps(input, a - 1, |r| r.0 + r.2 % b),
        Step::Take => with(input.iter().copied().take((a * b + c) as usize % 80).collect()),
        Step::MapAsync => with(input.clone()),
        Step::Aggregate(
            window @ (Window::Tumbling | Window::Sliding | Window::Calendar),
            aggregate,
        ) => {
            let (groups, late) = on_grid(input, window, sizes);
            Events { late, ..fire(id, groups, aggregate) }
        }
        Step::Aggregate(Window::Session, aggregate) => {
            let (groups, late) = sessions(input, a, |_| 0);
            // An old record is in time if another of the same watermark opens a session first.
            let [most, fewest] = [1, -1].map(|sign| sessions(input, a, |e| sign * e.time).1.len());
            let is_open = most != fewest && !before.orders_each_key();
            Events { late, is_open, ..fire(id, groups, aggregate) }
        }
        Step::Aggregate(Window::All, aggregate) => all(id, input, aggregate, before.key.is_some()),
        Step::Aggregate(window, aggregate) => with(counted(input, window, sizes, aggregate)),
        Step::Process => with(process(input, None)),
        Step::ExpiringProcess => with(process(input, Some(a))),
        Step::Timers(timers) => with(with_timers(inputs[0], timers, a, before)),
        Step::InTimeOrder => {
            let (mut events, late) = punctual(input);
            events.sort_by_key(|e| (e.time, e.source));
            let sorted = |e: &Event| Event { key: e.key, ..result(id, e.time, e.record) };
            Events { events: events.iter().map(sorted).collect(), late, ..Events::default() }
        }
        Step::Dedup => {
            let ((mut events, late), mut kept) = (punctual(input), BTreeMap::new());
            events.sort_by_key(|e| e.time);
            events.retain(|e| {
                let is_new = kept.get(&e.key).is_none_or(|&last| e.time.saturating_sub(last) >= a);
                kept.extend(is_new.then_some((e.key, e.time)));
                is_new
            });
            let sorted = |e: &Event| Event { key: e.key, ..result(id, e.time, e.record) };
            Events { events: events.iter().map(sorted).collect(), late, ..Events::default() }
        }
        Step::Expiring => with(expiring(input, a)),
        Step::OuterIntervalJoin => outer_interval_join(id, input, &inputs[1].events, 1 - a..=b - 1),
        Step::IntervalJoin => interval_join(id, input, &inputs[1].events, 1 - a..=b - 1),
        Step::WindowJoin(window) => {
            window_join(id, [input, &inputs[1].events], window, sizes, false)
        }
        Step::OuterWindowJoin(window) => {
            window_join(id, [input, &inputs[1].events], window, sizes, true)
        }
        Step::LatestJoin => latest_join(id, input, &inputs[1].events),
        Step::ExpiringLatestJoin => expiring_latest_join(id, input, &inputs[1].events, a),
        Step::WithLatest(value) => {
            let value = if value == Value::Count { input.len() as i64 } else { a };
            let paired = |&e: &Event| Event {
                record: pair(&e.record.1, value, e.record, None),
                key: 0,
                ..e
            };
            let events = input.iter().map(paired).collect();
            with(if before.has_one_source() { events } else { unranked(events) })
        }
    }
}

fn key_of(key: Key, event: Event) -> i64 {
    match key {
        Key::Number | Key::Text => event.record.1,
        Key::Value => event.record.2 % 5,
        Key::Unit => 0,
    }
}

fn timestamps(input: &[Event], lag: i64, time_of: impl Fn(Record) -> i64) -> Events {
    let (mut output, mut watermarks) = (Events::default(), BTreeMap::new());
    for &event in input {
        let (time, watermark) =
            (time_of(event.record), watermarks.entry(event.source).or_insert(i64::MIN));
        output.events.push(Event { time, watermark: *watermark, ..event });
        *watermark = (time - lag - 1).max(*watermark);
        output.last_watermark = Some(*watermark);
    }
    output
}

/// A result of stream `source`. Its watermark is the highest that leaves it in time.
fn result(source: usize, time: i64, record: Record) -> Event {
    Event { record, rank: time, key: 0, time, watermark: time - 1, source }
}

/// Notes a record of a key whose `latest` time is this. Returns whether the key had expired.
fn renew(latest: &mut i64, event: Event, ttl: i64) -> bool {
    let now = event.time.max(event.watermark.saturating_add(1));
    let has_expired = now.saturating_sub(*latest) >= ttl;
    *latest = if has_expired { event.time } else { event.time.max(*latest) };
    has_expired
}

/// The records that their watermark has not reached, and the others.
fn punctual(input: &[Event]) -> (Vec<Event>, Vec<Event>) {
    input.iter().partition(|event| event.time > event.watermark)
}

fn unranked(events: Vec<Event>) -> Vec<Event> {
    events.into_iter().map(|event| Event { rank: 0, ..event }).collect()
}
