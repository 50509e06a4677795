//! Mistakes in aggregates, `dedup`, `ttl`, `early` and outer joins.

use dataflow::dataflow;

fn aggregates() {
    let _ = dataflow! {
        elements(1) -> quantile(95, |n| *n) -> print;
        //~ a fraction from 0.0 to 1.0 ~ `0.95`
        elements(1) -> top(0, |n| *n) -> print;
        //~ at least 1
        elements(1) -> aggregate(count, fold(0, |a, n| a + n)) -> print;
        //~ must stand alone
        elements(1) -> aggregate(count, avg(|n| *n)) -> print;
        //~ did you mean `mean`?
    };
}

fn options() {
    let _ = dataflow! {
        let timed = elements(1) -> arrival_time;
        timed -> window(count(9), early = so_far) -> count -> print;
        //~ have no `early` results
        timed -> window(tumbling(1s), every = 1s) -> count -> print;
        //~ add `early = name`
        window_join(timed, timed, tumbling(1s), outer = full) -> print;
        //~ `left` or `right` or `both`
    };
}

fn keys_and_time() {
    let _ = dataflow! {
        elements(1) -> count(ttl = 1h) -> print;
        //~ `ttl` needs event time
        elements(1) -> window(all) -> count(ttl = 1h) -> print;
        //~ an aggregate that has no window
        elements(1) -> arrival_time -> dedup(within = 1s) -> print;
        //~ compares keys ~ `key_by(
    };
}

fn types() {
    let _ = dataflow! { elements(1_u64) -> timestamps(|n| *n) -> print };
    //~ `i64` milliseconds or an instant ~ `as i64`
}

fn main() {}
