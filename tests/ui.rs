//! Compile errors: one mistake gives one error, on the line at fault, with the fix.
//!
//! In `tests/ui/*.rs`, a comment `//~ phrase ~ phrase` stands for one error with those phrases on
//! the line of code above it, and `//v` for one on the line below. A `!phrase` must be absent.
//! That holds on any compiler. The exact text changes with the compiler, so
//! `.ci/checks/compile-errors` compares that.

#[path = "ui/pass/inference.rs"]
mod inference;
#[path = "ui/pass/recipes.rs"]
mod recipes;
#[path = "support/rustc.rs"]
mod rustc;

use std::fs;
use std::path::Path;

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A test for each file of mistakes.
macro_rules! files {
    ($($(#[$condition:meta])? $test:ident = $path:literal,)*) => {$(
        #[test]
        $(#[$condition])?
        fn $test() {
            compare_with_comments($path);
        }
    )*};
}

files! {
    borrowing = "borrowing.rs",
    closures = "closures.rs",
    event_time = "event_time.rs",
    flows = "flows.rs",
    habits = "habits.rs",
    names = "names.rs",
    other_names = "other_names.rs",
    records = "records.rs",
    state = "state.rs",
    steps = "steps.rs",
    syntax = "syntax.rs",
    union_types = "union_types.rs",
    unused = "unused.rs",
    #[cfg(feature = "full")]
    checkpoint = "full/checkpoint.rs",
    #[cfg(feature = "full")]
    parallel = "full/parallel.rs",
    #[cfg(all(feature = "full", feature = "parquet", feature = "postgres"))]
    tables = "full/tables.rs",
}

fn compare_with_comments(case: &str) {
    let mut errors = diagnostics(case, "dataflow");
    errors.retain(|diagnostic| diagnostic.is_error);
    let source = fs::read_to_string(Path::new(ROOT).join("tests/ui").join(case)).unwrap();
    let mut faults = Vec::new();
    for (line, phrases) in expected_errors(&source) {
        let is_it = |error: &Diagnostic| {
            let holds = |phrase: &str| match phrase.strip_prefix('!') {
                Some(absent) => !error.words.contains(absent),
                None => error.words.contains(phrase),
            };
            error.line == line && phrases.split(" ~ ").all(holds)
        };
        match errors.iter().position(is_it) {
            Some(found) => drop(errors.remove(found)),
            None => faults.push(format!("missing at {case}:{line}: {phrases}")),
        }
    }
    faults.extend(errors.iter().map(|error| format!("unexpected {}", error.rendered)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_renamed_dependency_compiles_without_a_warning() {
    let diagnostics = diagnostics("pass/renamed.rs", "flow");
    assert_eq!(diagnostics.into_iter().map(|each| each.rendered).collect::<String>(), "");
}

#[test]
#[ignore = "holds for one version of rustc, and no features; run by .ci/checks/compile-errors"]
fn errors_match_their_snapshots() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

struct Diagnostic {
    is_error: bool,

    line: usize,
    /// The message, labels and notes, without the code that they quote.
    words: String,
    rendered: String,
}

/// What rustc says of a file in `tests/ui`, which knows the library as `library`.
fn diagnostics(case: &str, library: &str) -> Vec<Diagnostic> {
    let (path, folder) =
        (Path::new(ROOT).join("tests/ui").join(case), tempfile::tempdir().unwrap());
    let mut command = rustc::rustc(&path, library, folder.path());
    let output = command.args(["--emit=metadata", "--error-format=json"]).output().unwrap();
    let messages = serde_json::Deserializer::from_slice(&output.stderr).into_iter::<Value>();
    let diagnostics = messages.filter_map(|message| {
        let message = message.unwrap();
        let spans = message["spans"].as_array()?;
        let primary = spans.iter().find(|span| span["is_primary"] == true)?;
        let notes = message["children"].as_array()?.iter().map(|child| &child["message"]);
        let words = spans.iter().map(|span| &span["label"]).chain(notes);
        Some(Diagnostic {
            is_error: message["level"] == "error",

            line: outermost(primary)["line_start"].as_u64()? as usize,
            words: words.chain([&message["message"]]).filter_map(Value::as_str).collect(),
            rendered: message["rendered"].as_str()?.to_owned(),
        })
    });
    let diagnostics: Vec<_> = diagnostics.collect();
    let has_errors = diagnostics.iter().any(|diagnostic| diagnostic.is_error);
    assert_ne!(has_errors, output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    diagnostics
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
