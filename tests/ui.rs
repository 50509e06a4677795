//! Compile errors: one mistake gives one error, on the line at fault, with the fix.
//!
//! In `tests/ui/*.rs`, a comment `//~ phrase ~ phrase` stands for one error with those phrases on
//! the line of code above it, and `//v` for one on the line below. That holds on any compiler.
//! The exact text changes with the compiler, so `.ci/checks/compile-errors` compares that.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn each_mistake_gives_one_error() {
    compare_with_comments("tests/ui", &[]);
}

#[test]
#[ignore = "builds timely once more; run by .ci/checks/compile-errors"]
fn each_mistake_under_a_setting_gives_one_error() {
    compare_with_comments("tests/ui/settings", &["checkpoint", "parallel"]);
}

fn compare_with_comments(folder: &str, features: &[&str]) {
    let cases = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    let cases = cases.map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases.filter(|path| path.extension() == Some("rs".as_ref())).collect();
    let output = check(&folder.replace('/', "-"), "dataflow", features, &cases);

    let mut errors = diagnostics(&output);
    errors.retain(|diagnostic| diagnostic.is_error);
    assert!(!errors.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut faults = Vec::new();
    for case in &cases {
        let source = fs::read_to_string(case).unwrap();
        for (line, phrases) in expected_errors(&source) {
            let is_it = |error: &Diagnostic| {
                error.file == *case
                    && error.line == line
                    && phrases.split(" ~ ").all(|phrase| error.words.contains(phrase))
            };
            match errors.iter().position(is_it) {
                Some(found) => drop(errors.remove(found)),
                None => faults.push(format!("missing at {}:{line}: {phrases}", case.display())),
            }
        }
    }
    faults.extend(errors.iter().map(|error| format!("unexpected {}", error.rendered)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_renamed_dependency_compiles_without_a_warning() {
    let output = check("renamed", "flow", &[], &[Path::new(ROOT).join("tests/ui/pass/renamed.rs")]);
    let rendered: String = diagnostics(&output).into_iter().map(|each| each.rendered).collect();
    assert_eq!(rendered, "");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "holds for one version of rustc; run by .ci/checks/compile-errors"]
fn errors_match_their_snapshots() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

/// Checks `programs` in a package of their own, which knows the library as `dependency`.
fn check(package: &str, dependency: &str, features: &[&str], programs: &[PathBuf]) -> Output {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
    let folder = scratch.join(package);
    let mut manifest = format!(
        "[workspace]\n[package]\nname = {package:?}\nedition = \"2024\"\n\
         [dependencies]\n{dependency} = {{ package = \"dataflow-dsl\", path = {ROOT:?}, features = {features:?} }}\n"
    );
    for path in programs {
        manifest += &format!("[[bin]]\nname = {:?}\npath = {path:?}\n", path.file_stem().unwrap());
    }
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(Path::new(ROOT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    Command::new(env!("CARGO"))
        .args(["check", "--offline", "--keep-going", "--message-format=json", "--target-dir"])
        .arg(scratch.join("target"))
        .current_dir(folder)
        .output()
        .unwrap()
}

struct Diagnostic {
    is_error: bool,
    file: PathBuf,
    line: usize,
    /// The message, labels and notes, without the code that they quote.
    words: String,
    rendered: String,
}

fn diagnostics(output: &Output) -> Vec<Diagnostic> {
    let events = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let diagnostics = events.filter_map(|event| {
        let event = event.unwrap();
        let message = &event["message"];
        let spans = message["spans"].as_array()?;
        let primary = spans.iter().find(|span| span["is_primary"] == true)?;
        let notes = message["children"].as_array()?.iter().map(|child| &child["message"]);
        let words = spans.iter().map(|span| &span["label"]).chain(notes);
        Some(Diagnostic {
            is_error: message["level"] == "error",
            file: event["target"]["src_path"].as_str()?.into(),
            line: outermost(primary)["line_start"].as_u64()? as usize,
            words: words.chain([&message["message"]]).filter_map(Value::as_str).collect(),
            rendered: message["rendered"].as_str()?.to_owned(),
        })
    });
    diagnostics.collect()
}

/// Follows a span out of the library's macros, as rustc does when it shows one.
fn outermost(span: &Value) -> &Value {
    let is_in_case =
        Path::new(span["file_name"].as_str().unwrap()).starts_with(Path::new(ROOT).join("tests"));
    let call = &span["expansion"]["span"];
    if is_in_case || call.is_null() { span } else { outermost(call) }
}

/// The line and the phrases of each error that the comments in `source` ask for.
fn expected_errors(source: &str) -> Vec<(usize, &str)> {
    let (mut expected, mut code_line) = (Vec::new(), 0);
    for (text, line) in source.lines().map(str::trim).zip(1..) {
        match text.split_once(' ') {
            Some(("//~", phrases)) => expected.push((code_line, phrases)),
            Some(("//v", phrases)) => expected.push((line + 1, phrases)),
            _ => code_line = line,
        }
    }
    expected
}
