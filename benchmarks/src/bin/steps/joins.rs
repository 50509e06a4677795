//! Joins of the events at even times with those at odd times. The loops get both sides as one
//! sequence, in order of time.

use std::collections::VecDeque;

use anyhow::Result;
use peers::summed;

use crate::Case;
use crate::aggregates::weigh;
use crate::data::{Data, Event, FEWER_MILLIONS, Map, event};
use crate::plumbing::total;

const SPAN_MS: i64 = 2000;

macro_rules! joined {
    ($join:ident($($arguments:tt)*) $($steps:tt)*) => {
        |data, driver| {
            summed!(driver:
                let left = iter(side(data, 0)) -> timestamps(|e| e.time) -> key_by(|e| e.key);
                let right = iter(side(data, 1)) -> timestamps(|e| e.time) -> key_by(|e| e.key);
                $join(left, right, $($arguments)*) $($steps)*)
        }
    };
}

pub const CASES: &[Case] = &[
    Case::new(
        "interval_join",
        joined!(interval_join(0s..=2s, late = drop) -> map(|(_, a, b)| weigh((a.value, b.value)))),
        within_interval,
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "outer",
        joined!(interval_join(0s..=2s, late = drop, outer = left)
            -> map(|(_, a, b)| b.map_or(0, |b| weigh((a.value, b.value))))),
        within_interval,
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "window_join",
        joined!(window_join(tumbling(2s), late = drop)
            -> map(|(_, _, a, b)| weigh((a.value, b.value)))),
        within_window,
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "latest_join",
        joined!(latest_join(late = drop)
            -> map(|(_, a, b)| weigh((a.value, b.map_or(0, |b| b.value))))),
        with_latest,
    )
    .on_millions(FEWER_MILLIONS),
];

fn side(data: &Data, parity: u64) -> impl Iterator<Item = Event> + use<> {
    (parity..data.records).step_by(2).map(event)
}

fn is_left(event: &Event) -> bool {
    event.time % 2 == 0
}

fn within_interval(data: &Data) -> Result<u64> {
    let mut lefts = Map::<VecDeque<Event>>::default();
    data.events().try_fold(0, |sum, e| {
        let lefts = lefts.entry(e.key).or_default();
        while lefts.pop_front_if(|a| a.time + SPAN_MS < e.time).is_some() {}
        if is_left(&e) {
            lefts.push_back(e);
            return Ok(sum);
        }
        total(lefts.iter().map(|a| weigh((a.value, e.value))).chain([sum]))
    })
}

fn within_window(data: &Data) -> Result<u64> {
    let (mut sides, mut sum) = (Map::<[Vec<Event>; 2]>::default(), 0);
    for e in data.events() {
        sides.entry(e.key).or_default()[usize::from(!is_left(&e))].push(e);
        if (e.time + 1) % SPAN_MS == 0 || e.time as u64 + 1 == data.records {
            for (_, [lefts, rights]) in sides.drain() {
                let pairs = lefts.iter().flat_map(|a| rights.iter().map(|b| (a.value, b.value)));
                sum = total(pairs.map(weigh).chain([sum]))?;
            }
        }
    }
    Ok(sum)
}

fn with_latest(data: &Data) -> Result<u64> {
    let mut latest = Map::<Event>::default();
    total(data.events().map(|e| {
        if is_left(&e) {
            return weigh((e.value, latest.get(&e.key).map_or(0, |b| b.value)));
        }
        latest.insert(e.key, e);
        0
    }))
}
