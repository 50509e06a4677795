//! A job's graph, drawn by the library's own code.

use dataflow_compiler::{Job, outline};
use dataflow_runtime::{Graph, Role};

use crate::arguments::Format;

pub fn draw(job: &Job, file: &str, format: Format) -> String {
    // A graph's texts are literals in a user's program. Here they last until the command ends.
    let lasting = |text: &str| &*text.to_owned().leak();
    let (mut graph, file) = (Graph::default(), lasting(file));
    for node in job.outline() {
        let (text, element_type) = (lasting(node.text), node.element_type.unwrap_or("_".into()));
        let id = graph.add(
            role(node.role),
            node.inputs,
            node.kind,
            text,
            element_type,
            (file, node.line),
        );
        if node.kind == "union" {
            graph.mark_union(id);
        }
    }
    match format {
        Format::Text => graph.to_string(),
        Format::Mermaid => graph.to_mermaid(),
        Format::Dot => graph.to_dot(),
        Format::Json => graph.to_json(),
    }
}

fn role(role: outline::Role) -> Role {
    match role {
        outline::Role::Source => Role::Source,
        outline::Role::Combiner => Role::Combiner,
        outline::Role::Step => Role::Step,
        outline::Role::SideOutput => Role::SideOutput,
        outline::Role::Sink => Role::Sink,
    }
}
