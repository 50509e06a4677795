//! The per-record user logic, identical in every peer.

use std::ops::Range;
use std::str::SplitAsciiWhitespace;

pub const WINDOW_MS: i64 = 10_000;
pub const LAG_MS: i64 = 1_000;

#[inline]
pub fn is_error(line: &str) -> bool {
    line.contains("ERROR")
}

#[inline]
pub fn words(line: &str) -> SplitAsciiWhitespace<'_> {
    line.split_ascii_whitespace()
}

/// Splits `ts_millis,key,value`.
#[inline]
pub fn parse_event(line: &str) -> (i64, &str, i64) {
    let (ts, rest) = line.split_once(',').expect("a timestamp field");
    let (key, value) = rest.split_once(',').expect("a key field");
    (ts.parse().expect("an integer timestamp"), key, value.parse().expect("an integer value"))
}

/// The index of the tumbling window that holds `ts`.
#[inline]
pub fn window_of(ts: i64) -> i64 {
    ts.div_euclid(WINDOW_MS)
}

#[inline]
pub fn mix(x: u64) -> u64 {
    let y = x.wrapping_mul(2654435761);
    y ^ (y >> 15)
}

#[inline]
pub fn keep(y: u64) -> bool {
    y & 3 != 0
}

/// The two inputs of the `numbers` workload.
pub fn number_ranges(n: u64) -> [Range<u64>; 2] {
    [0..n, n..2 * n]
}

/// Event `i` of the `sliding` probe: one a millisecond, over 100 keys.
#[inline]
pub fn sliding_event(i: u64) -> (i64, u64, i64) {
    (i as i64, i % 100, (i % 7) as i64)
}
