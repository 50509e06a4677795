//! What a checkpoint knows a step, an input or an output by.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::graph::{Graph, Role};
use crate::state::route_of;

/// How far upstream the likeness of two steps is measured, short of all the way.
const DEPTH: usize = 8;

/// Texts are kept only as hashes, since closures may hold secrets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Its `id`, or else its kind and a number. An `id` that is this name claims it.
    pub name: String,
    pub has_id: bool,
    /// Such as `sum`, or with a connector's own name, `file(a.txt)`.
    pub kind: String,
    /// Its text as pages show it. Empty if it comes from format 1, and has only its position.
    pub label: String,
    pub(super) text: u32,
    /// The hash of the steps before it: within one edge, within two, and so on, and at last of all.
    pub(super) upstream: Vec<u32>,
    /// The hash of the sinks after it.
    pub(super) sinks: u32,
    /// For a join, the hash of all before each side.
    pub(super) sides: Vec<u32>,
}

impl Identity {
    pub(super) fn by_position(kind: String, origin: u64) -> Self {
        let mut identity = Self { kind, ..Self::default() };
        identity.name_after(origin);
        identity
    }

    /// Gives it a name, unless it has an `id`.
    pub fn name_after(&mut self, origin: u64) {
        if !self.has_id {
            self.name = format!("{}-{origin}", self.base_kind());
        }
    }

    /// Its kind without a connector's name.
    pub fn base_kind(&self) -> &str {
        self.kind.split('(').next().unwrap_or_default()
    }

    /// What messages call it.
    pub fn summary(&self) -> &str {
        if self.label.is_empty() || self.kind.contains('(') { &self.kind } else { &self.label }
    }

    pub fn has_same_text(&self, other: &Self) -> bool {
        self.text == other.text
    }

    pub fn has_swapped_sides(&self, other: &Self) -> bool {
        self.sides != other.sides && self.sides.iter().eq(other.sides.iter().rev())
    }
}

/// The identities of a job's nodes. They are the same with and without `#![parallel]`.
pub(crate) struct Identities<'a> {
    graph: &'a Graph,
    texts: Vec<u32>,
    /// For each depth and each node, the hash of that node and those so far before it.
    trees: Vec<Vec<u32>>,
    sinks: Vec<u32>,
}

fn hash(value: impl std::hash::Hash) -> u32 {
    route_of(&value) as u32
}

/// Layout does not count.
fn hash_text(text: &str) -> u32 {
    let mut text = String::from_iter(text.chars().filter(|c| !c.is_whitespace()));
    for end in [")", "]", "}"] {
        text = text.replace(&format!(",{end}"), end);
    }
    hash(text.trim_end_matches("()"))
}

impl<'a> Identities<'a> {
    /// `connectors` has the name of what some sources and sinks read or write.
    pub fn new(graph: &'a Graph, connectors: HashMap<usize, &str>) -> Self {
        let texts = Vec::from_iter(graph.nodes.iter().map(|node| match connectors.get(&node.id) {
            Some(name) => hash(name),
            // Its text has the names of streams, and their order.
            None if node.behavior.is_union || node.role == Role::SideOutput => hash(node.kind),
            None => hash_text(&node.text),
        }));
        let mut identities = Self { graph, trees: vec![texts.clone()], texts, sinks: Vec::new() };
        for depth in 1..=DEPTH {
            let mut trees = Vec::new();
            for node in &graph.nodes {
                let before = if depth == DEPTH { &trees } else { &identities.trees[depth - 1] };
                trees.push(hash((identities.texts[node.id], identities.before(node.id, before))));
            }
            identities.trees.push(trees);
        }
        let mut sinks = vec![0u32; graph.nodes.len()];
        for node in graph.nodes.iter().rev() {
            let own =
                if node.role == Role::Sink { identities.texts[node.id] } else { sinks[node.id] };
            node.inputs.iter().for_each(|&input| sinks[input] = sinks[input].wrapping_add(own));
        }
        Self { sinks, ..identities }
    }

    /// The hashes in `trees` of the inputs of a node, as the user wrote them.
    fn inputs<'t>(&'t self, node: usize, trees: &'t [u32]) -> impl Iterator<Item = u32> + 't {
        self.graph.nodes[node].inputs.iter().map(|&input| {
            let mut input = &self.graph.nodes[input];
            while input.behavior.is_added {
                input = &self.graph.nodes[input.inputs[0]];
            }
            trees[input.id]
        })
    }

    /// Their order does not count.
    fn before(&self, node: usize, trees: &[u32]) -> u32 {
        self.inputs(node, trees).fold(0, u32::wrapping_add)
    }

    /// The identity of a node that is of this `kind`. It has no name yet, unless it has an `id`.
    pub fn of(&self, node: usize, kind: String) -> Identity {
        let own = &self.graph.nodes[node];
        let upstream = self.trees.iter().map(|trees| self.before(node, trees));
        let sides = self.inputs(node, &self.trees[DEPTH]).filter(|_| own.role == Role::Combiner);
        Identity {
            name: own.behavior.id.clone().unwrap_or_default(),
            has_id: own.behavior.id.is_some(),
            kind,
            label: own.input_name(),
            text: self.texts[node],
            upstream: upstream.filter(|_| own.role != Role::Source).collect(),
            sinks: self.sinks[node],
            sides: sides.collect(),
        }
    }

    /// The identity of one member of a `union(for …)`.
    pub fn of_member(&self, node: usize, member: usize, kind: String) -> Identity {
        let mut identity = self.of(node, kind);
        if identity.kind.contains('(') {
            // Its connector's name tells it from the others, wherever it is in the list.
            identity.has_id = false;
        } else if member > 0 {
            identity.text = hash((identity.text, member));
            identity.name = format!("{}/{member}", identity.name);
        }
        identity
    }
}
