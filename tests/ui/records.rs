//! Records of a type that a step cannot take.

#![allow(dead_code)]

use dataflow::dataflow;

struct Opaque;

#[derive(Debug)]
struct Unique;

#[derive(Clone, Debug)]
struct Unordered;

fn fan_out_without_clone() {
    let _ = dataflow! {
        let all = elements(Unique);
        all -> print;
        all -> collect
        //~ `Unique` must be `Clone`
    }
    .run();
}

fn three_uses_without_clone() {
    let _ = dataflow! {
        let all = elements(Unique);
        all | all | all -> print
        //~ `Unique` must be `Clone`
    }
    .run();
}

fn unprintable() {
    let _ = dataflow! { elements(Opaque) -> print }.run();
    //~ neither `Display` nor `Debug`
}

fn quoted_unprintable() {
    let _ = dataflow!(r#"elements(Opaque) -> write("a.txt")"#).run();
    //~ neither `Display` nor `Debug`
}

fn float_as_a_key() {
    let _ = dataflow! { elements(1.5f64) -> key_by(|x| *x) -> count -> print }.run();
    //~ `f64` cannot be a key
}

fn struct_as_a_key() {
    let _ = dataflow! { elements(1) -> key_by(|_| Unique) -> window(all) -> count -> print }.run();
    //~ `Unique` cannot be a key
}

fn sum_of_text() {
    let _ = dataflow! { stdin -> sum(|line| *line) -> print }.run();
    //~ `sum` adds integers or floats
}

fn max_of_the_unordered() {
    let _ = dataflow! { stdin -> max(|_| Unordered) -> print }.run();
    //~ compare `Unordered`
}

fn words_of_numbers() {
    let _ = dataflow! { elements(1u8) -> words -> print }.run();
    //~ `u8` ~ text
}

fn contains_on_numbers() {
    let _ = dataflow! { elements(1u8) -> contains("1") -> print }.run();
    //~ `u8` ~ text
}

fn parse_on_numbers() {
    let _ = dataflow! { elements(1u8) -> parse::<u8> -> print }.run();
    //~ `u8` ~ text
}

fn fields_on_numbers() {
    let _ = dataflow! { elements(1u8) -> fields::<(u8, u8)>(b',') -> print }.run();
    //~ `u8`
}

fn parse_to_the_unparsable() {
    let _ = dataflow! { stdin -> parse::<Unique> -> print }.run();
    //~ FromStr
}

fn fields_of_the_unparsable() {
    let _ = dataflow! { stdin -> fields::<(u8, Unique)>(b',') -> print }.run();
    //~ cannot split
}

fn flat_map_to_one_value() {
    let _ = dataflow! { stdin -> flat_map(|line| line.len()) -> print }.run();
    //~ use `map`
}

fn declared_type() {
    let _ = dataflow! {
        let lines: u32 = stdin;
        //~ declared to hold `u32` ~ `&str`
        lines -> print
    }
    .run();
}

fn declared_type_that_is_used() {
    let _ = dataflow! {
        let numbers: u32 = stdin;
        //~ declared to hold `u32` ~ `&str`
        numbers -> map(|n| n + 1) -> print
    }
    .run();
}

fn one_branch_of_a_fan_out() {
    let _ = dataflow! {
        let lines = stdin;
        lines -> print;
        lines -> map(|n: u32| n + 1) -> print;
        //~ u32
        lines -> words -> collect
    }
    .run();
}

fn mixed_elements() {
    let _ = dataflow! { elements(1u8, "two") -> print }.run();
    //~ expected `u8`
}

fn not_iterable() {
    let _ = dataflow! { iter(5u8) -> map(|n| n.pow(2)) -> print }.run();
    //~ `iter` takes an iterator ~ `u8` ~ `elements(…)`
}

fn not_a_stream() {
    let _ = dataflow! { stream(vec![1u8]) -> print }.run();
    //~ `Vec<u8>` ~ `iter(…)`
}

fn not_a_path() {
    let _ = dataflow! { file(5u8) -> print }.run();
    //~ u8
}

fn port_for_a_host(port: u16) {
    let _ = dataflow! { socket(port, port) -> print }.run();
    //~ host
}

fn std_receiver(receiver: std::sync::mpsc::Receiver<u8>) {
    let _ = dataflow! { channel(receiver) -> print }.run();
    //~ `iter(…)`
}

fn std_sender(sender: std::sync::mpsc::Sender<String>) {
    let _ = dataflow! { stdin -> send(sender) }.run();
    //~ tokio
}

fn collected_before_its_type_is_known() -> dataflow::Result<Vec<u8>> {
    dataflow! { stdin -> map(|line| line.parse().unwrap()) -> collect }.run()
    //~ must be known here ~ `let records: T
}

fn printed_before_its_type_is_known() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let _ = dataflow! { iter(receiver) -> print }.spawn();
    //~ must be known here ~ `u8`
    sender.send(1u8).unwrap();
}

fn main() {}
