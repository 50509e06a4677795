//! Which files are read, and which jobs are found in them.

use crate::{Outcome, Project, check};

const BAD_JOB: &str = "fn f() { dataflow! { stdin -> prnt } }";

#[test]
fn jobs_are_found_wherever_they_stand() {
    let outcome = check(
        r#"use dataflow::{dataflow as flow};
        fn f() {
            assert_eq!(vec![dataflow![stdin -> a1]], ::dataflow::dataflow!("stdin -> a2"));
            dataflow! { stdin -> map(|_| flow!(stdin -> a3)) -> print };
            // dataflow! { stdin -> comment }
            if dataflow != (1) { println!("dataflow! {{ stdin -> string }}") }
        }
        macro_rules! whole { () => { dataflow! { stdin -> a4 } } }
        macro_rules! template { ($sink:ident) => { dataflow! { stdin -> $sink } } }
        "#,
    );
    for name in ["a1", "a2", "a3", "a4"] {
        outcome.assert(1, &format!("unknown step `{name}`"));
    }
    outcome.assert(1, "5 jobs in 1 file, 4 errors");
    outcome.assert(1, "warning: skipped a job that another macro completes\n --> a.rs:9:");
}

#[test]
fn a_placeholder_outside_a_template_is_a_mistake() {
    check("fn f() { dataflow! { stdin -> $sink } }").assert(1, "1 job in 1 file");
}

#[test]
fn a_file_that_does_not_parse_is_named_and_the_rest_go_on() {
    let deep = format!("const N: u8 = {}1{};", "(".repeat(50_000), ")".repeat(50_000));
    let project = Project::new(&[
        ("a.rs", "fn main( {"),
        ("b.rs", "fn f() { let = dataflow! { stdin -> print }; }"),
        ("c.rs", &deep),
        ("e.rs", "fn f() { dataflow! { file(p) -> print } }"),
    ]);
    std::fs::write(project.0.path().join("d.rs"), b"\xff").unwrap();
    let outcome = project.run(&["graph", ".", "missing.rs"]);
    outcome.assert(1, "cannot parse a.rs: an unmatched bracket");
    outcome.assert(1, "cannot parse b.rs: expected");
    outcome.assert(1, "cannot parse c.rs: brackets nest more than 256 deep");
    outcome.assert(1, "cannot read d.rs");
    outcome.assert(1, "cannot read missing.rs");
    assert!(outcome.stdout.contains("file(p)"));
}

#[test]
fn files_are_read_as_rustc_reads_them() {
    let script = format!("\u{feff}#!/usr/bin/env -S it's\r\n{BAD_JOB}\r\n");
    assert_eq!(check(&script).places(), ["a.rs:2:31"]);
    check("dataflow! { stdin -> print }.run()").assert(0, "1 job");
}

#[test]
fn the_default_is_the_current_package() {
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]"),
        ("one/Cargo.toml", "[package]"),
        ("one/src/lib.rs", BAD_JOB),
        ("one/src/notes.txt", BAD_JOB),
        ("one/src/target/mod.rs", BAD_JOB),
        ("one/target/generated.rs", BAD_JOB),
        ("one/.hidden/lib.rs", BAD_JOB),
        ("one/two/Cargo.toml", "[package]"),
        ("one/two/lib.rs", BAD_JOB),
    ]);
    let files_from = |folder: &str| {
        let mut command = project.command(&["check"]);
        let places = Outcome::of(command.current_dir(project.0.path().join(folder))).places();
        places.join(" ").replace(":1:31", "")
    };
    assert_eq!(files_from("one"), "src/lib.rs src/target/mod.rs");
    assert_eq!(files_from("one/src"), "../src/lib.rs ../src/target/mod.rs");
    assert_eq!(files_from("."), "one/src/lib.rs one/src/target/mod.rs one/two/lib.rs");
}

#[test]
fn many_files_are_reported_once_each_and_in_order() {
    let names: Vec<String> = (0..1000).map(|n| format!("src/{n:03}.rs")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), BAD_JOB)).collect();
    let outcome = Project::new(&files).run(&["check", "src", "./src/007.rs"]);
    assert_eq!(outcome.places(), Vec::from_iter(names.iter().map(|name| format!("{name}:1:31"))));
}

#[test]
fn a_line_picks_the_innermost_job() {
    let text = "fn f() {
        dataflow! { file(outer)
            -> map(|_| dataflow! { file(inner) -> print })
            -> print };
        dataflow! { stdin -> prnt }
    }";
    let project = Project::new(&[("a.rs", text)]);
    for (place, source) in [("a.rs:2", "outer"), ("a.rs:3:9", "inner"), ("a.rs:4", "outer")] {
        let outcome = project.run(&["graph", place]);
        assert!(outcome.stdout.starts_with(&format!("#0  source  file({source})")), "{place}");
        assert_eq!(outcome.status, 0);
    }
    project
        .run(&["graph", "a.rs:6"])
        .assert(1, "no `dataflow!` at a.rs:6; the nearest is at a.rs:5");
}
