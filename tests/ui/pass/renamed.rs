//! Knows the library as `flow`, and has no other dependency.

#![forbid(unsafe_code)]
#![warn(rust_2018_idioms, unused_qualifications, unused_results, trivial_casts)]

fn main() -> flow::Result<()> {
    let _counts = flow::dataflow! {
        let lines = stdin | elements("a b") | union(for path in ["a.txt"] { file(path) });
        lines -> parse::<i64>(errors = bad) -> timestamps(|time| *time, lag = 1s)
            -> window(tumbling(1s), late = drop) -> sum(|n| *n) -> print;
        bad -> eprint;
        lines -> words -> key_by(|word| *word) -> count -> collect
    }
    .run()?;
    flow::dataflow!(r#"socket("Master",8888) ∪ socket("Master",9999) -> print"#).run()
}
