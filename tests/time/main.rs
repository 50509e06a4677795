//! Keys, event time, windows, joins and `process`.

/// Every job that is held against a model goes through here, so one setting reaches them all.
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

use dataflow::Window;

fn span(start: i64, end: i64) -> Window {
    Window { start, end }
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}
