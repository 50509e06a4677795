//! Jobs far larger than usual compile, within rustc's default limits.

use dataflow::dataflow;

/// Expands to `$before`, then `$part` once for each `x`, then `$after`.
macro_rules! repeated {
    ([$($before:tt)*] $part:tt [$($after:tt)*] x $($more:tt)*) => {
        repeated!(@add [$($before)*] $part $part [$($after)*] $($more)*)
    };
    ([$($before:tt)*] $part:tt [$($after:tt)*]) => { dataflow! { $($before)* $($after)* } };
    (@add [$($before:tt)*] [$($part:tt)*] $($rest:tt)*) => {
        repeated!([$($before)* $($part)*] $($rest)*)
    };
}

macro_rules! a_hundred_times {
    ($before:tt [$($part:tt)*] $after:tt) => {
        repeated!($before [$($part)* $($part)* $($part)* $($part)*] $after
            x x x x x x x x x x x x x x x x x x x x x x x x x)
    };
}

#[test]
fn three_hundred_steps() {
    let job = a_hundred_times!(
        [elements(0u32, 1)] [-> map(|n| n + 1) -> filter(|n| *n > 0) -> flat_map(Some)] [-> collect]
    );
    assert_eq!(job.run().unwrap(), [100, 101]);
}

#[test]
fn a_hundred_diamonds_in_a_row() {
    let job = a_hundred_times!(
        [let s = elements(0u32, 1);]
        [let s = (s -> filter(|n| n % 2 == 0)) | (s -> filter(|n| n % 2 == 1)) -> map(|n| n + 1);]
        [s -> collect]
    );
    assert_eq!(job.run().unwrap(), [100, 101]);
}

#[test]
fn a_union_of_a_hundred_sources() {
    let job = a_hundred_times!([elements(1u32)] [| elements(1)] [-> collect]);
    assert_eq!(job.run().unwrap(), [1; 101]);
}
