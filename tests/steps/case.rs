//! Seeded inputs, and the ways in which each job is run.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

pub const LAG: i64 = 20;
const RECORDS: usize = 400;

/// A time, a key and a value.
pub type Record = (i64, String, i64);

#[derive(Clone)]
pub struct Event {
    pub record: Record,
    /// That of its file, just before it.
    pub watermark: i64,
}

/// The files `a` and `b`, of which some records are late.
pub struct Case {
    pub seed: u64,
    pub a: Vec<Event>,
    pub b: Vec<Event>,
    folder: tempfile::TempDir,
    until_crash: AtomicUsize,
}

pub fn cases() -> impl Iterator<Item = Case> {
    (0..crate::effort::effort(2, 40)).map(Case::new)
}

impl Case {
    fn new(seed: u64) -> Self {
        let (mut rng, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let keys = [2, 6, 30][seed as usize % 3];
        let [a, b] = ["a", "b"].map(|name| {
            let (mut now, mut watermark, mut text) = (-200, i64::MIN, String::new());
            let events = Vec::from_iter((0..RECORDS).map(|_| {
                now += if rng.u8(..50) == 0 { 90 } else { rng.i64(0..5) };
                let (time, key, value) = (now - rng.i64(0..26), rng.u8(..keys), rng.i64(-20..80));
                text += &format!("{time},k{key},{value}\n");
                let event = Event { record: (time, format!("k{key}"), value), watermark };
                watermark = watermark.max(time - LAG - 1);
                event
            }));
            std::fs::write(folder.path().join(name), text).unwrap();
            events
        });
        Self { seed, a, b, folder, until_crash: 0.into() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Has the next run fail at its record number `records`, or with 0 at none.
    pub fn crash_after(&self, records: usize) {
        self.until_crash.store(records, SeqCst);
    }

    /// Passes a line on, slowly enough for checkpoints to fall between lines, unless it is time to fail.
    pub fn pass<'l>(&self, line: &'l str) -> Result<&'l str, &'static str> {
        match self.until_crash.try_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
            Ok(1) => return Err("the planned crash"),
            Ok(left) if left % 16 == 0 => std::thread::sleep(Duration::from_millis(8)),
            _ => {}
        }
        Ok(line)
    }
}

/// The records that are not late, in order of arrival.
pub fn punctual(events: &[Event]) -> Vec<Record> {
    events.iter().filter(|it| it.record.0 > it.watermark).map(|it| it.record.clone()).collect()
}

#[track_caller]
pub fn assert_same<T: Debug>(found: &[T], expected: &[T], context: &str) {
    let sorted = |records: &[T]| {
        let mut lines = Vec::from_iter(records.iter().map(|record| format!("{record:?}")));
        lines.sort();
        lines
    };
    let (found, expected) = (sorted(found), sorted(expected));
    assert!(!expected.is_empty(), "{context}: the case tests nothing");
    found
        .iter()
        .zip(&expected)
        .for_each(|(found, expected)| assert_eq!(found, expected, "{context}"));
    assert_eq!(found.len(), expected.len(), "{context}");
}

/// The job, after some settings. Each of its inputs is timed and keyed.
macro_rules! job {
    ($case:ident, [$($setting:tt)*], [$($input:ident)*], $($body:tt)*) => {
        dataflow::dataflow! {
            $($setting)*
            $(let $input = file($case.path(stringify!($input))) -> try_map(|line| $case.pass(line))
                -> fields::<(i64, &str, i64)>(b',') -> timestamps(|r| r.0, lag = 20ms) -> key_by(|r| r.1);)*
            $($body)*
        }
    };
}

/// Asserts that a job collects `$expected`: on one worker at several batch sizes, and on a changing
/// number of workers through two crashes, with its state in memory and on disk.
macro_rules! check {
    ($case:ident, $expected:expr, $inputs:tt, $($body:tt)*) => {{
        let (expected, seed) = ($expected, $case.seed);
        for limit in [1, 13, 1000] {
            let found = job!($case, [], $inputs, $($body)*).batch_limit(limit).run().unwrap();
            crate::case::assert_same(&found, &expected, &format!("seed {seed}, batches of {limit}"));
        }
        for memory in [usize::MAX, 1] {
            let place = tempfile::tempdir().unwrap();
            let run = |workers: usize, crash| {
                $case.crash_after(crash);
                job!($case, [#![parallel(workers)] #![checkpoint(place.path(), every = 1ms, memory = memory)]],
                    $inputs, $($body)*).batch_limit(9).run()
            };
            for workers in [2, 1] {
                let error = run(workers, 130).unwrap_err().to_string();
                assert!(error.contains("the planned crash"), "{error}");
            }
            crate::case::assert_same(&run(3, 0).unwrap(), &expected, &format!("seed {seed}, memory {memory}"));
        }
    }};
}
