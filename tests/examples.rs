//! The examples print what they should. `.ci/checks/examples` runs this, as cargo builds them again.

use std::process::Command;

/// Returns the example's standard output and standard error.
fn run(example: &str) -> (String, String) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["run", "--quiet", "--example", example]);
    let output = cargo.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert!(output.status.success(), "{stderr}");
    (stdout, stderr)
}

fn sorted_lines(example: &str) -> String {
    let mut lines: Vec<_> = run(example).0.lines().map(str::to_owned).collect();
    lines.sort();
    lines.join(", ")
}

#[test]
fn union() {
    assert_eq!(sorted_lines("union"), "blue, green, one, red, three, two");
}

#[test]
fn self_union() {
    assert!(run("self_union").0.ends_with("\nred\nred\ngreen\ngreen\nblue\nblue\n"));
}

#[test]
fn word_count() {
    let expected = "be: 1, be: 2, not: 1, not: 2, or: 1, or: 2, see: 1, to: 1, to: 2, to: 3";
    assert_eq!(sorted_lines("word_count"), expected);
}

#[test]
fn merge_logs() {
    let expected = "\
1000 [web] GET /cart
1100 [auth] token accepted
1400 [db] SELECT items
1700 [db] 3 rows
1900 [web] 200 OK
5000 [web] GET /pay
5100 [auth] token expired
";
    let (merged, late) = run("merge_logs");
    assert_eq!(merged, expected);
    assert!(late.ends_with("late> 1200 [web] cache miss\n"), "{late}");
}

#[test]
fn silent_sensors() {
    assert_eq!(run("silent_sensors").0, "cellar has been silent since 5000\n");
}

#[test]
fn trades_and_quotes() {
    let expected = "\
1000: 50 ACME at 10.00
1500: 10 BOLT, not yet quoted
2000: 20 ACME at 10.25
3500: 70 BOLT at 99.50
";
    assert_eq!(run("trades_and_quotes").0, expected);
}

#[test]
fn top_urls() {
    let expected = "\
[0, 60000) /home 3
[0, 60000) /cart 2
[0, 60000) /search 2
[60000, 120000) /pay 2
[60000, 120000) /cart 1
";
    assert_eq!(run("top_urls").0, expected);
}

#[test]
fn orders() {
    assert_eq!(run("orders").0, "order 2 of 900 cents is unpaid\n");
}
