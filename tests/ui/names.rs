//! Unknown and unused names.

#![allow(dead_code)]

use dataflow::dataflow;

fn misspelt_step() {
    let _ = dataflow! { stdin -> fliter(|line| line.is_empty()) -> print }.run();
    //~ did you mean `filter`?
}

fn quoted_misspelt_sink() {
    let _ = dataflow!(r#"stdin ∪ stdin -> pirnt"#).run();
    //~ did you mean `print`?
}

fn quoted_on_several_lines() {
    let _ = dataflow!(
        //v did you mean `lines`? ~ lines ∪ lnies -> print
        r#"
        let lines = stdin;
        lines ∪ lnies -> print
        "#
    )
    .run();
}

fn misspelt_option() {
    let _ = dataflow! { socket("localhost", 8888, retires = 3) -> print }.run();
    //~ did you mean `retries`?
}

fn misspelt_stream() {
    let _ = dataflow! {
        let lines = stdin;
        line -> print
        //~ did you mean `lines`?
    }
    .run();
}

fn misspelt_window() {
    let _ = dataflow! { stdin -> arrival_time -> window(tumbing(1s)) -> count -> print }.run();
    //~ did you mean `tumbling`?
}

fn names_from_flink() {
    let _ = dataflow! {
        socketTextStream("localhost", 8888)
        //~ did you mean `socket`?
            | fromElements("a")
        //~ did you mean `elements`?
            -> flatMap(|line| line.split(' '))
        //~ did you mean `flat_map`?
            -> keyBy(|word| *word)
        //~ did you mean `key_by`?
            -> count
            -> print
    }
    .run();
}

fn own_function_as_a_step() {
    let _ = dataflow! { stdin -> shout -> print }.run();
    //~ `map(shout)`
}

fn rust_value_as_a_stream(numbers: Vec<u8>) {
    let _ = dataflow! { numbers -> print }.run();
    //~ `iter(numbers)`
}

fn used_before_its_let() {
    let _ = dataflow! {
        lines -> print;
        //~ before its `let`
        let lines = stdin;
    }
    .run();
}

fn no_sink() {
    let _ = dataflow! { stdin -> words }.run();
    //~ never used ~ `-> print`
}

fn quoted_no_sink() {
    let _ = dataflow!(r#"stdin ∪ stdin"#).run();
    //~ never used
}

fn unused_name() {
    let _ = dataflow! {
        let lines = stdin;
        //~ `lines` is never used
        file("a.txt") -> print
    }
    .run();
}

fn unused_errors() {
    let _ = dataflow! { stdin -> parse::<u8>(errors = bad) -> print }.run();
    //~ `bad` is never used
}

fn misspelt_drop() {
    let _ = dataflow! { stdin -> parse::<u8>(errors = ignore) -> print }.run();
    //~ `drop`
}

fn name_in_a_step_that_is_unknown() {
    let _ = dataflow! {
        let a = stdin;
        let b = stdin;
        a -> union(b) -> print
        //~ `union(a, b, …) -> …`
    }
    .run();
}

fn unknown_settings() {
    let _ = dataflow! { #![paralel] stdin -> print }.run();
    //~ did you mean `parallel`?
    let _ = dataflow! { #![threads(4)] stdin -> print }.run();
    //~ unknown setting `threads` ~ #![parallel(4)]
}

fn main() {}
