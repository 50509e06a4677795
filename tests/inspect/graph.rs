//! The graph as a plan, as JSON, and as the source of pictures.

use dataflow::{Graph, dataflow};
use serde_json::{Value, json};

const LINE: u32 = line!() + 4;

fn self_union() -> Graph {
    let job = dataflow! {
        let lines = socket("Master", 8888);
        lines | lines -> map(|line| line.len()) -> print
    };
    job.graph()
}

/// With places that do not change when this file does.
fn placeless(text: &str) -> String {
    let text = text.replace(file!(), "f");
    text.replace(&format!("f:{LINE}"), "f:1").replace(&format!("f:{}", LINE + 1), "f:2")
}

#[test]
fn the_plan_is_a_table() {
    let plan = r#"
#0  source    socket("Master", 8888)        &str   f:1
#1  combiner  #0, #0 -> union               &str   f:2
#2  step      #1 -> map(|line| line.len())  usize  f:2
#3  sink      #2 -> print                   usize  f:2
"#;
    assert_eq!(placeless(&self_union().to_string()), plan.trim_start());
}

#[test]
fn json_has_every_field_of_every_node() {
    let node = |id: u8, role: &str, kind: &str, text: &str, ty: &str, inputs: &[u8]| {
        json!({
            "id": id, "role": role, "kind": kind, "text": text, "element_type": ty,
            "file": file!(), "line": LINE + u32::from(id > 0), "inputs": inputs,
        })
    };
    let nodes = [
        node(0, "source", "socket", r#"socket("Master", 8888)"#, "&str", &[]),
        node(1, "combiner", "union", "union", "&str", &[0, 0]),
        node(2, "step", "map", "map(|line| line.len())", "usize", &[1]),
        node(3, "sink", "print", "print", "usize", &[2]),
    ];
    let graph: Value = serde_json::from_str(&self_union().to_json()).unwrap();
    assert_eq!(graph, json!({ "name": null, "nodes": nodes }));
}

fn edges(picture: &str) -> Vec<&str> {
    picture.lines().map(str::trim).filter(|line| line.contains("->")).collect()
}

#[test]
fn a_self_union_has_two_edges() {
    let graph = self_union();
    assert_eq!(edges(&graph.to_dot()), ["n0 -> n1;", "n0 -> n1;", "n1 -> n2;", "n2 -> n3;"]);
    assert_eq!(edges(&graph.to_mermaid()), ["n0 --> n1", "n0 --> n1", "n1 --> n2", "n2 --> n3"]);
}

#[test]
fn sides_are_labelled_and_side_outputs_dashed() {
    let job = dataflow! { connect(stdin -> parse::<u8>(errors = bad), bad) -> for_each(drop) };
    let expected = ["n0 --> n1", "n1 -.-> n2", "n1 -->|left| n3", "n2 -->|right| n3", "n3 --> n4"];
    assert_eq!(edges(&job.graph().to_mermaid()), expected);
    let dot = job.graph().to_dot();
    assert_eq!(edges(&dot)[1..3], ["n1 -> n2 [style=dashed];", r#"n1 -> n3 [label=" left"];"#]);
}

#[test]
fn markup_in_a_closure_is_escaped() {
    let graph = dataflow! { stdin -> map(|_| ["<b>&\n"]) -> print }.graph();
    let (dot, mermaid) = (graph.to_dot(), graph.to_mermaid());
    assert!(dot.contains(r#""map(|_| [\"<b>&amp;\\n\"])\l[&amp;str; 1]\l"#), "{dot}");
    let label = "map(|#95;| #91;#quot;#lt;b#gt;#amp;#92;#8288;n#quot;#93;)<br>";
    assert!(mermaid.contains(label), "{mermaid}");
}

#[test]
fn any_name_survives_json_and_adds_no_lines_elsewhere() {
    let alphabet: Vec<char> = "\"\\\n\r\t\0\x1b\x7f\u{85}<>&#;[]{}é∪😀 a".chars().collect();
    let named = |name: &str| dataflow! { stdin -> print }.name(name).graph();
    let texts = |graph: &Graph| [graph.to_string(), graph.to_dot(), graph.to_mermaid()];
    let mut random = fastrand::Rng::with_seed(3);
    for length in 1..200 {
        let name: String = (0..length).filter_map(|_| random.choice(&alphabet)).collect();
        let (graph, json) = (named(&name), named(&name).to_json());
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["name"], name);
        assert!(!json.contains('<'));
        for (text, plain) in texts(&graph).iter().zip(texts(&named("plain"))) {
            assert_eq!(text.matches(char::is_control).count(), plain.lines().count(), "{text}");
        }
    }
}

#[test]
fn a_long_step_is_cut_for_people_and_whole_in_json() {
    let job = dataflow! {
        iter(0..1)
            -> map(|n| {
                let n = n + 1;
                let n = n + 2;
                let n = n + 3;
                let n = n + 4;
                let n = n + 5;
                let n = n + 6;
                let n = n + 7;
                let n = n + 8;
                let n = n + 9;
                let n = n + 10;
                let n = n + 11;
                let n = n + 12;
                n * 1234
            })
            -> print
    };
    let graph = job.graph();
    for text in [graph.to_string(), graph.to_dot()] {
        assert!(text.contains('…') && !text.contains("1234"), "{text}");
    }
    assert!(graph.to_string().starts_with("#0  source  iter(0..1)   i32  "), "{graph}");
    assert!(graph.to_json().contains(r"\n    n * 1234\n})"));
}
