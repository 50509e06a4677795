//! What a generated program has beside its jobs. It runs one of them in its working directory, as
//! its environment says.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use dataflow::{Cluster, Job};

use crate::closures::Record;

type Build = fn() -> Job<'static, ()>;

static RECORDS: AtomicUsize = AtomicUsize::new(0);
static INTERRUPT_AT: LazyLock<Option<usize>> = LazyLock::new(|| number("INTERRUPT_AT"));

/// Runs a closure of `Timers` on the context of `process`.
#[macro_export]
macro_rules! act {
    ($ctx:ident, $delay:expr, |$at:ident| $actions:expr) => {{
        let (key, time, input_ended) = ($ctx.key().field(), $ctx.time(), $ctx.input_ended());
        let $at = Moment { key, time, input_ended, delay: $delay };
        for action in $actions {
            match action {
                Action::Emit(record) => $ctx.emit(record),
                Action::Set(time) => $ctx.set_timer(time),
                Action::Cancel(time) => $ctx.cancel_timer(time),
                Action::Forget => $ctx.forget(),
            }
        }
    }};
}

fn number(name: &str) -> Option<usize> {
    env::var(name).ok()?.parse().ok()
}

pub fn workers() -> usize {
    number("WORKERS").unwrap()
}

pub fn memory() -> usize {
    number("MEMORY").unwrap()
}

/// Sizes are read at run time, so that one compiled job serves many cases.
pub fn size(index: usize) -> i64 {
    static SIZES: LazyLock<Vec<i64>> = LazyLock::new(|| {
        fs::read_to_string("sizes").unwrap().lines().map(|line| line.parse().unwrap()).collect()
    });
    SIZES[index]
}

pub fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap())
}

/// The time between checkpoints.
pub fn period() -> Duration {
    ms(if INTERRUPT_AT.is_some() { 1 } else { 20 })
}

/// Counts a record that is read or written. A run that is to be interrupted goes slowly, so that
/// it saves checkpoints on its way.
pub fn pace(_: &Record) {
    if INTERRUPT_AT.is_some() {
        RECORDS.fetch_add(1, Relaxed);
        thread::sleep(Duration::from_micros(300));
    }
}

/// Runs the job that `JOB` names. At `INTERRUPT_AT` it stops, or prints a line to be killed.
pub fn run(jobs: &[(&str, Build)]) {
    let name = env::var("JOB").unwrap();
    let mut job = jobs.iter().find(|job| job.0 == name).unwrap().1();
    if let Some(limit) = number("BATCH_LIMIT") {
        job = job.batch_limit(limit);
    }
    if env::var_os("DATAFLOW_HOSTS").is_some() {
        job = job.cluster(Cluster::from_env().unwrap());
    }
    let (handle, start, mut interrupt_at) = (job.spawn(), Instant::now(), *INTERRUPT_AT);
    while !handle.is_finished() {
        assert!(start.elapsed() < Duration::from_secs(120), "the job hangs");
        if interrupt_at.take_if(|at| RECORDS.load(Relaxed) > *at).is_some() {
            if env::var_os("STOP").is_some() { handle.stop() } else { println!() }
        }
        thread::sleep(Duration::from_millis(1));
    }
    if let Err(error) = handle.join() {
        eprintln!("{error}");
        process::exit(1);
    }
}
