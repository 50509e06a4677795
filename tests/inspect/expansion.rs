//! `expand!` prints the real expansion, and the manual shows it as it is.

use std::io::Write;
use std::net::TcpListener;
use std::process::Command;
use std::{env, fs, thread};

use dataflow::{dataflow, expand};

use crate::output_of;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const UNION_LINE: u32 = line!() + 1;
const UNION: &str = expand! { socket("Master", 8888) | socket("Master", 9999) -> print };

/// The snapshot is the listing in the manual, so that cannot fall behind.
#[test]
fn the_manual_lists_the_expansion_of_a_union() {
    let path = format!("{ROOT}/docs/inspection.md");
    let manual = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (before, rest) = manual.split_once("```rs\n").unwrap();
    let (listing, after) = rest.split_once("```\n").unwrap();
    let expansion = UNION.replace(&format!(", {UNION_LINE});"), ", 1);");
    if env::var_os("SNAPSHOTS").is_some_and(|mode| mode == "overwrite") {
        fs::write(path, format!("{before}```rs\n{expansion}```\n{after}")).unwrap();
    } else {
        assert!(listing == expansion, "SNAPSHOTS=overwrite puts this in {path}:\n{expansion}");
    }

    let walk = after.lines().skip_while(|line| !line.starts_with("1. "));
    let walk: String = walk.take_while(|line| !line.is_empty()).collect();
    let quotations: Vec<&str> = walk.split('`').skip(1).step_by(2).collect();
    assert!(quotations.len() >= 10);
    for code in quotations {
        assert!(expansion.contains(code), "the manual explains `{code}`, which is gone");
    }
}

#[test]
fn a_union_of_two_sockets_fits_in_80_lines() {
    assert!(UNION.lines().count() <= 80, "{UNION}");
}

#[test]
fn both_spellings_expand_alike() {
    assert_eq!(expand! { stdin | file(p) -> print }, expand!("stdin ∪ file(p) -> print"));
}

#[test]
fn text_that_the_printer_uses_as_a_marker_is_printed_as_it_is() {
    let code = expand! { stdin -> map(|aQ9b| aQ9b.trim().replace("x.y", "Q9")) -> print };
    assert!(code.contains(r#"|aQ9b| aQ9b.trim().replace("x.y", "Q9")"#), "{code}");
}

/// Each job's printed expansion, and the result that `dataflow!` gives for it.
macro_rules! printed_and_run {
    ($({ $($body:tt)* })*) => {
        [$((expand! { $($body)* }, format!("{:?}", dataflow! { $($body)* }.run().unwrap()))),*]
    };
}

#[test]
fn the_printed_text_compiles_and_gives_the_same_results() {
    // Printing loses hygiene, so these would collide with the expansion's own names.
    let (plan, batch, record) = (1, 2, 3);
    let cases = printed_and_run! {
        { let n = iter(0..3); n | n -> map(|n| n + plan + batch * record) -> collect }
        { r#"elements("a b", "c") ∪ elements("∪") -> words -> window(all) -> count -> collect"# }
        { elements("1", "x") -> parse::<u8>(errors = bad) -> collect;
          bad -> map(|bad| bad.to_string().len() > 1) -> collect }
        { elements((1, "a"), (2, "a"), (15, "b"), (3, "a"))
            -> timestamps(|r| r.0 * 1000) -> key_by(|r| r.1)
            -> window(tumbling(10s), late = late) -> sum(|r| r.0) -> collect;
          late -> collect }
        { let a = elements(1i64, 5) -> timestamps(|t| *t) -> key_by(|_| 0);
          interval_join(a, a, -1ms..=4ms, late = drop) -> window(all) -> count -> collect }
        { union(for n in [1, 2] { iter(0..n) -> map(move |m| n * m) })
            -> window(all) -> sum(|n| *n) -> collect }
        { iter(0..) -> take(2) -> map(|r#in| format!("{}
            {batch}", (r#in..3).len().pow(2))) -> collect }
    };
    let sockets = expand! { socket("127.0.0.1", a) | socket("127.0.0.1", b) -> print };
    let (a, b) = (serve("red\n"), serve("one\n"));

    let mut main = format!("let (a, b) = ({a}, {b});\nlet job = {sockets};\njob.run().unwrap();\n");
    main += "let (plan, batch, record) = (1, 2, 3);\n";
    for (code, _) in &cases {
        main += &format!("let job = {code};\nprintln!(\"{{:?}}\", job.run().unwrap());\n");
    }
    let output = run_as_a_program(&main);

    let mut lines: Vec<&str> = output.lines().collect();
    lines[..2].sort_unstable();
    assert_eq!(lines[..2], ["one", "red"]);
    assert_eq!(lines[2..], cases.map(|(_, result)| result));
}

fn serve(text: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.accept()?.0.write_all(text.as_bytes()));
    port
}

fn run_as_a_program(main: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("printed.rs");
    fs::write(&program, format!("fn main() {{\n{main}}}\n")).unwrap();
    output_of(&mut crate::rustc::rustc(&program, "dataflow", folder.path()));
    output_of(&mut Command::new(folder.path().join("printed")))
}
