//! The graph as JSON.

use super::{Graph, Transformation};
use crate::text::json::{ToJson, object};

impl Graph {
    /// The graph as one line of JSON: `{"name": …, "nodes": […]}`.
    ///
    /// A node has the public fields of [`Transformation`], and its `role` is in snake case.
    pub fn to_json(&self) -> String {
        object(&[("name", &self.name), ("nodes", &self.nodes)])
    }
}

impl ToJson for Transformation {
    fn json(&self) -> String {
        object(&[
            ("id", &self.id),
            ("role", &self.role),
            ("kind", &self.kind),
            ("text", &self.text),
            ("element_type", &self.element_type),
            ("file", &self.file),
            ("line", &self.line),
            ("inputs", &self.inputs),
        ])
    }
}
