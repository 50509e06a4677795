//! Each job gives on several workers what it gives without `#![parallel]`.

use std::collections::HashSet;
use std::sync::Mutex;

use dataflow::{Either, dataflow};
use serde::{Deserialize, Serialize};

use crate::file_of;

/// `time,key,value` lines, out of order by more than the jobs' lag, with short and long keys.
fn events(rng: &mut fastrand::Rng) -> tempfile::NamedTempFile {
    let (keys, mut time) = (rng.u32(1..12), rng.i64(-500..500));
    file_of((0..rng.usize(0..600)).map(|_| {
        time += if rng.u8(..) < 4 { 400 } else { rng.i64(0..12) };
        let key = rng.u32(0..keys);
        format!("{},{},{}", time - rng.i64(0..150), "k".repeat(3 * key as usize), rng.i64(-99..99))
    }))
}

fn in_order(results: Vec<impl std::fmt::Debug>) -> Vec<String> {
    results.iter().map(|result| format!("{result:?}")).collect()
}

fn in_any_order(results: Vec<impl std::fmt::Debug>) -> Vec<String> {
    let mut lines = in_order(results);
    lines.sort();
    lines
}

/// Runs a job on random files `a` and `b`, and compares results and counts of late records.
macro_rules! same {
    ($test:ident, $compare:ident, |$a:ident, $b:ident| { $($job:tt)* }) => {
        #[test]
        fn $test() {
            let mut results = 0;
            for seed in 0..crate::effort::effort(4, 12) {
                let mut rng = fastrand::Rng::with_seed(seed);
                let files = [events(&mut rng), events(&mut rng)];
                let ($a, $b) = (files[0].path(), files[1].path());
                let _may_be_unused = $b;
                let (workers, limit) = ([1, 2, 3, 7][seed as usize % 4], rng.usize(1..200));
                let (expected, late) = crate::results::outcome(dataflow! { $($job)* });
                let job = dataflow! { #![parallel(workers)] $($job)* }.batch_limit(limit);
                results += expected.len();
                if let Ok(cluster) = dataflow::Cluster::from_env() {
                    let found = job.cluster(cluster.connect_within(std::time::Duration::from_secs(20))).run().unwrap();
                    let expected = if crate::cluster::process() == 0 { expected } else { Vec::new() };
                    assert_eq!($compare(found), $compare(expected), "seed {seed}");
                    continue;
                }
                let (found, found_late) = outcome(job);
                assert_eq!($compare(found), $compare(expected), "seed {seed}");
                assert_eq!(found_late, late, "late records, seed {seed}");
            }
            assert!(results > 0);
        }
    };
}

fn outcome<T: Send + 'static>(job: dataflow::Job<'static, Vec<T>>) -> (Vec<T>, u64) {
    let handle = job.spawn();
    while !handle.is_finished() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let late = handle.metrics().steps.iter().map(|step| step.late).sum();
    (handle.join().unwrap(), late)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Event<'a> {
    key: &'a str,
    value: i64,
}

mod jobs {
    use super::*;

    same!(an_input_keeps_its_order_at_a_sink, in_order, |a, b| {
        file(a) -> flat_map(|line| line.split(',')) -> filter(|field| !field.is_empty()) -> collect
    });

    same!(borrowed_records_cross_and_running_results_keep_their_order, in_order, |a, b| {
        file(a) -> fields::<(i64, &str, i64)>(b',') -> map(|(_, key, value)| Event { key, value })
            -> key_by(|event| event.key) -> sum(|event| event.value)
            -> key_by(|(_, sum)| sum % 3) -> fold(0i64, |hash, (_, sum)| hash.wrapping_mul(31).wrapping_add(sum))
            -> collect
    });

