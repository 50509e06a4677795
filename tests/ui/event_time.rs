//! Steps that lack event time, a key, or a word on late records.

#![allow(dead_code)]

use dataflow::dataflow;

fn union_of_timed_and_untimed() {
    let _ = dataflow! {
        let timed = elements(1i64) -> timestamps(|t| *t);
        timed | elements(2i64) -> print
        //~ event time ~ `timed` ~ `elements(2i64)` ~ `timestamps
    }
    .run();
}

fn quoted_union_of_timed_and_untimed() {
    let _ = dataflow!(r#"(elements(1i64) -> timestamps(|t| *t)) ∪ elements(2i64) -> print"#).run();
    //~ event time ~ `elements(2i64)`
}

fn window_without_time() {
    let _ = dataflow! { stdin -> window(tumbling(10s), late = drop) -> count -> print }.run();
    //~ `timestamps
}

fn window_without_time_or_late() {
    let _ = dataflow! { stdin -> window(session(10s)) -> count -> print }.run();
    //~ `timestamps
}

fn quoted_window_without_time() {
    let _ = dataflow!(r#"stdin -> window(tumbling(10s), late = drop) -> count -> print"#).run();
    //~ `timestamps
}

fn window_without_late() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t) -> window(tumbling(10s)) -> count -> print }.run();
    //~ `late = drop` ~ `late = name`
}

fn two_aggregates_on_a_window_without_late() {
    let _ = dataflow! {
        let windows = elements(1i64) -> timestamps(|t| *t) -> window(tumbling(10s));
        //~ `late = drop`
        windows -> count -> print;
        windows -> sum(|t| *t) -> print
    }
    .run();
}

fn sorting_without_late() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t) -> in_time_order -> print }.run();
    //~ `late = drop`
}

fn join_without_time() {
    let _ = dataflow! {
        let a = elements(1i64) -> timestamps(|t| *t) -> key_by(|t| *t);
        let b = elements(2i64) -> key_by(|t| *t);
        latest_join(a, b, late = drop) -> print
        //~ `b` has no timestamps
    }
    .run();
}

fn join_without_late() {
    let _ = dataflow! {
        let a = elements(1i64) -> timestamps(|t| *t) -> key_by(|t| *t);
        interval_join(a, a, -2s..=5s) -> print
        //~ `late = drop`
    }
    .run();
}

fn join_without_key() {
    let _ = dataflow! {
        let a = elements(1i64) -> timestamps(|t| *t);
        window_join(a -> key_by(|t| *t), a, tumbling(1s), late = drop) -> print
        //~ `a` has none ~ key_by
    }
    .run();
}

fn join_of_different_keys() {
    let _ = dataflow! {
        let a = elements(1i64) -> timestamps(|t| *t) -> key_by(|t| *t);
        let b = elements(1i64) -> timestamps(|t| *t) -> key_by(|t| t.to_string());
        latest_join(a, b, late = drop) -> print
        //~ different key types: `i64` and `String`
    }
    .run();
}

fn quoted_join_of_different_keys() {
    let _ = dataflow!(r#"let a = elements(1i64) -> timestamps(|t| *t); latest_join(a -> key_by(|t| *t), a -> key_by(|_| true), late = drop) -> print"#).run();
    //~ different key types: `i64` and `bool`
}

fn timers_without_time() {
    let _ = dataflow! { stdin -> process(0, |_, _, ctx| ctx.emit(1), on_timer = |_, _| {}) -> print }.run();
    //~ `timestamps
}

fn window_without_aggregate() {
    let _ = dataflow! { stdin -> window(count(2)) -> print }.run();
    //~ expected an aggregate ~ `count`
}

fn late_on_a_count_window() {
    let _ = dataflow! { stdin -> window(count(2), late = drop) -> count -> print }.run();
    //~ remove `late
}

fn unused_late_stream() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t) -> window(tumbling(1s), late = tardy) -> count -> print }.run();
    //~ `tardy` is never used ~ `drop`
}

fn duration_without_unit() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t) -> window(tumbling(10), late = drop) -> count -> print }.run();
    //~ expected a duration ~ `10s`
}

fn empty_window() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t) -> window(tumbling(0s), late = drop) -> count -> print }.run();
    //~ longer than 0
}

fn backward_range() {
    let _ = dataflow! {
        let a = elements(1i64) -> timestamps(|t| *t) -> key_by(|t| *t);
        interval_join(a, a, 5s..=-2s, late = drop) -> print
        //~ empty
    }
    .run();
}

fn late_inside_the_kind() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t) -> window(tumbling(1s, late = drop)) -> count -> print }.run();
    //~ window(tumbling
}

fn main() {}
