//! Keys, event time, windows, joins and `process`.

/// Every job that is held against a model goes through here, so `parallel.rs` can add a setting.
macro_rules! job {
    ($($body:tt)*) => {
        dataflow::dataflow! { $($body)* }
    };
}

mod aggregates;
mod case;
mod chains;
mod clock;
mod endings;
mod examples;
mod extremes;
mod idleness;
mod joins;
mod memory;
mod model;
mod process;
mod state;
mod watermarks;
mod windows;

use case::{sorted, span};

fn outcome<'a, T: Send>(_run: u64, job: impl FnOnce() -> dataflow::Job<'a, T>) -> Option<T> {
    Some(job().run().unwrap())
}
