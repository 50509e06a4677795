//! Unions of streams whose records differ in type.

#![allow(dead_code)]

use dataflow::dataflow;

fn lines_and_numbers() {
    let _ = dataflow! { socket("localhost", 8888) | elements(1i32, 2) -> print }.run();
    //~ cannot union streams of different types: `&str` and `i32` ~ `socket("localhost", 8888)` ~ `elements(1i32, 2)` ~ `map` ~ `connect(a, b)`
}

fn quoted() {
    let _ = dataflow!(r#"socket("localhost", 8888) ∪ elements(1i32, 2) -> print"#).run();
    //~ cannot union streams of different types: `&str` and `i32` ~ `socket("localhost", 8888)` ~ `elements(1i32, 2)` ~ `map` ~ `connect(a, b)`
}

fn bare_literals() {
    let _ = dataflow! { stdin | elements(1, 2) -> words -> collect }.run();
    //~ cannot union streams of different types: `&str` and `{integer}`
}

fn named_streams() {
    let _ = dataflow! {
        let lines = stdin;
        let numbers = elements(1u8);
        numbers | lines -> print
        //~ cannot union streams of different types: `u8` and `&str` ~ `numbers` ~ `lines`
    }
    .run();
}

fn third_operand() {
    let _ = dataflow! {
        union(
            stdin,
            file("a.txt"),
            stdin -> map(|line| { line.len() }),
        //~ cannot union streams of different types: `&str` and `usize`
        ) -> print
    }
    .run();
}

fn first_operand_is_the_odd_one() {
    let _ = dataflow! { elements(1u8) | stdin | file("a.txt") | file("b.txt") -> print }.run();
    //~ cannot union streams of different types: `&str` and `u8` ~ but `elements(1u8)` holds `u8`
}

fn odd_one_of_three() {
    let _ = dataflow! {
        elements(1u8)
        //~ `elements("a")` holds `&str`, but `elements(1u8)` holds `u8`
            | elements("a")
            | elements("b")
            -> words -> print
    };
    let _ = dataflow! {
        elements("a")
            | elements(1u8)
            //~ `elements("a")` holds `&str`, but `elements(1u8)` holds `u8`
            | elements("b")
            -> words -> print
    };
}

fn odd_one_of_four() {
    let _ = dataflow! {
        elements("a") | elements("b") | elements("c")
            | elements(1u8)
            //~ the union holds `&str`, but `elements(1u8)` holds `u8`
            -> words -> print
    };
}

fn later_steps_that_fit_the_second_operand() {
    let _ = dataflow! { elements(1u8) | stdin -> words -> map(|word| word.len()) -> print };
    //~ cannot union streams of different types: `u8` and `&str`
}

fn borrowed_and_owned() {
    let _ = dataflow! { stdin | (file("a.txt") -> map(String::from)) -> print }.run();
    //~ cannot union streams of different types: `&str` and `String`
}

fn in_a_loop() {
    let _ = dataflow! { elements(1u8) | union(for path in ["a", "b"] { file(path) }) -> print }.run();
    //~ cannot union streams of different types: `u8` and `&str`
}

fn main() {}
