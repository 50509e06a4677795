//! Event time: windows, timers and sorting. The loops rely on the events being in order, and so
//! keep no watermark and look for no late records.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::hint::black_box;
use std::mem::take;
use std::time::SystemTime;

use anyhow::Result;
use dataflow::dataflow;
use peers::logic::mix;
use peers::summed;

use crate::Case;
use crate::aggregates::weigh;
use crate::data::{Data, Event, FEWER_MILLIONS, Map};
use crate::plumbing::total;

const SECOND: i64 = 1000;

/// Sums the events of each key and window.
macro_rules! windowed {
    ($($kind:tt)*) => {
        |data, driver| {
            summed!(driver: iter(data.events()) -> timestamps(|e| e.time) -> key_by(|e| e.key)
                -> window($($kind)*, late = drop) -> sum(|e| e.value)
                -> map(|(key, window, sum)| weigh_window(key, window.start, sum)))
        }
    };
}

pub const CASES: &[Case] = &[
    Case::new(
        "timestamps",
        |data, driver| summed!(driver: iter(data.events()) -> timestamps(|e| e.time) -> map(|e| e.value)),
        sum_of_values,
    ),
    Case::new(
        "arrival_time",
        |data, driver| summed!(driver: iter(data.events()) -> arrival_time -> map(|e| e.value)),
        |data| total(data.events().map(|e| black_box((SystemTime::now(), e.value)).1)),
    ),
    Case::new("tumbling", windowed!(tumbling(10s)), |data| windows(data, 10 * SECOND, 10 * SECOND)),
    Case::new("sliding", windowed!(sliding(10s, 5s)), |data| {
        windows(data, 10 * SECOND, 5 * SECOND)
    }),
    Case::new("session", windowed!(session(2s)), |data| sessions(data, 2 * SECOND))
        .on_millions(FEWER_MILLIONS),
    Case::new(
        "dedup",
        |data, driver| {
            summed!(driver: iter(data.events()) -> timestamps(|e| e.time) -> key_by(|e| e.key)
                -> dedup(within = 1s, late = drop) -> map(|e| e.value))
        },
        |data| {
            let mut until = Map::<i64>::default();
            total(data.events().filter_map(|e| {
                let until = until.entry(e.key).or_insert(i64::MIN);
                (e.time > *until).then(|| {
                    *until = e.time + SECOND;
                    e.value
                })
            }))
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "ttl",
        |data, driver| {
            summed!(driver: iter(data.events()) -> timestamps(|e| e.time) -> key_by(|e| e.key)
                -> count(ttl = 1s) -> map(weigh))
        },
        |data| {
            let mut counts = Map::<(i64, u64)>::default();
            total(data.events().map(|e| {
                let (latest, count) = counts.entry(e.key).or_default();
                (*latest, *count) =
                    (e.time, if e.time - *latest < SECOND { *count + 1 } else { 1 });
                weigh((e.key, *count))
            }))
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "with_latest",
        |data, driver| summed!(driver: with_latest(iter(data.events()), elements(3), initial = 3) -> map(|(e, factor)| e.value * factor)),
        |data| total(data.events().map(|e| e.value * 3)),
    ),
    Case::new(
        "on_timer",
        |data, driver| {
            summed!(driver: iter(data.events()) -> timestamps(|e| e.time) -> key_by(|e| e.key)
            -> process(
                0u64,
                |sum, e, ctx| {
                    if *sum == 0 {
                        ctx.set_timer(e.time + 10 * SECOND);
                    }
                    *sum += e.value;
                },
                on_timer = |sum, ctx| ctx.emit(weigh((*ctx.key(), take(sum))))
            ))
        },
        |data| timers(data, 10 * SECOND),
    ),
    Case::new(
        "in_time_order",
        |data, driver| {
            driver.sum(dataflow! {
                iter(data.events().map(shuffled_time))
                    -> timestamps(|time| *time, lag = 1024ms)
                    -> in_time_order(late = drop)
                    -> window(all)
                    -> fold(1u64, chain)
                    -> collect
            })
        },
        |data| Ok(sorted(data, 1024)),
    ),
];

fn sum_of_values(data: &Data) -> Result<u64> {
    total(data.events().map(|e| e.value))
}

fn weigh_window(key: u64, start: i64, sum: u64) -> u64 {
    weigh((key, sum)) ^ start as u64
}

fn windows(data: &Data, size: i64, every: i64) -> Result<u64> {
    let close = |start: i64, sums: &mut Map<u64>| {
        total(sums.drain().map(|(key, sum)| weigh_window(key, start, sum)))
    };
    let starts = (1..=size / every).map(|index| index * every - size);
    let mut open = VecDeque::from_iter(starts.map(|start| (start, Map::default())));
    let mut checksum = 0;
    for e in data.events() {
        if let Some((start, mut sums)) = open.pop_front_if(|(start, _)| *start + size <= e.time) {
            checksum = total([checksum, close(start, &mut sums)?])?;
            open.push_back((start + size, sums));
        }
        open.iter_mut().for_each(|(_, sums)| *sums.entry(e.key).or_default() += e.value);
    }
    open.iter_mut().try_fold(checksum, |sum, (start, sums)| total([sum, close(*start, sums)?]))
}

/// Looks for ended sessions once in each gap, so it reports them later than the job does.
fn sessions(data: &Data, gap: i64) -> Result<u64> {
    let (mut open, mut checksum) = (Map::<(i64, i64, u64)>::default(), 0u64);
    let mut close = |key, (start, _, sum)| {
        checksum = checksum.wrapping_add(weigh_window(key, start, sum));
    };
    for e in data.events() {
        let session = open.entry(e.key).or_insert((e.time, e.time, 0));
        if e.time > session.1 + gap {
            close(e.key, std::mem::replace(session, (e.time, e.time, 0)));
        }
        *session = (session.0, e.time, session.2 + e.value);
        if e.time % gap == 0 {
            let ended = open.extract_if(|_, session| e.time > session.1 + gap);
            ended.for_each(|(key, session)| close(key, session));
        }
    }
    open.into_iter().for_each(|(key, session)| close(key, session));
    Ok(checksum)
}

fn timers(data: &Data, delay: i64) -> Result<u64> {
    let (mut sums, mut timers, mut checksum) = (Map::<u64>::default(), BinaryHeap::new(), 0u64);
    for e in data.events() {
        let sum = sums.entry(e.key).or_default();
        if *sum == 0 {
            timers.push(Reverse((e.time + delay, e.key)));
        }
        *sum += e.value;
        while let Some(&Reverse((time, key))) = timers.peek()
            && time < e.time
        {
            timers.pop();
            checksum = checksum.wrapping_add(weigh((key, take(sums.entry(key).or_default()))));
        }
    }
    total(timers.into_iter().map(|Reverse((_, key))| weigh((key, sums[&key]))).chain([checksum]))
}

fn shuffled_time(event: Event) -> i64 {
    event.time - event.value as i64
}

/// A checksum that depends on the order.
fn chain(hash: u64, time: i64) -> u64 {
    mix(hash ^ time as u64)
}

fn sorted(data: &Data, lag: i64) -> u64 {
    let (mut held, mut newest, mut hash) = (BinaryHeap::new(), i64::MIN, 1);
    for time in data.events().map(shuffled_time) {
        held.push(Reverse(time));
        newest = newest.max(time);
        while let Some(&Reverse(oldest)) = held.peek()
            && oldest < newest - lag
        {
            held.pop();
            hash = chain(hash, oldest);
        }
    }
    held.into_sorted_vec().into_iter().rev().fold(hash, |hash, Reverse(time)| chain(hash, time))
}
