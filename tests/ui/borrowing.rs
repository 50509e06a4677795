//! Records that are kept, though they borrow from their line.

#![allow(dead_code)]

use dataflow::dataflow;

#[derive(Debug)]
struct Unknown<'a>(&'a str);

impl std::fmt::Display for Unknown<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Unknown<'_> {}

fn in_a_local() {
    let mut kept = Vec::new();
    let _ = dataflow! { stdin -> for_each(|line| kept.push(line)) };
    //~ `line_that_needs_to_string` escapes
}

fn collected() {
    let _ = dataflow! { stdin -> map(|line| vec![line]) -> collect };
    //~ LineThatNeedsToString ~ StateThatOutlivesTheLine ~ !Batch
}

fn reduced() {
    let _ = dataflow! {
        stdin -> map(|line| line.split(',').collect::<Vec<_>>())
            -> reduce(|first, _| first) -> print
            //~ LineThatNeedsToString ~ StateThatOutlivesTheLine ~ !dataflow_runtime
    };
}

fn in_an_accumulator() {
    let _ = dataflow! { stdin -> fold(Vec::new(), |mut all, line| { all.push(line); all }) -> print };
    //~ `line_that_needs_to_string` escapes ~ !dataflow_runtime
}

fn in_the_state_of_process() {
    let _ = dataflow! { stdin -> process(None, |last, line, ctx| ctx.emit(last.replace(line).is_some())) -> print };
    //~ `line_that_needs_to_string` escapes ~ !dataflow_runtime
}

fn in_an_error() {
    let _ = dataflow! { stdin -> try_map(|line| Err::<u8, _>(Unknown(line))) -> print };
    //~ LineThatNeedsToString ~ 'static
}

fn main() {}
