//! Closures keep their state for the whole job, however it is cut into batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dataflow::{Job, dataflow};

use crate::support::text;

#[test]
fn closures_read_and_change_locals() {
    let (factor, mut total) = (10, 0);
    let job = dataflow! { iter(1..=4) -> map(|n| n * factor) -> for_each(|n| total += n) };
    job.batch_limit(1).run().unwrap();
    assert_eq!(total, 100);
}

#[test]
fn a_move_closure_keeps_its_state_and_the_job_can_be_returned() {
    fn numbered(label: String) -> Job<'static, Vec<String>> {
        let mut number = 0;
        dataflow! {
            elements("a", "b", "c")
                -> map(move |text| {
                    number += 1;
                    (number, text)
                })
                -> map(|(number, text)| format!("{label}{number}{text}"))
                -> collect
        }
    }
    assert_eq!(numbered("#".into()).batch_limit(1).run().unwrap(), ["#1a", "#2b", "#3c"]);
}

#[test]
fn in_a_move_job_other_closures_change_their_own_variables() {
    let (step, mut calls) = (1, 0);
    let job = dataflow! {
        elements(1, 2)
            -> map(move |n| n + step)
            -> map(|mut n| {
                let mut extra = 1;
                extra *= 2;
                n += extra;
                n
            })
            -> flat_map(|n|
                [n].map(move |n| {
                    calls += 1;
                    n * calls
                })
            )
            -> collect
    };
    assert_eq!(job.run().unwrap(), [4, 5]);
}

#[test]
fn parameters_may_state_their_types() {
    let mut lines = 0;
    let job = dataflow! {
        reader("text", text("a b\nc"))
            -> inspect(|_: &&str| lines += 1)
            -> flat_map(|line: &str| line.split(' '))
            -> process(0, |seen: &mut u8, word: &str, ctx| {
                *seen += 1;
                ctx.emit(word.len())
            })
            -> fold(Default::default(), |sum: usize, length: usize| sum + length)
            -> collect
    };
    assert_eq!(job.batch_limit(1).run().unwrap(), [1, 2, 3]);
    assert_eq!(lines, 2);
}

#[test]
fn an_expression_or_a_local_is_evaluated_once() {
    let mut made = 0;
    let mut counter = || {
        made += 1;
        let mut count = 0;
        move |_: u8| {
            count += 1;
            count
        }
    };
    let local = counter();
    let job = dataflow! { elements(0, 0, 0) -> map(counter()) -> map(local) -> collect };
    assert_eq!(job.batch_limit(1).run().unwrap(), [1, 2, 3]);
    assert_eq!(made, 2);
}

#[test]
fn functions_and_paths_take_borrowed_lines() {
    fn first_word(line: &str) -> &str {
        line.split(' ').next().unwrap()
    }
    let job = dataflow! {
        reader("text", text("a b\nc d"))
            -> map(first_word)
            -> map(Some)
            -> filter_map(|word| word)
            -> map(String::from)
            -> collect
    };
    assert_eq!(job.run().unwrap(), ["a", "c"]);
}

#[test]
fn a_job_lets_go_of_its_captures_when_it_ends() {
    let seen = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&seen);
    let job = dataflow! { iter(0..5) -> for_each(move |_| _ = counter.fetch_add(1, Relaxed)) };
    job.spawn().join().unwrap();
    assert_eq!(Arc::into_inner(seen).unwrap().into_inner(), 5);
}

#[test]
fn a_capturing_closure_infers_and_coerces_its_result() {
    let (offset, names) = (1, ["zero".to_owned(), "one".to_owned(), "two".to_owned()]);
    let job = dataflow! {
        elements(0u8, 1)
            -> timestamps(|n| (n + offset).into())
            -> map(|n| &names[usize::from(n + offset)])
            -> window(all)
            -> fold(&[][..], |_, name| if offset > 0 { &[1, 2] } else { name.as_bytes() })
            -> map(<[u8]>::len)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [2]);
}
