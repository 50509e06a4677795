//! The macro in the places where users put it. Clippy checks this file as a strict user would.

#![warn(clippy::pedantic, clippy::nursery, rust_2018_idioms, unused_qualifications, unused_results)]
#![warn(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, clippy::shadow_unrelated)]

use std::fmt::Display;
use std::hash::Hash;

use dataflow::dataflow;

use crate::support::{sorted, text};

#[test]
fn every_kind_of_step_is_free_of_warnings() -> dataflow::Result<()> {
    let (mut bad_lines, offset) = (0, 1);
    let job = dataflow! {
        let lines: &str = reader("text", text("1\nx"), invalid = replace)
            | union(for name in ["2"] { elements(name) -> filter(|_| !name.is_empty()) });
        let times = lines
            -> words
            -> contains("")
            -> parse::<i64>(errors = bad)
            -> timestamps(|time| *time + offset, lag = 1s)
            -> key_by(|time| time % 2);
        bad -> for_each(|_| bad_lines += 1);
        times
            -> window(tumbling(1s), late = drop)
            -> sum(|time| *time)
            -> map(|sum| sum.2)
            -> collect;
        latest_join(times, times, late = drop) -> take(0) -> print;
        connect(lines, iter(0..1)) -> flat_map(|_| None::<u8>) -> eprint("never")
    };
    assert_eq!(sorted(job.run()?), [1, 2]);
    assert_eq!(bad_lines, 1);
    Ok(())
}

#[test]
fn it_works_in_a_users_macro() -> dataflow::Result<()> {
    macro_rules! twice {
        ($name:ident: $type:ty = $items:expr, $step:ident($function:expr), $($sink:tt)*) => {
            dataflow! { let $name: $type = iter($items); $name | $name -> $step($function) -> $($sink)* }
        };
    }
    macro_rules! merged {
        ($($source:expr),*) => { dataflow! { union($($source),*) -> collect } };
    }
    macro_rules! quoted {
        ($body:literal) => {
            dataflow!($body)
        };
    }
    let offset = 10;
    let job = twice!(numbers: u8 = 1..=2, map(move |n| n + offset), collect);
    assert_eq!(job.run()?, [11, 11, 12, 12]);
    assert_eq!(sorted(merged!(elements(1), iter(2..4)).run()?), [1, 2, 3]);
    assert_eq!(quoted!("elements(offset) ∪ elements(offset) -> collect").run()?, [10, 10]);
    Ok(())
}

#[test]
fn it_works_in_a_generic_function() -> dataflow::Result<()> {
    fn counts<T, K>(items: Vec<T>, key: impl Fn(&T) -> K + Send) -> dataflow::Result<Vec<(K, u64)>>
    where
        T: Clone + Display + Send,
        K: Clone + Eq + Hash + Send,
    {
        dataflow! {
            let items = iter(items);
            items -> take(0) -> print;
            items | items -> key_by(key) -> window(all) -> count -> collect
        }
        .run()
    }
    assert_eq!(sorted(counts(vec!["a", "bc", "d"], |text| text.len())?), [(1, 4), (2, 2)]);
    Ok(())
}

#[test]
#[allow(dead_code, non_upper_case_globals, non_snake_case, clippy::items_after_statements)]
fn a_users_names_do_not_clash_with_the_expansion() -> dataflow::Result<()> {
    struct Result;
    struct Option;
    struct Some;
    struct Ok;
    struct Vec;
    mod core {}
    mod rt {}
    const fn map() {}
    let (batch, record, stamp, plan, state_0, value) = (1, 2, 3, 4, 5, 6);
    let job = dataflow! {
        let stream = elements(batch) | elements(plan);
        stream -> filter(|_| record < stamp) -> key_by(|_| value) -> sum(|n| n + state_0) -> collect
    };
    assert_eq!(job.run()?.last().copied().unwrap_or_default(), (6, 15));
    std::result::Result::Ok(())
}
