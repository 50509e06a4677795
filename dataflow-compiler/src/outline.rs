//! A job's graph, as far as it is known without rustc.

use syn::spanned::Spanned;

use crate::Job;
use crate::job::Node;
use crate::steps::{self, Form};

/// One source, combiner, step or sink.
#[derive(Clone, Debug)]
pub struct Entry<'j> {
    /// Its place in the graph.
    pub role: Role,
    /// Its name in the language.
    pub kind: &'static str,
    /// Its source text.
    pub text: &'j str,
    /// The type of its records, if the job's text settles it.
    pub element_type: Option<String>,
    /// The line on which it is written.
    pub line: u32,
    /// The indices of its inputs, one for each edge.
    pub inputs: Vec<usize>,
    /// For each of those, which of its results the edge has. Only the call of a flow has several.
    pub results: Vec<usize>,
}

/// The place of an [`Entry`] in its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It has no inputs.
    Source,
    /// A union, a `connect` or a join.
    Combiner,
    /// It has one input and yields a stream.
    Step,
    /// The late or bad records of its input.
    SideOutput,
    /// It yields nothing.
    Sink,
}

impl Job {
    /// The nodes that the job's graph has at run time, in the same order. The call of a flow is
    /// one node, and a flow's own parameters and results are sources and sinks.
    pub fn outline(&self) -> Vec<Entry<'_>> {
        let mut entries: Vec<Entry<'_>> = Vec::new();
        // For each node, the entry that has its records.
        let mut indices = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            let inputs: Vec<usize> = node.inputs.iter().map(|edge| indices[edge.from]).collect();
            let is_used = || self.nodes.iter().flat_map(|it| &it.inputs).any(|it| it.from == id);
            let is_left_out = match node.form() {
                Form::Entry => !inputs.is_empty(),
                Form::Exit => is_used(),
                form => form == Form::OptionalExchange,
            };
            indices.push(if is_left_out { inputs[0] } else { entries.len() });
            if is_left_out {
                continue;
            }
            let inherited = inputs.iter().find_map(|&input| entries[input].element_type.clone());
            entries.push(Entry {
                role: role(node),
                kind: node.kind,
                text: &node.text,
                element_type: own_type(node).or(inherited.filter(|_| keeps_type(node))),
                line: node.call.place.line,
                inputs,
                results: node.inputs.iter().map(|edge| self.result_number(edge.from)).collect(),
            });
        }
        entries
    }

    /// Which result of a call a node passes on, or else 0.
    fn result_number(&self, id: usize) -> usize {
        match (self.nodes[id].form(), &self.nodes[id].inputs[..]) {
            (Form::Entry, [call]) => id - call.from - 1,
            (Form::Exit | Form::OptionalExchange, [input]) => self.result_number(input.from),
            _ => 0,
        }
    }
}

fn role(node: &Node) -> Role {
    match node.role() {
        _ if node.inputs.is_empty() => Role::Source,
        _ if node.form() == Form::Exit => Role::Sink,
        steps::Role::Source => Role::Source,
        steps::Role::Union | steps::Role::Pair => Role::Combiner,
        steps::Role::Step => Role::Step,
        steps::Role::SideOutput => Role::SideOutput,
        steps::Role::Sink => Role::Sink,
    }
}

fn own_type(node: &Node) -> Option<String> {
    if node.form() == Form::Lines || node.kind == "words" {
        return Some("&str".to_owned());
    }
    let written = node.call.type_argument.as_ref().or(node.declared_types.first())?;
    Some(written.span().source_text()?.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn keeps_type(node: &Node) -> bool {
    matches!(node.role(), steps::Role::Union | steps::Role::Sink)
        || node.form() == Form::Stamp
        || matches!(node.kind, "contains" | "filter" | "gate" | "inspect" | "take")
}
