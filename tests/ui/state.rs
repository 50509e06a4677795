//! Values that a step with state cannot hold.

#![allow(dead_code)]

use dataflow::dataflow;

#[derive(Debug)]
struct Unique;

fn fold_from_a_value_without_clone() {
    let _ = dataflow! { stdin -> fold(Unique, |same, _| same) -> print }.run();
    //~ `Unique: Clone`
}

fn running_result_without_clone() {
    let _ = dataflow! { elements(Unique) -> reduce(|first, _| first) -> print }.run();
    //~ `Unique: Clone`
}

fn overlapping_windows_without_clone() {
    let _ = dataflow! {
        elements(Unique) -> arrival_time
            -> window(sliding(2s, 1s)) -> reduce(|first, _| first) -> print
        //~ `Unique` must be `Clone`
    }
    .run();
}

fn map_async_without_a_future() {
    let _ = dataflow! { stdin -> map_async(2, |line| line.len()) -> print }.run();
    //~ returns a future ~ `map`
}

fn joins_without_clone() {
    let _ = dataflow! {
        let a = elements(1) -> arrival_time -> key_by(|_| 0);
        let b = elements(Unique) -> arrival_time -> key_by(|_| 0);
        interval_join(a, b, 0s..=1s) -> for_each(drop)
        //~ a join ~ `Unique` must be `Clone`
    };
    let _ = dataflow! {
        let a = elements(1) -> arrival_time -> key_by(|_| 0);
        let b = elements(Unique) -> arrival_time -> key_by(|_| 0);
        window_join(a, b, tumbling(1s)) -> for_each(drop)
        //~ a join ~ `Unique` must be `Clone`
    };
    let _ = dataflow! {
        let a = elements(1) -> arrival_time -> key_by(|_| 0);
        let b = elements(Unique) -> arrival_time -> key_by(|_| 0);
        latest_join(a, b) -> for_each(drop)
        //~ a join ~ `Unique` must be `Clone`
    };
}

fn main() {}
