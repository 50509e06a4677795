//! State for each of a thousand keys, without event time.

use std::collections::{BTreeSet, VecDeque};
use std::mem::{replace, take};

use anyhow::Result;
use peers::logic::mix;
use peers::summed;

use crate::Case;
use crate::data::{Data, Event, Map};
use crate::plumbing::total;

/// Runs the steps, which yield a number for a key, on the keyed events.
macro_rules! keyed {
    ($($steps:tt)*) => {
        |data, driver| {
            summed!(driver: iter(data.events()) -> key_by(|e| e.key) -> $($steps)* -> map(weigh))
        }
    };
}

pub const CASES: &[Case] = &[
    Case::new("count", keyed!(count), |data| running(data, 0, |count, _| count + 1)),
    Case::new("sum", keyed!(sum(|e| e.value)), |data| running(data, 0, |sum, n| sum + n)),
    Case::new("min", keyed!(min(|e| e.value)), |data| running(data, u64::MAX, u64::min)),
    Case::new("max", keyed!(max(|e| e.value)), |data| running(data, 0, u64::max)),
    Case::new("reduce", keyed!(map(|e| e.value) -> reduce(|a, b| a ^ b)), |data| {
        running(data, 0, |a, b| a ^ b)
    }),
    Case::new("fold", keyed!(fold(1u64, |hash, e| mix(hash ^ e.value))), |data| {
        running(data, 1, |hash, n| mix(hash ^ n))
    }),
    Case::new(
        "process",
        keyed!(process(0u64, |last, e, ctx| ctx.emit((e.key, replace(last, e.value))))),
        |data| {
            let mut last = Map::default();
            total(data.events().map(|e| weigh((e.key, last.insert(e.key, e.value).unwrap_or(0)))))
        },
    ),
    Case::new("window(all)", keyed!(window(all) -> sum(|e| e.value)), |data| {
        let mut sums = Map::default();
        data.events().for_each(|e| *sums.entry(e.key).or_default() += e.value);
        total(sums.into_iter().map(weigh))
    }),
    Case::new(
        "mean",
        keyed!(window(all) -> mean(|e| e.value) -> map(|(key, mean)| (key, mean as u64))),
        |data| {
            by_key(
                data,
                |(sum, n): &mut (u64, u64), value| (*sum, *n) = (*sum + value, *n + 1),
                |(sum, n)| (sum as f64 / n as f64) as u64,
            )
        },
    ),
    Case::new("count_distinct", keyed!(window(all) -> count_distinct(|e| e.value % 64)), |data| {
        by_key(
            data,
            |seen: &mut BTreeSet<u64>, value| _ = seen.insert(value % 64),
            |seen| seen.len() as u64,
        )
    }),
    // Only the highest quantile is exact, so that the loop can have the same result.
    Case::new(
        "quantile",
        keyed!(window(all) -> quantile(1.0, |e| e.value) -> map(|(key, max)| (key, max as u64))),
        |data| by_key(data, |max: &mut u64, value| *max = value.max(*max), |max| max as f64 as u64),
    ),
    Case::new(
        "top",
        keyed!(window(all) -> top(3, |e| e.value) -> map(|(key, top)| (key, top.iter().map(|e| e.value).sum()))),
        |data| {
            let add = |top: &mut [u64; 3], value| {
                if value > top[0] {
                    top[0] = value;
                    top.sort_unstable();
                }
            };
            by_key(data, add, |top| top.iter().sum())
        },
    ),
    Case::new(
        "aggregate",
        keyed!(window(all) -> aggregate(count, sum(|e| e.value)) -> map(|(key, (n, sum))| (key, n + sum))),
        |data| by_key(data, |both: &mut u64, value| *both += value + 1, |both| both),
    ),
    Case::new("using", keyed!(using(Xor)), |data| running(data, 0, |a, b| a ^ b)),
    Case::new("window(count)", keyed!(window(count(8)) -> sum(|e| e.value)), groups_of_eight),
    Case::new(
        "window(count,every)",
        keyed!(window(count(8, every = 2)) -> sum(|e| e.value)),
        last_eight_every_two,
    ),
];

struct Xor;

impl dataflow::Aggregate<Event> for Xor {
    type State = u64;
    type Output = u64;

    fn empty(&self) -> u64 {
        0
    }

    fn add(&self, bits: &mut u64, event: &Event) {
        *bits ^= event.value;
    }

    fn merge(&self, bits: &mut u64, other: u64) {
        *bits ^= other;
    }

    fn finish(&self, bits: &u64) -> u64 {
        *bits
    }
}

pub fn weigh((key, value): (u64, u64)) -> u64 {
    mix(key ^ value << 10)
}

fn running(data: &Data, first: u64, next: impl Fn(u64, u64) -> u64) -> Result<u64> {
    let mut states = Map::default();
    total(data.events().map(|e| {
        let state = states.entry(e.key).or_insert(first);
        *state = next(*state, e.value);
        weigh((e.key, *state))
    }))
}

fn by_key<S: Default>(
    data: &Data,
    add: impl Fn(&mut S, u64),
    finish: impl Fn(S) -> u64,
) -> Result<u64> {
    let mut states = Map::<S>::default();
    data.events().for_each(|e| add(states.entry(e.key).or_default(), e.value));
    total(states.into_iter().map(|(key, state)| weigh((key, finish(state)))))
}

fn groups_of_eight(data: &Data) -> Result<u64> {
    let mut groups = Map::<(u8, u64)>::default();
    let full = total(data.events().filter_map(|e| {
        let group = groups.entry(e.key).or_default();
        *group = (group.0 + 1, group.1 + e.value);
        (group.0 == 8).then(|| weigh((e.key, take(group).1)))
    }))?;
    let partial = groups.into_iter().filter(|(_, (count, _))| *count > 0);
    total(partial.map(|(key, (_, sum))| weigh((key, sum))).chain([full]))
}

fn last_eight_every_two(data: &Data) -> Result<u64> {
    let mut recent = Map::<(u64, VecDeque<u64>)>::default();
    total(data.events().filter_map(|e| {
        let (seen, values) = recent.entry(e.key).or_default();
        values.truncate(7);
        values.push_front(e.value);
        *seen += 1;
        (*seen % 2 == 0).then(|| weigh((e.key, values.iter().sum())))
    }))
}
