//! `expand` and `graph` print what the library prints.

use std::process::Stdio;

use dataflow::{dataflow, expand};
use serde_json::Value;

use crate::{Outcome, Project};

/// Runs the command on the job at a line of this file, by the name that rustc has for it.
fn on_this_file(arguments: &[&str], line: u32) -> String {
    let place = format!("{}:{line}", file!());
    let mut command = Project::new(&[]).command(arguments);
    let outcome = Outcome::of(command.arg(place).current_dir(".."));
    outcome.assert(0, "");
    outcome.stdout
}

#[test]
fn an_expression_expands_as_in_the_macro() {
    let line = line!() + 1;
    let expected = expand!(r#"socket("h", 1) ∪ file(p) -> map(|l| l.len()) -> print"#);
    let body = r#"socket("h",1) ∪ file(p) -> map(|l| l.len()) -> print"#;
    let outcome = Project::new(&[]).run(&["expand", "-e", body]);
    assert_eq!(outcome.stdout, expected.replace(&format!(", {line});"), ", 1);"));
}

#[test]
fn every_format_is_the_librarys() {
    let line = line!() + 1;
    let job = dataflow!(
        r#"
        let words = socket("Master", 8888) ∪ stdin -> contains("<b>") -> words;
        let sizes: usize = words ∪ words -> map(|word| word.len());
        sizes -> filter(|n| *n > 1) -> take(3) -> print;
        words -> parse::<i64> -> timestamps(|t| *t) -> key_by(|t| t % 2) -> collect
        "#
    );
    let graph = job.graph();
    assert_eq!(on_this_file(&["graph"], line), graph.to_string());
    assert_eq!(on_this_file(&["graph", "--format", "mermaid"], line), graph.to_mermaid());
    assert_eq!(on_this_file(&["graph", "--format", "dot"], line), graph.to_dot());
    assert_eq!(on_this_file(&["graph", "--format", "json"], line), graph.to_json() + "\n");
}

#[test]
fn a_type_that_only_rustc_knows_is_left_open() {
    let outcome = Project::new(&[]).run(&["graph", "-f", "json", "-e", "stdin -> map(f) -> print"]);
    let graph: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!([0, 1, 2].map(|id| &graph["nodes"][id]["element_type"]), ["&str", "_", "_"]);
}

#[test]
fn several_jobs_are_told_apart() {
    let project = Project::new(&[("a.rs", &"dataflow! { stdin -> print }\n".repeat(2))]);
    let code = project.run(&["expand", "a.rs"]).stdout;
    assert!(code.starts_with("// a.rs:1\n{\n") && code.contains("}\n\n// a.rs:2\n{\n"), "{code}");
    let json = project.run(&["graph", "--format", "json", "a.rs"]).stdout;
    let graphs = json.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(Vec::from_iter(graphs.map(|graph| graph["nodes"][0]["line"].clone())), [1, 2]);
}

#[test]
fn nothing_to_show_is_an_error_and_nothing_to_check_is_not() {
    let project = Project::new(&[("a.rs", "fn main() {}")]);
    project.run(&["expand", "a.rs"]).assert(1, "found no `dataflow!`");
    project.run(&["check", "a.rs"]).assert(0, "no jobs in 1 file");
    project.run(&["check", "a.rs", "-e", "stdin -> print"]).assert(2, "cannot be used with");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let project = Project::new(&[("a.rs", &"dataflow! { stdin -> print }\n".repeat(200))]);
    let mut command = project.command(&["expand", "a.rs"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

dataflow::flow! {
    fn split(lines: Stream<&str>) -> (Stream<&str>, Stream<&str>) {
        (lines -> contains("a") -> self::cut, lines -> contains("b"))
    }

    fn cut(lines: Stream<&str>) -> Stream<&str> {
        lines -> words
    }
}

#[test]
fn a_flow_of_the_same_file_is_a_group_as_in_the_library() {
    let line = line!() + 1;
    let job = dataflow! {
        let (a, b) = stdin -> self::split();
        b -> print;
        a -> eprint
    };
    let shape = |json: &str| {
        let graph: Value = serde_json::from_str(json).unwrap();
        let nodes = graph["nodes"].as_array().unwrap().iter();
        let fields = |node: &Value| ["text", "line", "inputs", "flow"].map(|it| node[it].clone());
        (Vec::from_iter(nodes.map(fields)), graph["flows"].clone())
    };
    let drawn = on_this_file(&["graph", "--format", "json"], line);
    assert_eq!(shape(&drawn), shape(&job.graph().to_json()));
    assert_eq!(on_this_file(&["graph", "--format", "dot"], line).matches("subgraph").count(), 2);
}
