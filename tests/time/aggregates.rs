//! What the aggregates do with overflow, floats, order and no records at all.

use dataflow::dataflow;

use crate::span;

#[test]
fn a_sum_that_overflows_is_an_error() {
    let jobs = [
        dataflow! { elements(200_u8, 100) -> sum(|n| *n) -> for_each(|_| {}) },
        dataflow! { elements(i64::MIN, -1) -> window(all) -> sum(|n| *n) -> for_each(|_| {}) },
        dataflow! {
            elements((1, 200_u8), (11, 100))
                -> timestamps(|e| e.0)
                -> window(sliding(20ms, 10ms), late = drop)
                -> sum(|e| e.1)
                -> for_each(|_| {})
        },
    ];
    for (job, name) in jobs.into_iter().zip(["u8", "i64", "u8"]) {
        let message = job.run().unwrap_err().to_string();
        assert!(message.contains(&format!("the sum overflows `{name}`")), "{message}");
    }
}

#[test]
fn a_sum_that_fits_is_exact_whatever_its_order() {
    let job = dataflow! {
        elements(i64::MAX, i64::MAX, i64::MIN, i64::MIN, 5) -> window(all) -> sum(|n| *n) -> collect
    };
    assert_eq!(job.run().unwrap(), [3]);
}

#[test]
fn nan_loses_to_any_number() {
    let job = dataflow! {
        let values = elements(f64::NAN, 2.5, f64::NAN, -1.0, f64::NAN);
        (values -> window(all) -> min(|v| *v)) | (values -> window(all) -> max(|v| *v)) -> collect
    };
    assert_eq!(job.run().unwrap(), [-1.0, 2.5]);
}

#[test]
fn no_records_have_a_count_a_sum_and_a_fold_but_no_extreme() {
    let job = dataflow! {
        let none = iter(0..0_u64);
        union(
            none -> window(all) -> count,
            none -> window(all) -> sum(|n| *n),
            none -> window(all) -> fold(7, |a, n| a + n),
            none -> window(all) -> min(|n| *n),
            none -> window(all) -> max(|n| *n),
            none -> window(all) -> reduce(|a, b| a + b),
            none -> key_by(|n| *n) -> window(all) -> count -> map(|r| r.1),
        )
        -> collect
    };
    assert_eq!(job.run().unwrap(), [0, 0, 7]);
}

#[test]
fn fold_sees_one_input_in_its_order() {
    let job = dataflow! {
        let letters = elements((3, 'a'), (1, 'b'), (2, 'c')) -> timestamps(|e| e.0, lag = 5ms);
        union(
            letters
                -> window(tumbling(10ms), late = drop)
                -> fold(String::new(), |s, e| format!("{s}{}", e.1)),
            letters
                -> window(session(7ms), late = drop)
                -> fold(String::new(), |s, e| format!("{s}{}", e.1)),
        )
        -> collect
    };
    assert_eq!(job.run().unwrap(), [(span(0, 10), "abc".into()), (span(1, 10), "abc".into())]);
}
