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
