//! The graph as JSON. It is written by hand so that it needs no feature.

use super::{Graph, Transformation};

impl Graph {
    /// The graph as one line of JSON: `{"name": …, "nodes": […]}`.
    ///
    /// A node has the public fields of [`Transformation`], and its `role` is in snake case.
    pub fn to_json(&self) -> String {
        let name = self.name.as_deref().map_or_else(|| "null".to_owned(), string);
        format!(r#"{{"name":{name},"nodes":{}}}"#, array(self.nodes.iter().map(object)))
    }
}

fn object(node: &Transformation) -> String {
    let fields = [
        ("id", node.id.to_string()),
        ("role", string(node.role.name())),
        ("kind", string(node.kind)),
        ("text", string(node.text)),
        ("element_type", string(&node.element_type)),
        ("file", string(node.file)),
        ("line", node.line.to_string()),
        ("inputs", array(node.inputs.iter().map(usize::to_string))),
    ];
    format!("{{{}}}", fields.map(|(name, value)| format!("\"{name}\":{value}")).join(","))
}

fn array(values: impl Iterator<Item = String>) -> String {
    format!("[{}]", values.collect::<Vec<_>>().join(","))
}

/// `<` is escaped too, so that the JSON cannot end a `<script>` that holds it.
fn string(text: &str) -> String {
    let mut json = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => json.extend(['\\', c]),
            '\n' => json += "\\n",
            _ if c == '<' || c.is_control() => json += &format!("\\u{:04x}", u32::from(c)),
            _ => json.push(c),
        }
    }
    json + "\""
}
