use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dataflow::{Aggregate, Window, dataflow};

use crate::case::{Event, Record, cases};

/// How many values exceed a limit.
struct Above(i64);

impl Aggregate<(i64, &str, i64)> for Above {
    type State = u64;
    type Output = u64;

    fn empty(&self) -> u64 {
        0
    }

    fn add(&self, count: &mut u64, record: &(i64, &str, i64)) {
        *count += u64::from(record.2 > self.0);
    }

    fn merge(&self, count: &mut u64, other: u64) {
        *count += other;
    }

    fn finish(&self, count: &u64) -> u64 {
        *count
    }
}

type Summary = (u64, f64, u64, Vec<Record>, u64, i64);

fn summary(records: &[Record]) -> Summary {
    let (values, count) = (records.iter().map(|r| r.2), records.len());
    let mut top = records.to_vec();
    top.sort_by_key(|r| Reverse((r.2, r.0)));
    top.truncate(3);
    let (mean, distinct) =
        (values.clone().sum::<i64>() as f64 / count as f64, BTreeSet::from_iter(values.clone()));
    let above = values.clone().filter(|&value| value > 30).count();
    (count as u64, mean, distinct.len() as u64, top, above as u64, values.min().unwrap())
}

/// Checks the aggregates that [`summary`] stands for, after these steps.
macro_rules! check_summary {
    ($case:ident, $expected:expr, $($steps:tt)*) => {
        check!($case, $expected, [a], a $($steps)* -> aggregate(
            count, mean(|r| r.2), count_distinct(|r| r.2), top(3, |r| (r.2, r.0)), using(Above(30)), min(|r| r.2)
        ) -> collect)
    };
}

pub fn on_grid(
    events: &[Event],
    size: i64,
    every: i64,
    offset: i64,
) -> BTreeMap<(String, Window), Vec<Record>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for Event { record, watermark } in events {
        let starts = (record.0 - size + 1..=record.0).filter(|start| (start - offset) % every == 0);
        for start in starts.filter(|start| start + size - 1 > *watermark) {
            groups
                .entry((record.1.clone(), Window { start, end: start + size }))
                .or_default()
                .push(record.clone());
        }
    }
    groups
}

#[test]
fn sliding_windows_with_a_negative_offset() {
    for case in cases() {
        let groups = on_grid(&case.a, 70, 30, -7).into_iter();
        let expected =
            Vec::from_iter(groups.map(|((key, window), all)| (key, window, summary(&all))));
        check_summary!(case, expected, -> window(sliding(70ms, 30ms, offset = -7ms), late = drop));
    }
}

#[test]
fn sessions_merge() {
    for case in cases() {
        // A late record may still join an open session, and one just after the watermark may touch
        // a session that has fired. The model has neither, so the job drops them.
        let late = case.a.iter().filter(|e| e.record.0 <= e.watermark + 1);
        let late = BTreeSet::from_iter(late.map(|e| &e.record));
        let kept = case.a.iter().map(|e| e.record.clone()).filter(|record| !late.contains(record));
        let (mut records, mut expected) = (Vec::from_iter(kept), Vec::new());
        records.sort_by_key(|r| (r.1.clone(), r.0));
        for session in records.chunk_by(|a, b| a.1 == b.1 && b.0 - a.0 <= 15) {
            let window = Window { start: session[0].0, end: session[session.len() - 1].0 + 15 };
            expected.push((session[0].1.clone(), window, summary(session)));
        }

        check_summary!(case, expected,
            -> filter(|r| !late.contains(&(r.0, r.1.to_owned(), r.2))) -> window(session(15ms), late = drop));
    }
}

#[test]
fn running_aggregates_yield_every_prefix() {
    for case in cases() {
        let mut seen = BTreeMap::<_, Vec<_>>::new();
        let expected = Vec::from_iter(case.a.iter().map(|Event { record, .. }| {
            let own = seen.entry(record.1.clone()).or_default();
            own.push(record.clone());
            (record.1.clone(), summary(own))
        }));
        check_summary!(case, expected,);
    }
}

#[test]
fn ties_go_to_the_first_record_and_quantiles_are_the_same_on_any_workers() {
    for case in cases() {
        let mut records = Vec::from_iter(case.a.iter().map(|event| event.record.clone()));
        let values = Vec::from_iter(records.iter().rev().map(|r| r.2));
        let median = dataflow! { iter(values) -> window(all) -> quantile(0.5, |n| *n) -> collect }
            .run()
            .unwrap();
        records.sort_by_key(|r| Reverse(r.2 / 20));
        let keys = BTreeSet::from_iter(records.iter().map(|r| &r.1)).len() as u64;
        check!(case, vec![((), (records[..9].to_vec(), median[0], keys))], [a],
            a -> key_by(|_| ()) -> window(all)
                -> aggregate(top(9, |r| r.2 / 20), quantile(0.5, |r| r.2), count_distinct(|r| r.1)) -> collect);
    }
}

#[test]
fn quantiles_are_within_one_percent_and_means_exact_in_any_order() {
    for seed in 0..crate::effort::effort(12, 60) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (decades, fraction) =
            ([1, 12, 300][seed as usize % 3], [0.0, 1.0, 0.5, rng.f64()][seed as usize % 4]);
        let count = rng.usize(1..700);
        let mut values = Vec::from_iter(
            (0..count).map(|_| (rng.f64() - 0.3) * 10_f64.powi(rng.i32(-decades..=decades))),
        );
        let run = |values: &[f64]| {
            // Each value is a session of its own at first, so that many states are merged.
            let job = dataflow! {
                iter(values)
                    -> timestamps(|_| 0)
                    -> window(session(1s), late = drop)
                    -> aggregate(quantile(fraction, |v| **v), mean(|v| **v))
                    -> collect
            };
            job.run().unwrap()[0].1
        };
        let shuffled = run(&values);
        values.sort_by(f64::total_cmp);
        assert_eq!(run(&values), shuffled, "seed {seed}");
        let exact = values[(fraction * (count - 1) as f64) as usize];
        assert!(
            (shuffled.0 - exact).abs() <= exact.abs() * 0.01,
            "seed {seed}: {shuffled:?}, {exact}"
        );
    }
}

#[test]
fn extreme_values() {
    let run = |values: &[f64]| {
        let job = dataflow! {
            iter(values.to_vec())
                -> window(all)
                -> aggregate(mean(|v| *v), quantile(1.0, |v| *v), top(1, |v| *v))
                -> collect
        };
        format!("{:?}", job.run().unwrap())
    };
    assert_eq!(run(&[1e100, 3.0, -1e100]), "[(1.0, 1e100, [1e100])]");
    assert_eq!(run(&[1.5e308, 1.5e308]), "[(1.5e308, 1.5e308, [1.5e308])]");
    assert_eq!(run(&[f64::NAN, 1.0, f64::INFINITY]), "[(NaN, inf, [inf])]");
    assert_eq!(run(&[]), "[]");
}

#[test]
fn a_computed_fraction_is_checked() {
    let percent = 95.0;
    let error = dataflow! { iter(0..0) -> quantile(percent, |n| *n) -> collect }.run().unwrap_err();
    assert!(error.to_string().contains("from 0 to 1, but is 95"), "{error}");
}
