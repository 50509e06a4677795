use std::path::PathBuf;

use dataflow::dataflow;
use dataflow::testing::{self, Input, Output};

use crate::library;

dataflow::flow! {
    fn extra(text: Option<String>) -> Stream<usize> {
        if let Some(text) = text { iter(0..text.len()) -> map(|at| at + 10) }
    }
}

#[test]
fn only_the_chosen_branch_is_opened() {
    let run = |choice: u8| {
        let job = dataflow! {
            if choice == 0 {
                elements("a")
            } else if choice == 1 {
                elements("b c") -> words
            } else {
                file("missing")
            }
            -> collect
        };
        job.run().ok()
    };
    assert_eq!([run(0).unwrap(), run(1).unwrap()], [vec!["a"], vec!["b", "c"]]);
    assert_eq!(run(2), None);
}

#[test]
fn without_else_it_may_be_empty() {
    let run =
        |text: Option<&str>| dataflow! { self::extra(text.map(str::to_owned)) -> collect }.run();
    assert_eq!([run(Some("ab")).unwrap(), run(None).unwrap()], [vec![10, 11], vec![]]);
}

#[test]
fn a_branch_has_unions_and_steps_with_state() {
    let run = |limit: Option<u64>| {
        let job = dataflow! {
            if let Some(limit) = limit {
                iter(0..limit) | iter(0..limit * 2)
                    -> filter(|n| *n != limit)
                    -> window(all)
                    -> count
                    -> map(|count| count * 100 + limit)
            }
            | elements(7)
            -> collect
        };
        sorted(job.run().unwrap())
    };
    assert_eq!([run(Some(3)), run(None)], [vec![7, 803], vec![7]]);
}

#[test]
fn named_streams_enter_only_the_chosen_branch() {
    let run = |suffix: Option<String>, is_loud: bool| {
        let mut passed = 0;
        let job = dataflow! {
            let words = elements("a", "b");
            if let Some(suffix) = suffix {
                if is_loud {
                    words -> map(|word| format!("{word}{suffix}").to_uppercase())
                } else {
                    words -> map(|word| format!("{word}{suffix}"))
                }
            } else {
                words -> inspect(|_| passed += 1) -> map(String::from)
            }
            -> collect
        };
        (job.run().unwrap().concat(), passed)
    };
    assert_eq!(run(Some("x".into()), true), ("AXBX".into(), 0));
    assert_eq!(run(Some("x".into()), false), ("axbx".into(), 0));
    assert_eq!(run(None, true), ("ab".into(), 2));
}

#[test]
fn a_branch_that_is_not_chosen_holds_no_time_back() {
    for uses_first in [true, false] {
        let (first, second, counts) = (Input::new(), Input::new(), Output::new());
        let job = dataflow! {
            let a = testing::timed(first.clone());
            let b = testing::untimed(second.clone());
            if uses_first { a } else { b -> timestamps(|time| *time) }
                -> window(tumbling(1s), late = drop)
                -> count
                -> testing::record(counts.clone())
        }
        .spawn();
        for time in [1, 2, 1000] {
            (if uses_first { &first } else { &second }).send_at(time, time);
        }
        assert_eq!(counts.take(), [(dataflow::Window { start: 0, end: 1000 }, 2)]);
        job.cancel();
        job.join().unwrap();
    }
}

#[test]
fn a_branch_that_is_not_chosen_refuses_nothing_and_keeps_no_source_going() {
    let run = |size: usize| {
        let job = dataflow! {
            let numbers = iter(1u64..);
            if size > 0 {
                numbers -> window(count(size)) -> sum(|n| *n) -> take(2)
            } else {
                numbers -> take(3)
            }
            -> collect
        };
        job.run().unwrap()
    };
    assert_eq!([run(2), run(0)], [vec![3, 7], vec![1, 2, 3]]);
}

dataflow::flow! {
    fn maybe_from(path: Option<PathBuf>) -> Stream<usize> {
        if let Some(path) = &path { file(path) -> map(str::len) -> sum(|length| *length) }
    }
}

#[test]
fn only_the_chosen_branch_calls_its_flows() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    std::fs::write(&log, "1000,a,5\n").unwrap();
    let job = |is_read: bool| {
        let path = is_read.then_some(&log);
        dataflow! {
            let events = elements("2000,b,1") -> library::events(0);
            if let Some(path) = path {
                library::totals_of(path)
            } else {
                events -> library::totals(10s)
            }
            -> window(tumbling(1min), late = drop)
            -> sum(|total| total.2)
            -> map(|(_, sum)| sum)
            -> collect
        }
    };
    assert!(!job(false).graph().to_string().contains("file("));
    assert_eq!([job(true).run().unwrap(), job(false).run().unwrap()], [[5], [1]]);
    let run = |path| dataflow! { self::maybe_from(path) -> collect }.run().unwrap();
    assert_eq!([run(Some(log.clone())), run(None)], [vec![8], vec![]]);
}

#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[test]
fn branches_run_on_workers_and_with_checkpoints() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    std::fs::write(&log, library::log(0..2000)).unwrap();
    macro_rules! run {
        ($least:ident, $($setting:tt)*) => {
            sorted(dataflow! {
                $($setting)*
                let lines = file(&log);
                if let Some(least) = $least {
                    lines
                        -> fields::<(i64, &str, i64)>(b',')
                        -> timestamps(|row| row.0, lag = 1s)
                        -> key_by(|row| row.1)
                        -> window(tumbling(10s), late = drop)
                        -> sum(|row| row.2.max(least))
                } else {
                    lines -> library::events(0) -> library::totals(20s)
                }
                -> window(tumbling(1min), late = drop)
                -> sum(|total| total.2)
                -> collect
            }.batch_limit(50).run().unwrap())
        };
    }
    for least in [Some(4), None] {
        let (expected, place) = (run!(least,), tempfile::tempdir().unwrap());
        assert_eq!(expected.len(), 4);
        assert_eq!(
            run!(least, #![parallel(3)] #![checkpoint(place.path(), every = 1ms)]),
            expected
        );
    }
    let run = |is_counted: bool| {
        let job = dataflow! {
            #![parallel(2)]
            if is_counted { file(&log) -> window(all) -> count } else { elements(1) } -> collect
        };
        job.run().unwrap()
    };
    assert_eq!([run(true), run(false)], [[2000], [1]]);
}

fn sorted<T: Ord>(mut records: Vec<T>) -> Vec<T> {
    records.sort();
    records
}
