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
mod disorder;
#[path = "../support/effort.rs"]
mod effort;
mod endings;
mod extremes;
mod far_ahead;
mod idleness;
mod joins;
mod many_keys;
mod memory;
mod model;
mod process;
mod session_order;
mod state;
mod watermarks;
mod windows;

use case::{sorted, span};

fn seeds() -> u64 {
    effort::effort(12, 40)
}

/// The chances that an input is not ready.
const PAUSES: [f64; 4] = [0.0, 0.1, 0.5, 0.9];

fn outcome<'a, T: Send>(_run: u64, job: impl FnOnce() -> dataflow::Job<'a, T>) -> Option<T> {
    Some(job().run().unwrap())
}
