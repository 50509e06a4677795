//! The tests against the model, on 1, 2, 3 and 7 workers and on three processes.
//! `.ci/checks/parallel` runs them.

use std::cell::Cell;

use dataflow::{Cluster, Job};

thread_local!(static WORKERS: Cell<usize> = const { Cell::new(2) });

macro_rules! job {
    ($($body:tt)*) => {
        dataflow::dataflow! { #![parallel(crate::WORKERS.get())] $($body)* }
    };
}

#[path = "../support/cluster.rs"]
mod cluster;
#[path = "."]
mod jobs {
    mod chains;
    mod joins;
    mod process;
    mod windows;
}
mod case;
mod model;

use case::{sorted, span};

fn seeds() -> u64 {
    40
}

/// The chances that an input is not ready. Each pause costs all workers an epoch.
const PAUSES: [f64; 3] = [0.0, 0.1, 0.3];

/// What the job gives in its `run`th run, if that is in the sample and this process is to know.
fn outcome<'a, T: Send>(run: u64, job: impl FnOnce() -> Job<'a, T>) -> Option<T> {
    let Ok(cluster) = Cluster::from_env() else {
        WORKERS.set([1, 2, 3, 7][run as usize % 4]);
        return run.is_multiple_of(5).then(|| job().run().unwrap());
    };
    let outcome = (run % 40 == 9).then(|| job().cluster(cluster).run().unwrap());
    outcome.filter(|_| cluster::process() == 0)
}

#[test]
fn on_three_processes() {
    cluster::pass_on_three_processes("jobs::");
}
