//! The jobs of `cases/` give the output that Flink gave, on every engine.

#![allow(clippy::duplicate_mod, reason = "the same jobs run with each setting")]

use std::path::{Path, PathBuf};

type Lines = dataflow::Job<'static, Vec<String>>;

fn path(case: &str, file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/flink/cases").join(case).join(file)
}

fn inputs(case: &str) -> [PathBuf; 3] {
    ["a.txt", "b.txt", "c.txt"].map(|file| path(case, file))
}

fn compare(case: &str, mut lines: Vec<String>, conditions: &str) {
    let read = |file| std::fs::read_to_string(path(case, file)).unwrap();
    if !read("case.md").contains("Not sorted") {
        lines.sort();
    }
    assert_eq!(lines, read("expected.txt").lines().collect::<Vec<_>>(), "{case}, {conditions}");
}

#[path = "."]
mod embedded {
    use super::*;

    macro_rules! job {
        ($($body:tt)*) => { dataflow::dataflow! { $($body)* } };
    }

    fn check(case: &str, job: impl Fn([PathBuf; 3]) -> Lines) {
        for limit in [1, 2, 3, 7, 64, 65_536] {
            let lines = job(inputs(case)).batch_limit(limit).run().unwrap();
            compare(case, lines, &format!("batches of {limit}"));
        }
    }

    mod jobs;
}

#[cfg(feature = "parallel")]
#[path = "../support/cluster.rs"]
mod cluster;
#[cfg(feature = "parallel")]
#[path = "../support/effort.rs"]
mod effort;

#[cfg(feature = "parallel")]
#[path = "."]
mod parallel {
    use std::cell::Cell;

    use super::*;

    thread_local!(static WORKERS: Cell<usize> = const { Cell::new(2) });

    macro_rules! job {
        ($($body:tt)*) => { dataflow::dataflow! { #![parallel(super::WORKERS.get())] $($body)* } };
    }

    fn check(case: &str, job: impl Fn([PathBuf; 3]) -> Lines) {
        if let Ok(cluster) = dataflow::Cluster::from_env() {
            let lines = job(inputs(case)).batch_limit(16).cluster(cluster).run().unwrap();
            return match cluster::process() {
                0 => compare(case, lines, "three processes"),
                _ => assert_eq!(lines, [""; 0]),
            };
        }
        let runs = [(2, 65_536), (3, 7), (1, 64), (2, 1), (7, 3), (7, 200)];
        for (workers, limit) in runs.into_iter().take(effort::effort(2, runs.len())) {
            WORKERS.set(workers);
            let lines = job(inputs(case)).batch_limit(limit).run().unwrap();
            compare(case, lines, &format!("{workers} workers, batches of {limit}"));
        }
    }

    mod jobs;

    #[test]
    fn on_three_processes() {
        cluster::pass_on_three_processes("parallel::jobs::");
    }
}
