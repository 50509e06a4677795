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

fn process_after_the_key_is_used_up() {
    let _ = dataflow! { stdin -> key_by(|line| *line) -> count -> process(0, |_, n, ctx| ctx.emit(n)) -> print };
    //~ `count` used it up ~ `key_by` again ~ `key_by(|_| ())`
}

fn idle_without_all_idle() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t, idle = 1s) -> print };
    //~ `all_idle = wait` ~ `all_idle = advance`
}

fn all_idle_without_idle() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t, all_idle = wait) -> print };
    //~ add `idle = 1min`
}

fn unknown_all_idle() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t, idle = 1s, all_idle = true) -> print };
    //~ `wait` or `advance`
}

fn misused_max_ahead() {
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t, max_ahead = 5) -> print };
    //~ expected a duration ~ `any`
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t, max_ahead = -1s) -> print };
    //~ cannot be negative ~ `any`
    let _ = dataflow! { elements(1i64) -> timestamps(|t| *t, max_ahead = None) -> print };
    //~ `max_ahead = any`
}

fn process_after_a_window() {
    let _ = dataflow! { stdin -> window(count(2)) -> process(0, |_, n, ctx| ctx.emit(n)) -> print };
    //~ expected an aggregate ~ `fold` them into a `Vec`
}

fn minutes_as_m() {
    let _ = dataflow! { stdin -> arrival_time -> window(tumbling(10m)) -> count -> print };
    //~ `5min`
}

fn pattern_with_a_key_that_the_stream_lacks() {
    let _ = dataflow! {
        stdin -> arrival_time -> window(tumbling(1s)) -> count
            -> filter(|(_, _, count)| *count > 1)
            //~ `count` yields `(window, value)` ~ has no key ~ `key_by(
            -> map(|(key, _, count)| (key, count)) -> print
    };
    let _ = dataflow! { stdin -> window(all) -> count -> map(|(_, count)| count) -> print };
    //~ `count` yields `value` ~ has no key
}

fn pattern_without_the_window() {
    let _ = dataflow! {
        stdin -> arrival_time -> key_by(|line| *line) -> window(tumbling(1s)) -> count -> take(5)
            -> fold(0, |total, (_, count)| total + count) -> print
            //~ write `(key, window, value)`
    };
}

fn pattern_with_a_window_that_has_no_time() {
    let _ = dataflow! { stdin -> key_by(|line| *line) -> window(count(2)) -> count -> map(|(_, _, n)| n) -> print };
    //~ write `(key, value)` ~ a time window
}

fn pattern_without_the_key_of_a_join() {
    let _ = dataflow! {
        let a = stdin -> arrival_time -> key_by(|line| *line);
        interval_join(a, a, 0s..=1s) -> map(|(left, right)| left + &right) -> print
        //~ `interval_join` yields `(key, a, b)`
    };
}

fn main() {}
