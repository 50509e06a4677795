//! A closure that assigns to a capture, under a setting that forbids it.

#![allow(dead_code)]

use dataflow::dataflow;

fn parallel() {
    let mut total = 0;
    let _ = dataflow! {
        #![parallel]
        stdin -> map(|line| line.len())
            -> for_each(|length| total += length)
        //~ changes `total` ~ `#![parallel]` ~ `process` ~ atomic
    };
}

fn checkpoint() {
    let mut total = 0;
    let _ = dataflow! {
        #![checkpoint("saved")]
        iter(0..9)
            -> for_each(|n| total += n)
        //~ changes `total` ~ `#![checkpoint]` ~ `process`
    };
}

fn main() {}
