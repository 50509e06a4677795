//! The examples about keys and time print what they should.

use std::process::Command;

/// Returns the example's standard output and standard error.
fn run(example: &str) -> (String, String) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["run", "--quiet", "--example", example]);
    // With the features of this test, the example has already been built.
    if cfg!(feature = "full") {
        cargo.args(["--features", "full"]);
    }
    let output = cargo.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert!(output.status.success(), "{stderr}");
    (stdout, stderr)
}

#[test]
fn word_count() {
    let expected = "be: 1, be: 2, not: 1, not: 2, or: 1, or: 2, see: 1, to: 1, to: 2, to: 3";
    assert_eq!(crate::sorted(run("word_count").0.lines().collect()).join(", "), expected);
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
