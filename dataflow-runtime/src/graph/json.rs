//! The graph as JSON.

use super::{FlowCall, Graph, Transformation};
use crate::text::json::{ToJson, object};

impl Graph {
    /// The graph as one line of JSON: `{"name": …, "nodes": […]}`.
    ///
    /// A node has the public fields of [`Transformation`], and its `role` is in snake case. Only
    /// a job that calls flows has `flows`, and only a node in one has `flow`.
    pub fn to_json(&self) -> String {
        let fields: &[(_, &dyn ToJson)] =
            &[("name", &self.name), ("nodes", &self.nodes), ("flows", &self.flows)];
        object(&fields[..fields.len() - usize::from(self.flows.is_empty())])
    }
}

impl ToJson for FlowCall {
    fn json(&self) -> String {
        object(&[
            ("name", &self.name),
            ("file", &self.file),
            ("line", &self.line),
            ("caller", &self.caller),
        ])
    }
}

impl ToJson for Transformation {
    fn json(&self) -> String {
        let fields: &[(_, &dyn ToJson)] = &[
            ("id", &self.id),
            ("role", &self.role),
            ("kind", &self.kind),
            ("text", &self.text),
            ("element_type", &self.element_type),
            ("file", &self.file),
            ("line", &self.line),
            ("inputs", &self.inputs),
            ("flow", &self.flow),
        ];
        object(&fields[..fields.len() - usize::from(self.flow.is_none())])
    }
}
