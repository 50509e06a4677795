//! A thousand inputs at once.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::Result;
use peers::logic::{mix, parse_event, window_of};
use peers::summed;

use crate::Case;
use crate::data::Data;
use crate::plumbing::{length, sum_lengths, sum_lines, total};
use crate::sources::{listen, listen_by_hand};

pub const CASES: &[Case] = &[
    Case::new("1000-clients", listen::<1000>, listen_by_hand::<1000>),
    Case::new(
        "1000-files",
        |data, driver| summed!(driver: union(for path in data.dealt_paths() { file(path) }) -> map(length)),
        |data| data.dealt_paths().iter().map(|path| sum_lengths(File::open(path)?)).sum(),
    ),
    Case::new(
        "1000-files-windowed",
        |data, driver| {
            summed!(driver: union(for path in data.dealt_paths() { file(path) })
                -> map(parse_event) -> timestamps(|event| event.0)
                -> window(tumbling(10s), late = drop) -> sum(|event| event.2)
                -> map(|(_, sum)| mix(sum as u64)))
        },
        windows_file_by_file,
    ),
];

/// Keeps every window open until the last file is read, which a job on live inputs cannot do.
fn windows_file_by_file(data: &Data) -> Result<u64> {
    let mut sums = BTreeMap::<i64, i64>::new();
    for path in data.dealt_paths() {
        sum_lines(File::open(path)?, |line| {
            let (time, _, value) = parse_event(line);
            *sums.entry(window_of(time)).or_default() += value;
            Ok(0)
        })?;
    }
    total(sums.into_values().map(|sum| mix(sum as u64)))
}
