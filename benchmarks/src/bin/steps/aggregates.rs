//! State for each of a thousand keys, without event time.

use std::collections::VecDeque;
use std::mem::{replace, take};

use anyhow::Result;
use peers::logic::mix;
use peers::summed;

use crate::Case;
use crate::data::{Data, Map};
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
    Case::new("window(count)", keyed!(window(count(8)) -> sum(|e| e.value)), groups_of_eight),
    Case::new(
        "window(count,every)",
        keyed!(window(count(8, every = 2)) -> sum(|e| e.value)),
        last_eight_every_two,
    ),
];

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
