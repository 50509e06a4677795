//! The graph in Graphviz's DOT language.

use super::label::visible;
use super::{Graph, Grouped, Role};

impl Graph {
    /// The graph for Graphviz: `dot -Tsvg` draws it.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph dataflow {\n");
        for element in ["graph", "node", "edge"] {
            dot += &format!("    {element} [fontname=\"Courier\", fontsize=11];\n");
        }
        dot += "    node [shape=box, margin=\"0.2,0.1\"];\n";
        if let Some(name) = &self.name {
            dot += &format!("    graph [label=\"{}\", labelloc=t];\n", escaped(&visible(name)));
        }
        for item in self.grouped() {
            let node = match item {
                Grouped::Node(node) => node,
                Grouped::Start(at, call) => {
                    let name = escaped(call.name);
                    dot += &format!("    subgraph cluster_{at} {{\n");
                    dot += &format!("    graph [label=\"{name}\", labeljust=l, style=dashed];\n");
                    continue;
                }
                Grouped::End => {
                    dot += "    }\n";
                    continue;
                }
            };
            let lines = node.label().into_iter().chain([visible(&node.location())]);
            let label: String = lines.map(|line| escaped(&line) + "\\l").collect();
            let style = match node.role {
                Role::Source | Role::Sink => "filled,rounded",
                _ => "filled",
            };
            let (id, fill) = (node.id, node.role.fill());
            dot += &format!(
                "    n{id} [label=\"{label}\", style=\"{style}\", fillcolor=\"{fill}\"];\n"
            );
        }
        for (from, to, side) in self.edges() {
            let attributes = match side {
                Some(side) => format!(" [label=\" {side}\"]"),
                None if to.role == Role::SideOutput => " [style=dashed]".to_owned(),
                None => String::new(),
            };
            dot += &format!("    n{from} -> n{}{attributes};\n", to.id);
        }
        dot + "}\n"
    }
}

/// Graphviz reads HTML's entities even in a plain string.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
