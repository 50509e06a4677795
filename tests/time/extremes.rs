//! Times at the ends of `i64`, and sizes that make no sense.

use std::time::Duration;

use dataflow::{Job, dataflow};

use crate::span;

const MIN: i64 = i64::MIN;
const MAX: i64 = i64::MAX;
const TIMES: [i64; 7] = [MIN, MIN, MIN + 1, 0, MAX - 1, MAX, MAX];

#[test]
fn uneven_sliding_windows_are_cut_off_at_the_ends() {
    let clamp = |time: i128| time.clamp(MIN.into(), MAX.into()) as i64;
    let mut counts = std::collections::BTreeMap::<i128, u64>::new();
    for time in TIMES.map(i128::from) {
        for start in (time - 1599..=time).filter(|start| start % 700 == 0) {
            *counts.entry(start).or_default() += 1;
        }
    }
    let windows = counts.iter().map(|(&start, &n)| (span(clamp(start), clamp(start + 1600)), n));
    let expected: Vec<_> = windows.collect();
    let job = dataflow! {
        let times = iter(TIMES) -> timestamps(|t| *t, max_ahead = any);
        times -> window(sliding(1600ms, 700ms), late = drop) -> count -> collect;
        times -> window(sliding(1600ms, 700ms), late = drop) -> fold(0, |n, _| n + 1) -> collect
    };
    assert_eq!(job.run().unwrap(), (expected.clone(), expected));
}

#[test]
fn no_operator_loses_a_record_at_the_ends() {
    for lag in
        [Duration::ZERO, Duration::from_secs(1), Duration::MAX - Duration::from_nanos(999_999)]
    {
        let job = dataflow! {
            let times = iter(TIMES) -> timestamps(|t| *t, lag = lag, max_ahead = any);
            times -> window(tumbling(1ms), late = drop) -> count -> map(|r| r.1) -> collect;
            times
                -> window(tumbling(1d, offset = 1h), late = drop)
                -> count
                -> window(tumbling(7d))
                -> sum(|r| r.1)
                -> map(|r| r.1)
                -> collect;
            times -> window(session(10ms), late = drop) -> count -> collect;
            times -> in_time_order(late = drop) -> collect
        };
        let sessions = vec![(span(MIN, MIN + 11), 3), (span(0, 10), 1), (span(MAX - 1, MAX), 3)];
        let expected = (vec![2, 1, 1, 1, 2], vec![3, 1, 3], sessions, TIMES.to_vec());
        assert_eq!(job.run().unwrap(), expected);
    }
}

#[test]
fn joins_do_not_overflow() {
    let job = dataflow! {
        let a = elements(MIN, MAX) -> timestamps(|t| *t, max_ahead = any) -> key_by(|_| 0);
        let b = elements(MIN + 1, MAX - 1) -> timestamps(|t| *t, max_ahead = any) -> key_by(|_| 0);
        interval_join(a, b, -1s..=1s, late = drop) -> collect;
        latest_join(a, b, late = drop) -> collect
    };
    let (near, latest) = job.run().unwrap();
    assert_eq!(near, [(0, MIN, MIN + 1), (0, MAX, MAX - 1)]);
    assert_eq!(latest, [(0, MIN, None), (0, MAX, Some(MAX - 1))]);
}

#[track_caller]
fn assert_refused(job: Job<'_>, cause: &str) {
    let message = job.run().unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

macro_rules! refused {
    ($cause:literal, $($window:tt)*) => {
        assert_refused(
            dataflow! { elements(1) -> timestamps(|t| *t) -> window($($window)*) -> count -> for_each(|_| {}) },
            $cause,
        )
    };
}

#[test]
fn sizes_that_make_no_sense_are_refused() {
    let (zero, none, tiny) = (Duration::ZERO, 0, Duration::from_micros(1500));
    refused!("size must be at least 1ms", tumbling(zero), late = drop);
    refused!("between windows must be at least 1ms", sliding(1s, zero), late = drop);
    refused!("gap must be at least 1ms", session(zero), late = drop);
    refused!("must be whole milliseconds", tumbling(tiny), late = drop);
    refused!("the limit is 1000000", sliding(1d, 1ms), late = drop);
    refused!("size must be at least 1", count(none));
    refused!("`every` must be at least 1", count(2, every = none));
    assert_refused(dataflow! { interval(zero) -> for_each(|_| {}) }, "longer than 0");
    let backwards = dataflow! {
        let a = elements(1) -> timestamps(|t| *t) -> key_by(|t| *t);
        interval_join(a, a, 2s..=zero, late = drop) -> for_each(|_| {})
    };
    assert_refused(backwards, "is empty");
}
