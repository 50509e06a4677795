//! A job that is never run. It has a file of its own, as rustc lints only code that has no errors.

#![deny(unused_must_use)]

fn main() {
    dataflow::dataflow! { stdin -> print };
    //~ unused `Job` ~ run
}
