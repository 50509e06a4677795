//! What `#![checkpoint]` cannot honour.

#![allow(dead_code)]

use dataflow::dataflow;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Local(u8);

fn closure_that_assigns() {
    let mut total = 0;
    let _ = dataflow! {
        #![checkpoint("saved")]
        iter(0..9)
            -> for_each(|n| total += n)
        //~ changes ~ `#![checkpoint]` ~ `process`
    };
}

fn closure_that_changes_by_a_method() {
    let mut seen = std::collections::HashSet::new();
    let _ = dataflow! {
        #![checkpoint("saved")]
        iter(0..9)
            -> filter(|n| seen.insert(*n))
            //~ changes ~ `#![checkpoint]` ~ `process`
            -> print
    };
}

fn key_that_cannot_be_saved() {
    let _ = dataflow! {
        #![checkpoint("saved")]
        iter(0..9) -> key_by(|n| Local(*n))
            -> count
            //~ `Local` cannot be saved ~ derive
            -> print
    };
}

fn state_that_cannot_be_saved() {
    let _ = dataflow! {
        #![checkpoint("saved")]
        iter(0..9)
            -> fold(Local(0), |_, n| Local(n))
            //~ `Local` cannot be saved ~ derive
            -> print
    };
}

fn sources_that_cannot_replay() {
    let _ = dataflow! { #![checkpoint("saved")] socket("localhost", 8888) -> print };
    //~ `socket` cannot replay ~ replay = false
    let _ = dataflow! { #![checkpoint("saved")] stdin(replay = true) -> print };
    //~ expected `false`
}

fn main() {}
