//! Names from Flink, SQL and `Iterator`. `pass/recipes.rs` runs the recipes that they lead to.

#![allow(dead_code)]

use dataflow::dataflow;

fn steps_with_another_name() {
    let _ = dataflow! {
        stdin
            -> where(|line| line.len() > 1)
            //~ did you mean `filter`?
            -> select(|line| line.len())
            //~ did you mean `map`?
            -> group_by(|n| *n)
            //~ did you mean `key_by`?
            -> window(hop(1min, 10s))
            //~ did you mean `sliding`?
            -> limit(3)
            //~ did you mean `take`?
            -> timestamps(|n| *n, max_out_of_orderness = 1s)
            //~ did you mean `lag`?
            -> stdout
            //~ did you mean `print`?
    };
}

fn steps_with_a_recipe() {
    let _ = dataflow! {
        stdin
            -> distinct
            //~ first record of each key ~ !map(distinct)
            -> avg(|r| r.value)
            //~ did you mean `mean`?
            -> max_by_key(|r| r.value)
            //~ `reduce(
            -> minBy(1)
            //~ `reduce(
            -> enumerate
            //~ `process(
            -> skip(2)
            //~ `process(
            -> skip_while(|r| r.value <= 1.0)
            //~ `process(
            -> find(|r| r.value > 1.0)
            //~ take(1)
            -> last
            //~ `window(all)
            -> flatten
            //~ `flat_map(
            -> cloned
            //~ `map(
            -> chunks(2)
            //~ `window(count(
            -> order_by(|r| r.value)
            //~ `in_time_order(
            -> tumbling(10s)
            //~ `window(tumbling(
            -> allowedLateness(5s)
            //~ lag = 5s
            -> broadcast
            //~ `with_latest(a, b)` ~ read a local ~ `let`
            -> rebalance
            //~ `#![parallel]`
            -> execute
            //~ .run()
    };
}

fn combiners() {
    let _ = dataflow! {
        let a = stdin;
        let b = stdin;
        left_join(a, b) -> print;
        //~ `outer = left` ~ !`iter`
        a -> left_join(b) -> print;
        //~ `outer = left`
        a -> join(b) -> print;
        //~ `window_join(a, b,
        a -> coGroup(b) -> print;
        //~ `connect(a, b)`
        a -> chain(b) -> print
        //~ `a | b`
    };
}

fn rust_value_with_such_a_name(values: Vec<u8>, batch: Vec<u8>) {
    let _ = dataflow! { values -> print };
    //~ `iter(values)`
    let _ = dataflow! { batch -> print };
    //~ `iter(batch)`
}

fn main() {}
