//! What `#![parallel]` cannot honour.

#![allow(dead_code)]

use std::cell::Cell;

use dataflow::connector::{Sink, Write};
use dataflow::dataflow;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Local(usize);

fn closure_that_assigns() {
    let mut total = 0;
    let _ = dataflow! {
        #![parallel]
        stdin -> map(|line| line.len())
            -> for_each(|length| total += length)
        //~ changes ~ `#![parallel]` ~ `process` ~ atomic
    };
}

fn closure_that_changes_by_a_method() {
    let mut seen = std::collections::HashSet::new();
    let _ = dataflow! {
        #![parallel]
        stdin
            -> filter(move |line| seen.insert(line.len()))
            //~ changes ~ `#![parallel]` ~ `process`
            -> print
    };
}

fn sink_for_another_type(texts: impl Sink<Writer: Write<String>> + 'static) {
    let _ = dataflow! {
        #![parallel]
        iter(0..9u8)
            -> write_to(texts)
        //~ this sink does not take records of type `u8`
    };
}

fn function_with_state() {
    let mut total = 0;
    let add = |n: u8| total += n;
    //~ only implements `FnMut` ~ mutates the variable `total`
    let _ = dataflow! {
        #![parallel]
        iter(0..9)
            -> for_each(add)
    };
}

fn capture_that_is_not_sync() {
    let total = Cell::new(0);
    let _ = dataflow! {
        #![parallel]
        stdin
            -> inspect(move |line| total.set(line.len()))
            //~ Cell<usize> ~ cannot be shared between threads ~ AtomicUsize
            -> print
    };
}

fn record_that_cannot_cross() {
    let _ = dataflow! {
        #![parallel]
        stdin -> map(|line| Local(line.len()))
            -> for_each(drop)
        //~ `Local` cannot cross ~ derive
    };
}

fn record_that_cannot_cross_twice() {
    let _ = dataflow! {
        #![parallel]
        stdin -> map(|line| Local(line.len())) -> key_by(|local| local.0)
            -> reduce(|a, _| a)
            //~ `Local` cannot cross ~ derive
            -> print
    };
}

fn key_that_cannot_cross() {
    let _ = dataflow! {
        #![parallel]
        stdin -> key_by(|line| Local(line.len()))
            -> count
            //~ `Local` ~ cannot cross ~ derive
            -> map(|(_, count)| count) -> print
    };
}

fn key_that_cannot_cross_twice() {
    let _ = dataflow! {
        #![parallel]
        stdin -> key_by(|line| Local(line.len())) -> window(all)
            -> count
            //~ `Local` ~ cannot cross ~ derive
            -> print
    };
}

fn record_that_borrows_from_its_line() {
    let _ = dataflow! { #![parallel] stdin -> map(|line| vec![line]) -> collect };
    //~ LineThatNeedsToString ~ StateThatOutlivesTheLine
}

fn mistake_in_a_combined_aggregate() {
    let _ = dataflow! { #![parallel] stdin -> window(all) -> mean(|line| line.is_empty()) -> print };
    //~ integers or floats, not `bool`
}

fn mistake_in_a_combined_closure() {
    let _ = dataflow! { #![parallel] stdin -> window(all) -> sum(|line| line.size()) -> print };
    //~ no method named `size`
}

fn main() {}
