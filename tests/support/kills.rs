//! Kills a job again and again. The job is an ignored test of the same binary, which calls [`run`].
//! The test's target must also have `support/cluster.rs` as `crate::cluster`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::Duration;

use dataflow::{Cluster, Job};

/// How many records a job should have, so that it is still in progress at the last kill.
pub const RECORDS: u64 = 30_000;
const READY: &str = "a checkpoint is saved";

static IS_DOOMED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("DOOMED").is_some());

/// Runs `test` on so many processes until one has been killed `kills` times, and then to its end.
/// `prepare` adds to each command.
pub fn through_kills(test: &str, processes: usize, kills: usize, prepare: impl Fn(&mut Command)) {
    for run in 0..=kills {
        let (hosts, workers) = (crate::cluster::hosts(processes), fastrand::usize(1..=3));
        let start = |process| {
            let mut command = crate::cluster::command(test, &hosts, process);
            command.arg("--exact").env("WORKERS", workers.to_string());
            command.envs((run < kills).then_some(("DOOMED", "1")));
            prepare(command.stderr(if process == 0 { Stdio::piped() } else { Stdio::null() }));
            command.spawn().unwrap()
        };
        let mut children: Vec<Child> = (0..processes).map(start).collect();
        if run < kills {
            let mut lines = BufReader::new(children[0].stdout.as_mut().unwrap()).lines();
            if !lines.any(|line| line.unwrap().contains(READY)) {
                let output = children.remove(0).wait_with_output().unwrap();
                panic!("run {run} has ended: {}", String::from_utf8_lossy(&output.stderr));
            }
            sleep(Duration::from_micros(fastrand::u64(..60_000)));
            children[fastrand::usize(..processes)].kill().unwrap();
        }
        for child in children {
            let output = child.wait_with_output().unwrap();
            let errors = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.success(), run == kills, "run {run}: {errors}");
        }
    }
}

/// What the parent has passed in an environment variable.
pub fn given(variable: &str) -> String {
    std::env::var(variable).unwrap()
}

/// How many workers this run has.
pub fn workers() -> usize {
    given("WORKERS").parse().unwrap()
}

/// Slows a run that is to be killed. The job calls it for each record.
pub fn pace() {
    if *IS_DOOMED {
        sleep(Duration::from_millis(1));
    }
}

/// Runs the job, and tells the parent once it has saved a checkpoint.
pub fn run(mut job: Job<'static>) {
    if given("DATAFLOW_HOSTS").contains(',') {
        job = job.cluster(Cluster::from_env().unwrap());
    }
    let job = job.batch_limit(if *IS_DOOMED { 4 } else { 1000 }).spawn();
    while !job.is_finished() && job.metrics().checkpoint.is_none() {
        sleep(Duration::from_millis(2));
    }
    if !job.is_finished() {
        println!("{READY}");
    }
    job.join().unwrap();
}

/// Asserts that these are the numbers below [`RECORDS`], each once.
#[track_caller]
pub fn assert_each_once(numbers: impl IntoIterator<Item = u64>) {
    let mut counts = vec![0; RECORDS as usize];
    numbers.into_iter().for_each(|number| counts[number as usize] += 1);
    let wrong = Vec::from_iter(counts.iter().enumerate().filter(|(_, count)| **count != 1));
    assert!(wrong.is_empty(), "{} are wrong: {:?}", wrong.len(), &wrong[..wrong.len().min(20)]);
}
