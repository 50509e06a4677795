//! The library's reference does not compile unless it agrees with the table of steps.

use dataflow_compiler::reference;

const PARALLEL: &str = "fn parallel(workers: usize);";

fn settings(entries: &str) -> String {
    reference(format!("settings: {entries}").parse().unwrap()).to_string()
}

#[test]
fn an_entry_gets_the_facts_of_its_row() {
    let code = settings(&format!("{PARALLEL} fn checkpoint(place: &str);"));
    assert!(!code.contains("compile_error"), "{code}");
    for fact in ["Written `parallel(4)`", "Options: [`every`]", "the feature `checkpoint`"] {
        assert!(code.contains(fact), "{code}");
    }
}

#[test]
fn entries_that_differ_from_the_table_are_refused() {
    for (entries, message) in [
        ("", "`checkpoint` is in the table of steps, so add its signature and docs"),
        ("fn checkpoint(path: &str);", "its parameters are (place)"),
        ("fn checkpoint(place: &str); fn fast();", "this is not in the table"),
    ] {
        let code = settings(&format!("{PARALLEL} {entries}"));
        assert!(code.contains(message), "{code}");
    }
}
