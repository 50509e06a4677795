//! Mistakes in closures, and in what they capture.

#![allow(dead_code)]

use dataflow::dataflow;

fn half_typed() {
    let _ = dataflow! { stdin -> map(|s| s.) -> print }.run();
    //~ a field or a method after this `.`
}

fn half_typed_before_other_steps() {
    let _ = dataflow! { stdin -> filter(|s| s.) -> words -> key_by(|w| *w) -> count -> print }.run();
    //~ a field or a method after this `.`
}

fn unknown_method() {
    let _ = dataflow! { stdin -> map(|line| line.lenght()) -> key_by(|n| *n) -> count -> print }.run();
    //~ lenght
}

fn unknown_function() {
    let _ = dataflow! { stdin -> map(shout) -> collect }.run();
    //~ shout
}

fn filter_without_a_bool() {
    let _ = dataflow! { stdin -> filter(|line| line.len()) -> print }.run();
    //~ expected `bool`
}

fn try_map_without_a_result() {
    let _ = dataflow! { stdin -> try_map(|line| line.len()) -> print }.run();
    //~ returns a `Result`, not `usize` ~ `map`
}

fn too_many_parameters() {
    let _ = dataflow! { stdin -> map(|a, b| a) -> print }.run();
    //~ expected 1 parameter ~ `|(a, b)|`
}

fn time_of_the_wrong_type() {
    let _ = dataflow! { stdin -> timestamps(|line| line.len()) -> print }.run();
    //~ i64
}

fn field_number_for_a_closure() {
    let _ = dataflow! { elements((1, 2)) -> sum(1) -> print }.run();
    //~ |record| record.1
}

fn change_without_move() {
    let (step, mut total) = (1, 0);
    let _ = dataflow! {
        elements(1)
            -> map(move |n| n + step)
            -> for_each(|n| total += n)
        //~ only a copy ~ move
    }
    .run();
}

fn call_that_changes_without_move() {
    let (step, mut all) = (1, Vec::new());
    let _ = dataflow! { elements(1) -> map(move |n| n + step) -> for_each(|n| all.push(n)) }.run();
    //~ only a copy ~ move
}

fn filter_of_another_type() {
    let _ = dataflow! { stdin -> filter(|n: &u8| *n > 1) -> print }.run();
    //~ this parameter is declared as
}

fn flat_map_of_another_type() {
    let _ = dataflow! { stdin -> flat_map(|n: u8| 0..n) -> print }.run();
    //~ this parameter is declared as
}

fn try_map_of_another_type() {
    let _ = dataflow! { stdin -> try_map(|n: u8| i8::try_from(n)) -> print }.run();
    //~ this parameter is declared as
}

fn key_of_another_type() {
    let _ = dataflow! { stdin -> key_by(|n: &u8| *n) -> count -> print }.run();
    //~ this parameter is declared as
}

fn fold_of_another_type() {
    let _ = dataflow! { stdin -> fold(0u8, |sum, n: u8| sum + n) -> print }.run();
    //~ this parameter is declared as
}

fn timestamps_of_another_type() {
    let _ = dataflow! { stdin -> timestamps(|n: &i64| *n) -> print }.run();
    //~ this parameter is declared as
}

fn for_each_of_another_type() {
    let _ = dataflow! { stdin -> for_each(|n: bool| assert!(n)) }.run();
    //~ this parameter is declared as
}

fn function_of_another_type() {
    let _ = dataflow! { stdin -> map(u8::is_ascii) -> print }.run();
    //~ type mismatch
}

fn two_closures_change_one_local() {
    let mut seen = 0;
    let _ = dataflow! { elements(1) -> inspect(|_| seen += 1) -> for_each(|_| seen += 1) }.run();
    //~ as mutable more than once
}

fn capture_that_is_not_send() {
    let shared = std::rc::Rc::new(1);
    let _ = dataflow! {
        elements(1) -> map(|n| n + 1)
            -> map(|n| n + *shared)
            //~ Rc<i32> ~ between threads
            -> inspect(|n| println!("{n} {}", n.to_string()))
            -> print
    };
}

fn capture_that_is_given_away() {
    let (prefix, suffix) = (String::new(), String::new());
    let _ = dataflow! {
        stdin
            -> map(|line| prefix + line)
            //~ gives away ~ clone
            -> print
    };
    let _ = dataflow! { stdin -> key_by(move |_| suffix) -> count -> print };
    //~ gives away ~ clone
}

fn borrowed_capture_in_a_spawned_job() {
    let limit = 3;
    let _ = dataflow! {
        stdin
            -> filter(|line| line.len() > limit)
            //~ borrows `limit` ~ use the `move` keyword
            -> print
    }
    .spawn();
}

fn capturing_filter_without_a_bool() {
    let extra = 3usize;
    let _ = dataflow! { stdin -> filter(|line| line.len() + extra) -> print }.run();
    //~ expected `bool`
}

fn closure_in_a_job_with_another_mistake() {
    let _ = dataflow! { stdin -> map(|line| line.len()) -> filter(|n| n.pow(2) > 4) -> prnt }.run();
    //~ did you mean `print`?
}

fn two_move_closures_share_a_changed_capture() {
    let mut seen = 0;
    let _ = dataflow! { elements(1) -> inspect(move |_| seen += 1) -> map(move |n| n + seen) -> print }.run();
    //~ also borrowed as mutable
}

fn misspelt_type_of_a_parameter() {
    let _ = dataflow! { stdin -> map(String::from) -> map(|line: Strng| line.len()) -> print };
    //~ cannot find type `Strng`
}

fn value_that_is_not_send() {
    let offset = 1;
    let _ = dataflow! {
        iter([std::rc::Rc::new(1)])
        //~ Rc< ~ between threads
            -> map(|n| *n + offset)
            -> print
    };
}

fn main() {}