    same!(combined_tumbling_windows, in_any_order, |a, b| {
        file(a) | file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 30ms)
            -> key_by(|e| e.1) -> window(tumbling(50ms, offset = 7ms), late = drop) -> sum(|e| e.2) -> collect
    });

    same!(combined_sliding_windows_and_a_window_after_them, in_order, |a, b| {
        file(a) | file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 10ms)
            -> key_by(|e| (e.1, e.2 % 2)) -> window(sliding(70ms, 30ms), late = drop) -> max(|e| e.2)
            -> window(session(40ms)) -> sum(|(_, _, max)| *max) -> collect
    });

    same!(unkeyed_windows_with_gaps, in_order, |a, b| {
        file(a) | file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 10ms)
            -> window(sliding(20ms, 50ms), late = drop) -> count -> collect
    });

    same!(two_clocks_on_one_input, in_any_order, |a, b| {
        let events = file(a) -> fields::<(i64, &str, i64)>(b',');
        (events -> timestamps(|e| e.0, lag = 5ms)) | (events -> timestamps(|e| e.0 + e.2, lag = 90ms))
            -> key_by(|e| e.1) -> window(tumbling(40ms), late = drop) -> min(|e| e.2) -> collect
    });

    same!(float_sums_round_alike, in_any_order, |a, b| {
        file(a) -> fields::<(i64, &str, f64)>(b',') -> key_by(|e| e.1) -> window(all) -> sum(|e| e.2 / 7.0) -> collect
    });

    same!(totals, in_any_order, |a, b| {
        let words = file(a) | file(b) -> flat_map(|line| line.split(','));
        (words -> key_by(|word| *word) -> window(all) -> count)
            | (words -> window(all) -> count -> map(|all| ("in all".to_owned(), all))) -> collect
    });

    same!(sessions_and_their_late_records, in_any_order, |a, b| {
        let sums = file(a) | file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 20ms)
            -> key_by(|e| e.1) -> window(session(25ms), late = late) -> sum(|e| e.2);
        connect(sums, late) -> collect
    });

    same!(count_windows, in_order, |a, b| {
        file(a) -> fields::<(i64, &str, i64)>(b',') -> key_by(|e| e.1)
            -> window(count(5, every = 2)) -> reduce(|a, b| (b.0, a.1, a.2 * 2 - b.2)) -> collect
    });

    same!(joins, in_any_order, |a, b| {
        let left = file(a) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 90ms) -> key_by(|e| e.1);
        let right = file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 60ms) -> key_by(|e| e.1);
        let near = interval_join(left, right, -9ms..=20ms, late = late) -> map(|(_, a, b)| (a.0, b.0));
        let same_window = window_join(left, right, tumbling(20ms), late = late) -> map(|(_, _, a, b)| (a.2, b.2));
        let latest = latest_join(left, right, late = drop) -> map(|(_, a, b)| (a.0, b.map_or(0, |b| b.2)));
        near | same_window | latest | (late -> map(|record| match record {
            Either::Left(a) => (a.0, -1),
            Either::Right(b) => (b.0, -2),
        })) -> collect
    });

    same!(timers, in_any_order, |a, b| {
        file(a) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 20ms) -> key_by(|e| e.1)
            -> process(0, |seen, e, ctx| { *seen += e.2; ctx.set_timer(e.0 / 10 * 10 + 30) },
                on_timer = |seen, ctx| ctx.emit((ctx.key().clone(), ctx.time(), *seen)))
            -> collect
    });

    same!(time_order, in_order, |a, b| {
        file(a) | file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 99ms)
            -> in_time_order(late = drop) -> collect
    });

    same!(iterators_loops_take_and_async_calls, in_order, |a, b| {
        let first = union(for path in [a] { file(path) }) -> take(40) -> window(all) -> count;
        first -> map(|n| n + 1) -> for_each(|n| assert!(n <= 41));
        iter(0..2_000u64) -> filter(|n| n % 3 == 0) -> key_by(|n| n % 5) -> count
            -> map_async(4, |record| async move { record }) -> collect
    });

    same!(bad_records_name_their_line, in_order, |a, b| {
        file(a) -> fields::<(i64, &str, u8)>(b',', errors = bad) -> for_each(drop);
        bad -> map(|bad| (bad.line, bad.text)) -> collect
    });
}

#[test]
#[ignore = "slow: .ci/checks/parallel runs it"]
fn on_three_processes() {
    crate::cluster::pass_on_three_processes("results::jobs::");
}

#[test]
fn every_worker_takes_part_of_one_file_with_one_key() {
    let file = file_of(0..200_000);
    let threads = Mutex::new(HashSet::new());
    let counts = dataflow! {
        #![parallel(3)]
        file(file.path())
            -> inspect(|_| {
                threads.lock().unwrap().insert(std::thread::current().id());
            })
            -> key_by(|_| "hot")
            -> window(all)
            -> count
            -> collect
    };
    assert_eq!(counts.run().unwrap(), [("hot".to_owned(), 200_000)]);
    assert_eq!(threads.into_inner().unwrap().len(), 3);
}
