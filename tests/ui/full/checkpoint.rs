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

fn options_for_checkpoints() {
    let _ = dataflow! { #![checkpoint("saved", memory = 512)] iter(0..9) -> print };
    //~ expected a size with a unit ~ 512MiB
    let _ = dataflow! { #![checkpoint(7)] iter(0..9) -> print };
    //~ takes a folder, an `s3://` URL
    let _ = dataflow! { iter(0..9) -> count(id = totals) -> print };
    //~ expected a name in quotes
    let _ = dataflow! { iter(0..9, id = "n") -> count(id = "n") -> print };
    //~ two steps have the id "n"
    let _ = dataflow! { iter(0..9) -> fold(0, |sum, n| sum + n, migrate = |old| old) -> print };
    //~ must say what type the state had
}

fn main() {}
