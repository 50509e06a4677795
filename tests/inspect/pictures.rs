//! Has the real Graphviz and Mermaid draw graphs, and reads the text back out of the pictures.
//! `.ci/checks/pictures` installs both and runs these. The pictures stay in `target/tmp/pictures`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dataflow::{Graph, dataflow};
use serde_json::Value;

use crate::output_of;

fn gallery() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pictures");
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn graphs() -> [(&'static str, Graph); 2] {
    let typical = dataflow! {
        let clicks = socket("Master", 8888) | socket("Master", 9999)
            -> fields::<(i64, &str)>(b',', errors = bad)
            -> timestamps(|click| click.0, lag = 2s);
        bad -> eprint;
        let counts = clicks | clicks
            -> key_by(|click| click.1)
            -> window(tumbling(10s), late = drop)
            -> count;
        connect(counts, interval(1s) -> arrival_time) -> print
    };
    let markup = dataflow! {
        elements("<b>bold</b> &amp; &#60; #quot; #35; <br> <img src=x> </pre>", "a  b")
            -> map(|line| [line, "\"] --> n0[\"", r"\N \G \l \n \\", "{x|y}", "'"][0])
            -> filter(|_| "**a** _b_ `c` ~~d~~ [e](f) $$x^2$$ fa:fa-car a_b_c" != "%% x")
            -> filter(|l| *l != "%%{init: {'theme': 'dark'}}%% style a:#f00; classDef b:#0f0;")
            -> filter(|l| *l != "direction LR, end, www.example.com http://localhost a@b.example")
            -> map(|line| {
                let text = "é ∪ 日本語 ﬂ°°60¶ß
1. one
- two
# three

---";
                vec![(line.len(), Some(text))]
            })
            -> print
    };
    [("typical", typical.graph()), ("markup", markup.name("<i>\"A\" & \\N *b*</i>").graph())]
}

/// The lines that each node's box must show.
fn labels(graph: &Graph) -> Vec<Vec<String>> {
    let labels = graph.nodes().iter().map(|node| {
        let label = format!("{}\n{}\n{}:{}", node.text, node.element_type, node.file, node.line);
        label.lines().map(str::to_owned).collect()
    });
    labels.collect()
}

fn edge_count(graph: &Graph) -> usize {
    graph.nodes().iter().map(|node| node.inputs.len()).sum()
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_shows_text_as_text() {
    let drawn_text = |object: &Value| -> Vec<String> {
        let operations = object["_ldraw_"].as_array().into_iter().flatten();
        operations.filter_map(|operation| Some(operation["text"].as_str()?.to_owned())).collect()
    };
    for (name, graph) in graphs() {
        let source = gallery().join(format!("{name}.dot"));
        fs::write(&source, graph.to_dot()).unwrap();
        output_of(Command::new("dot").args(["-Tpng", "-O"]).arg(&source));
        let layout = output_of(Command::new("dot").arg("-Tjson").arg(&source));
        let layout: Value = serde_json::from_str(&layout).unwrap();

        let mut expected = labels(&graph);
        expected.iter_mut().for_each(|label| label.retain(|line| !line.is_empty()));
        let boxes: Vec<_> = layout["objects"].as_array().unwrap().iter().map(drawn_text).collect();
        assert_eq!(boxes, expected);
        assert_eq!(drawn_text(&layout), Vec::from_iter(graph.name()));
        assert_eq!(layout["edges"].as_array().unwrap().len(), edge_count(&graph));
    }
}

#[test]
#[ignore = "needs Chromium, and MERMAID set to the path of mermaid.min.js"]
fn mermaid_shows_text_as_text() {
    let (script, folder) = (env::var("MERMAID").unwrap(), gallery());
    for (name, graph) in graphs() {
        let chart = graph.to_mermaid().replace('&', "&amp;").replace('<', "&lt;");
        let page = folder.join(format!("{name}.html"));
        let html = format!(
            "<!doctype html><meta charset=utf-8><pre class=mermaid>{chart}</pre>\
             <script src='file://{script}'></script>"
        );
        fs::write(&page, html).unwrap();
        let browse = |action: &str| {
            output_of(
                Command::new("chromium")
                    .args(["--headless", "--no-sandbox", "--virtual-time-budget=60000", action])
                    .args(["--window-size=1100,1500", "--host-resolver-rules=MAP * ~NOTFOUND"])
                    .arg(format!("--user-data-dir={}", folder.join("profile").display()))
                    .arg(&page),
            )
        };
        browse(&format!("--screenshot={}", page.with_extension("mermaid.png").display()));
        let document = browse("--dump-dom");

        let picture = document.split_once("<svg").unwrap().1.split_once("</svg>").unwrap().0;

        let nodes = picture.split("<g class=\"node ").skip(1);
        let boxes: Vec<String> = nodes.map(text_of).collect();
        assert_eq!(boxes.len(), graph.nodes().len());
        for label in labels(&graph) {
            let label = without_spaces(&label.concat());
            assert!(boxes.iter().any(|text| text.starts_with(&label)), "{label} in {boxes:#?}");
        }
        assert!(text_of(picture).contains(&without_spaces(graph.name().unwrap_or_default())));
        assert_eq!(
            picture.replace(".flowchart-link", "").matches("flowchart-link").count(),
            edge_count(&graph)
        );
    }
}

/// What a reader sees of `html`, which starts inside a tag. Text that became markup is missing.
fn text_of(html: &str) -> String {
    let text: String = html.split('<').filter_map(|tag| Some(tag.split_once('>')?.1)).collect();
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&nbsp;", " ");
    without_spaces(&text.replace("&amp;", "&"))
}

/// Versions of Mermaid differ in how they mark the end of a line.
fn without_spaces(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c == '\u{2060}', "")
}
