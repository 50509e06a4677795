//! Jobs that are not written as the grammar or a step asks.

#![allow(dead_code)]

use dataflow::dataflow;

fn step_after_a_sink() {
    let _ = dataflow! { stdin -> print -> words -> print }.run();
    //~ `print` is a sink
}

fn source_after_an_arrow() {
    let _ = dataflow! { stdin -> file("a.txt") -> print }.run();
    //~ `file` is a source
}

fn step_with_no_input() {
    let _ = dataflow! { words -> print }.run();
    //~ expected a source
}

fn too_few_arguments() {
    let _ = dataflow! { socket("localhost") -> print }.run();
    //~ expected 2 arguments ~ `socket(host, port)`
}

fn too_many_arguments() {
    let _ = dataflow! { stdin -> take(1, 2) -> print }.run();
    //~ expected 1 argument
}

fn port_out_of_range() {
    let _ = dataflow! { socket("h", 99999) -> print }.run();
    //~ a port from 1 to 65535
}

fn quoted_port_out_of_range() {
    let _ = dataflow!(r#"socket("h", 99999) ∪ stdin -> print"#).run();
    //~ a port from 1 to 65535
}

fn negative_port() {
    let _ = dataflow! { socket("h", -1) -> print }.run();
    //~ a port from 1 to 65535
}

fn missing_type() {
    let _ = dataflow! { stdin -> parse -> print }.run();
    //~ `parse::<i64>`
}

fn missing_turbofish() {
    let _ = dataflow! { stdin -> parse<i64> -> print }.run();
    //~ `parse::<…>`
}

fn method_calls() {
    let _ = dataflow! { stdin.map(|line| line.len()).print() }.run();
    //~ joined by `->`
}

fn union_after_a_step() {
    let _ = dataflow! { stdin -> words | stdin -> print }.run();
    //~ bracket each side
}

fn double_bar() {
    let _ = dataflow! { stdin || stdin -> print }.run();
    //~ `a | b`
}

fn missing_semicolon() {
    let _ = dataflow! {
        let lines = stdin
        //~ expected `;`
        lines -> print
    }
    .run();
}

fn missing_let() {
    let _ = dataflow! {
        lines = stdin;
        //~ `let lines =
        lines -> print
    }
    .run();
}

fn mutable_stream() {
    let _ = dataflow! {
        let mut lines = stdin;
        //~ `mut`
        lines -> print
    }
    .run();
}

fn rust_statement() {
    let _ = dataflow! {
        let limit = 5;
        //~ before the macro
        stdin -> take(limit) -> print
    }
    .run();
}

fn arrow_to_nothing() {
    let _ = dataflow! { stdin -> }.run();
    //~ expected a step or a sink
}

fn closure_as_a_step() {
    let _ = dataflow! { stdin -> |line| line.len() -> print }.run();
    //~ `map(
}

fn option_with_a_colon() {
    let _ = dataflow! { socket("localhost", 8888, retries: 3) -> print }.run();
    //~ `retries = 
}

fn delimiter_as_a_char() {
    let _ = dataflow! { stdin -> fields::<(u8, u8)>(',') -> print }.run();
    //~ expected a byte ~ `b','`
}

fn named_sink() {
    let _ = dataflow! { let all = stdin -> collect }.run();
    //~ `collect` is a sink
}

fn stateful_step_in_a_loop() {
    let _ = dataflow! { union(for path in ["a"] { file(path) -> take(1) }) -> print }.run();
    //~ stateless
}

fn empty() {
    let _ = dataflow! {}.run();
    //~ empty
}

fn quoted_unclosed_bracket() {
    let _ = dataflow!(r#"socket("localhost", 8888 -> print"#).run();
    //~ bracket
}

fn quoted_other_symbol() {
    let _ = dataflow!(r#"stdin ∩ stdin → print"#).run();
    //~ `∩`
}

fn several_mistakes() {
    let _ = dataflow! {
        let lines = sockt("localhost", 8888);
        //~ did you mean `socket`?
        lines -> take() -> print;
        //~ expected 1 argument
        lines | socket("h", 0) -> print;
        //~ a port
        stdin -> window(tumbling(1s)) -> count -> print;
        //~ `timestamps
        lines -> words -> ;
        //~ expected a step
    }
    .run();
}

fn step_inside_another() {
    let _ = dataflow! { stdin -> map(|line| line.len() -> print) }.run();
    //~ expected `)` before `-> print`
}

fn retries_for_ever_as_in_flink() {
    let _ = dataflow! { socket("localhost", 8888, retries = -1) -> print }.run();
    //~ at least 0 ~ u64::MAX
}

fn main() {}
