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

fn main() {}
