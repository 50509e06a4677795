//! `dataflow!`, on one worker. By default with its vectorised steps; with `FORM=plain`, with the
//! closures that the peers use. With `FORM=capture`, `numbers` adds into a captured variable.
//! With `FORM=flows`, `windows` is cut into three flows.

#![allow(clippy::redundant_closure, reason = "the plain form measures closures")]

use std::path::Path;

use dataflow::{Result, Window, dataflow, flow};
use peers::logic::{is_error, keep, mix, number_ranges, parse_event, window_of, words};
use peers::{Tally, Workload, is_form, plain};

const HOST: &str = "127.0.0.1";

fn main() {
    let print = |[a, b]: [u16; 2]| print(a, b).expect("the job failed");
    peers::run_or_print(print, |workload, _workers| {
        let result = match (workload, plain()) {
            (Workload::Grep([a, b]), false) => grep(a, b),
            (Workload::Grep([a, b]), true) => plain_grep(a, b),
            (Workload::Wordcount([a, b]), false) => wordcount(&a, &b),
            (Workload::Wordcount([a, b]), true) => plain_wordcount(&a, &b),
            (Workload::Windows([a, b]), _) if is_form("flows") => windows_in_flows(&a, &b),
            (Workload::Windows([a, b]), false) => windows(&a, &b),
            (Workload::Windows([a, b]), true) => plain_windows(&a, &b),
            (Workload::Numbers(n), _) if is_form("capture") => numbers_into_capture(n),
            (Workload::Numbers(n), _) => numbers(n),
        };
        result.expect("the job failed")
    });
}

fn print(a: u16, b: u16) -> Result<()> {
    dataflow! { socket(HOST, a) | socket(HOST, b) -> print }.run()
}

fn grep(a: u16, b: u16) -> Result<Tally> {
    let counts: Vec<u64> = dataflow! {
        socket(HOST, a) | socket(HOST, b) -> contains("ERROR") -> window(all) -> count -> collect
    }
    .run()?;
    Ok(Tally::of_count(counts.iter().sum()))
}

fn plain_grep(a: u16, b: u16) -> Result<Tally> {
    let counts: Vec<u64> = dataflow! {
        socket(HOST, a) | socket(HOST, b)
            -> filter(|line| is_error(line))
            -> window(all)
            -> count
            -> collect
    }
    .run()?;
    Ok(Tally::of_count(counts.iter().sum()))
}

fn wordcount(a: &Path, b: &Path) -> Result<Tally> {
    let mut tally = Tally::default();
    dataflow! {
        file(a) | file(b)
            -> words
            -> key_by(|word| *word)
            -> window(all)
            -> count
            -> for_each(|(word, n)| tally.add_keyed(&word, 0, n as i64))
    }
    .run()?;
    Ok(tally)
}

fn plain_wordcount(a: &Path, b: &Path) -> Result<Tally> {
    let mut tally = Tally::default();
    dataflow! {
        file(a) | file(b)
            -> flat_map(|line| words(line))
            -> key_by(|word| *word)
            -> window(all)
            -> count
            -> for_each(|(word, n)| tally.add_keyed(&word, 0, n as i64))
    }
    .run()?;
    Ok(tally)
}

fn windows(a: &Path, b: &Path) -> Result<Tally> {
    let mut tally = Tally::default();
    dataflow! {
        file(a) | file(b)
            -> fields::<(i64, &str, i64)>(b',')
            -> timestamps(|event| event.0, lag = 1s)
            -> key_by(|event| event.1)
            -> window(tumbling(10s), late = drop)
            -> sum(|event| event.2)
            -> for_each(|(key, window, total)|
                tally.add_keyed(&key, window_of(window.start), total)
            )
    }
    .run()?;
    Ok(tally)
}

type Event<'a> = (i64, &'a str, i64);

flow! {
    fn parsed<'a>(lines: Stream<&'a str>) -> Stream<Event<'a>> {
        lines -> fields::<Event>(b',')
    }

    fn timed<'a>(events: Stream<Event<'a>>) -> Timed<Event<'a>> {
        events -> timestamps(|event| event.0, lag = 1s)
    }

    fn totals<'a>(events: Timed<Event<'a>>) -> Timed<(String, Window, i64)> {
        events
            -> key_by(|event| event.1)
            -> window(tumbling(10s), late = drop)
            -> sum(|event| event.2)
    }
}

fn windows_in_flows(a: &Path, b: &Path) -> Result<Tally> {
    let mut tally = Tally::default();
    dataflow! {
        file(a) | file(b)
            -> self::parsed
            -> self::timed
            -> self::totals
            -> for_each(|(key, window, total)|
                tally.add_keyed(&key, window_of(window.start), total)
            )
    }
    .run()?;
    Ok(tally)
}

fn plain_windows(a: &Path, b: &Path) -> Result<Tally> {
    let mut tally = Tally::default();
    dataflow! {
        file(a) | file(b)
            -> map(|line| parse_event(line))
            -> timestamps(|event| event.0, lag = 1s)
            -> key_by(|event| event.1)
            -> window(tumbling(10s), late = drop)
            -> sum(|event| event.2)
            -> for_each(|(key, window, total)|
                tally.add_keyed(&key, window_of(window.start), total)
            )
    }
    .run()?;
    Ok(tally)
}

fn numbers(n: u64) -> Result<Tally> {
    let [a, b] = number_ranges(n);
    let sums: Vec<u64> = dataflow! {
        iter(a) | iter(b)
            -> map(mix)
            -> filter(|y| keep(*y))
            -> window(all)
            -> fold(0u64, |sum, y| sum.wrapping_add(y))
            -> collect
    }
    .run()?;
    Ok(Tally::of_sum(sums.iter().sum()))
}

fn numbers_into_capture(n: u64) -> Result<Tally> {
    let [a, b] = number_ranges(n);
    let mut sum = 0u64;
    dataflow! {
        iter(a) | iter(b)
            -> map(mix)
            -> filter(|y| keep(*y))
            -> for_each(|y| sum = sum.wrapping_add(y))
    }
    .run()?;
    Ok(Tally::of_sum(sum))
}
