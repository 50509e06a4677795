//! What `check` says, and where it points.

use crate::{Outcome, Project, check};

#[test]
fn a_sound_job_passes_and_types_are_left_to_cargo() {
    let outcome = check(r#"fn f() { dataflow! { stdin | elements(1) -> print }; }"#);
    outcome.assert(0, "checked: 1 job in 1 file, no errors");
    outcome.assert(0, "types and features are left to `cargo check`");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn the_manual_shows_a_real_message() {
    let text = r##"fn main() {
    dataflow!(r#"socket("h", 1) ∪ socket("h", 2) -> prnt"#)
}"##;
    let outcome = Project::new(&[("src/main.rs", text)]).run(&["check", "src/main.rs"]);
    let message = outcome.stderr.split_once("\n\n").unwrap().0;
    outcome.assert(1, "did you mean `print`?");
    let manual = include_str!("../../../docs/inspection.md").replace("\r\n", "\n");
    assert!(manual.contains(&format!("```text\n{message}\n```")), "{message}");
}

#[test]
fn every_mistake_is_underlined() {
    let outcome =
        check("fn f() { dataflow! {\n  socket(\"é\", 99999) -> print;\n  stdin -> prnt\n} }");
    assert_eq!(outcome.places(), ["a.rs:2:15", "a.rs:3:12"]);
    outcome.assert(1, "2 |   socket(\"é\", 99999) -> print;\n  |               ^^^^^\n");
    outcome.assert(1, "2 errors");
}

#[test]
fn an_expression_is_its_own_source() {
    let run = |body| Project::new(&[]).run(&["check", "-e", body]);
    run(r#"socket("h",1) ∪ socket("h",2) -> print"#).assert(0, "1 job, no errors");
    assert_eq!(run("stdin ∪ stdn -> print").places(), ["<expression>:1:9"]);
    run("stdin -> map").assert(1, "= help: ");
    run("").assert(1, "empty");
    run("file(\"").assert(1, "not made of Rust's tokens");
}

#[test]
fn a_mistake_with_no_token_underlines_the_call() {
    check("fn f() { dataflow! {} }").assert(1, "|          ^^^^^^^^^^^^\n");
    assert_eq!(check(r#"fn f() { dataflow!("stdin ∩ a") }"#).places(), ["a.rs:1:20"]);
}

/// The file is built by appending, so the model of a place is the length of what came before.
#[test]
fn a_mistake_in_a_quoted_body_is_found_however_that_is_spelled() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut text, mut expected) = (String::new(), Vec::new());
    for _ in 0..300 {
        let (open, close, gaps, unions): (_, _, &[_], &[_]) = if random.bool() {
            ("r##\"", "\"##", &[" ", "\n", "\r\n", "/* é∪\"# \\n */"], &["∪", "|"])
        } else {
            let gaps = &[" ", "\n", "\r\n", r"\n", r"\t", r"\x20", "\\\n   ", r#"/* \"😀\\ */"#];
            ("\"", "\"", gaps, &["∪", r"\u{222a}", r"\x7c"])
        };
        text += &format!("fn é() {{ dataflow!({open}");
        for word in ["stdin", random.choice(unions).unwrap(), "file(p)", "->"] {
            text += word;
            text.extend((0..random.usize(..4)).map(|_| *random.choice(gaps).unwrap()));
        }
        let column = text.rsplit('\n').next().unwrap().chars().count() + 1;
        expected.push(format!("a.rs:{}:{column}", text.matches('\n').count() + 1));
        text += &format!("prnt{close}) }}\n");
    }
    let outcome = check(&text);
    assert_eq!(outcome.places(), expected);
    assert_eq!(outcome.stderr.matches(" ^^^^\n").count(), expected.len());
}

#[test]
fn colour_is_not_written_to_a_pipe_unless_forced() {
    let mut command = Project::new(&[]).command(&["check", "-e", "stdin -> prnt"]);
    command.current_dir(".");
    assert!(!Outcome::of(&mut command).stderr.contains('\x1b'));
    assert!(Outcome::of(command.env("CLICOLOR_FORCE", "1")).stderr.contains('\x1b'));
}

#[test]
fn a_bare_union_is_explained_and_the_job_is_still_checked() {
    let outcome = check("fn f() { dataflow! { file(\"∪\") ∪ stdin /* ∪ */ -> prnt } }");
    assert_eq!(outcome.places(), ["a.rs:1:32", "a.rs:1:51"]);
    outcome.assert(1, "`∪` is not a Rust token");
    outcome.assert(1, "write `|`, as `cargo dataflow fmt` does, or quote the body");
    assert_eq!(check("fn f() { dataflow! { stdin -> ∪ } }").places(), ["a.rs:1:31"; 2]);
    check("fn f() { dataflow::expand! { stdin ∪ stdin -> print } }").assert(1, "1 error");
    check("fn f() { a ∪ b }").assert(1, "a stray symbol");
}
