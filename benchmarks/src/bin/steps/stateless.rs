//! Steps and combiners that keep nothing for long.

use std::hint::black_box;
use std::iter::Copied;
use std::slice::Iter;

use dataflow::Either;
use futures::{StreamExt, stream};
use peers::cases::runtime;
use peers::logic::{keep, mix};
use peers::summed;

use crate::Case;
use crate::data::{Data, FEWER_MILLIONS};
use crate::plumbing::total;

const IN_FLIGHT: usize = 64;

pub const CASES: &[Case] = &[
    Case::new(
        "map",
        |data, driver| summed!(driver: iter(numbers(data)) -> map(mix)),
        |data| total(numbers(data).map(mix)),
    ),
    Case::new(
        "filter",
        |data, driver| summed!(driver: iter(numbers(data)) -> filter(|n| keep(*n))),
        |data| total(numbers(data).filter(|n| keep(*n))),
    ),
    Case::new(
        "filter_map",
        |data, driver| summed!(driver: iter(numbers(data)) -> filter_map(mix_some)),
        |data| total(numbers(data).filter_map(mix_some)),
    ),
    Case::new(
        "flat_map",
        |data, driver| summed!(driver: iter(numbers(data)) -> flat_map(|n| [n, mix(n)])),
        |data| total(numbers(data).flat_map(|n| [n, mix(n)])),
    ),
    Case::new(
        "inspect",
        |data, driver| summed!(driver: iter(numbers(data)) -> inspect(|n| _ = black_box(*n))),
        |data| total(numbers(data).inspect(|n| _ = black_box(*n))),
    ),
    Case::new(
        "take",
        |data, driver| summed!(driver: iter(1..u64::MAX) -> take(data.numbers.len()) -> map(mix)),
        |data| total((1..u64::MAX).take(data.numbers.len()).map(mix)),
    ),
    Case::new(
        "try_map",
        |data, driver| summed!(driver: iter(numbers(data)) -> try_map(increment)),
        |data| {
            let add = |sum: u64, n| increment(n).map(|n| sum.wrapping_add(n));
            numbers(data).try_fold(0, add).map_err(anyhow::Error::msg)
        },
    ),
    Case::new(
        "map_async",
        |data, driver| summed!(driver: iter(numbers(data)) -> map_async(IN_FLIGHT, look_up)),
        |data| {
            let calls = stream::iter(numbers(data)).map(look_up).buffered(IN_FLIGHT);
            Ok(runtime()?.block_on(calls.fold(0u64, async |sum, n| sum.wrapping_add(n))))
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "connect",
        |data, driver| {
            let (a, b) = data.numbers.split_at(data.numbers.len() / 2);
            summed!(driver: connect(iter(a), iter(b) -> map(|n| *n as u32)) -> map(|n| match n {
                Either::Left(n) => mix(*n),
                Either::Right(n) => u64::from(n),
            }))
        },
        |data| {
            let (a, b) = data.numbers.split_at(data.numbers.len() / 2);
            total(a.iter().map(|n| mix(*n)).chain(b.iter().map(|n| u64::from(*n as u32))))
        },
    ),
    Case::new(
        "let",
        |data, driver| summed!(driver: let all = iter(numbers(data)); all | (all -> map(mix))),
        |data| total(numbers(data).map(|n| n.wrapping_add(mix(n)))),
    ),
];

fn numbers(data: &Data) -> Copied<Iter<'_, u64>> {
    data.numbers.iter().copied()
}

fn mix_some(n: u64) -> Option<u64> {
    keep(n).then(|| mix(n))
}

fn increment(n: u64) -> Result<u64, &'static str> {
    n.checked_add(1).ok_or("too large")
}

/// Waits once, as a call would.
async fn look_up(n: u64) -> u64 {
    tokio::task::yield_now().await;
    mix(n)
}
