//! Joins the outlines of a job and its flows into one graph, and cuts that into stages.

use super::{Layout, Outline, OutlineNode, Part, naming, time};
use crate::graph::{Graph, Role, Site};
use crate::job::Plan;

/// A node of one of the outlines, among those of all.
pub(super) struct Joined {
    pub outline: OutlineNode,
    pub file: &'static str,
    /// The innermost call that it is in.
    pub flow: Option<usize>,
    /// The ids of the calls that it is in, each followed by a `/`.
    pub prefix: String,
    /// Indices among the joined nodes.
    pub inputs: Vec<usize>,
    /// Its id in the graph, if it is a node there.
    pub node: Option<usize>,
}

/// For each node of one outline, its index among the joined nodes, and the same for a call's flow.
pub(super) struct Indices(pub Vec<(usize, Option<Indices>)>);

impl Plan<'_> {
    /// Makes the graph of a job that calls flows.
    pub fn lay_out(&mut self, outline: Outline) -> Layout {
        let mut joiner = Joiner { graph: &mut self.draft.graph, joined: Vec::new() };
        let (indices, _) = joiner.join(outline, None, "", &[]);
        let mut joined = joiner.joined;
        self.add_nodes(&mut joined);
        time::check(self, &joined);
        naming::name(self, &joined);
        Layout::new(indices, &joined)
    }

    fn add_nodes(&mut self, joined: &mut [Joined]) {
        let is_pinned = pinned(joined);
        // For each joined node, the node of the graph whose records it has.
        let mut yielder: Vec<usize> = Vec::new();
        for index in 0..joined.len() {
            let mut inputs = Vec::from_iter(joined[index].inputs.iter().map(|&at| yielder[at]));
            let outline = joined[index].outline;
            let role = match outline.part {
                Part::Node(role) => role,
                Part::Union => Role::Combiner,
                _ => {
                    yielder.push(inputs.first().copied().unwrap_or_default());
                    continue;
                }
            };
            let place = match self.workers.is_some() && !is_pinned[index] {
                true => place(&self.draft.graph, &outline, &inputs),
                false => (0, Site::Single),
            };
            for (input, exchange) in inputs.iter_mut().zip(joined[index].inputs.clone()) {
                if self.draft.graph.nodes[*input].behavior.stage < place.0 {
                    *input = self.add_node(&mut joined[exchange], Role::Step, vec![*input], place);
                }
            }
            yielder.push(self.add_node(&mut joined[index], role, inputs, place));
        }
    }

    fn add_node(
        &mut self,
        joined: &mut Joined,
        role: Role,
        inputs: Vec<usize>,
        place: (usize, Site),
    ) -> usize {
        let (graph, outline) = (&mut self.draft.graph, joined.outline);
        let location = (joined.file, outline.line);
        let id = graph.add(role, inputs, outline.kind, outline.text, "_".into(), location);
        if outline.hides_arguments {
            graph.hide_arguments(id);
        }
        graph.set_call(id, joined.flow);
        let behavior = &mut graph.nodes[id].behavior;
        (behavior.stage, behavior.site) = place;
        behavior.is_union = outline.part == Part::Union;
        behavior.is_exchange = outline.part == Part::Exchange;
        behavior.is_added = outline.is_added;
        if outline.is_fleeting {
            self.without_replay.insert(id);
        } else if role == Role::Source && !outline.replays {
            behavior.unfit_for_checkpoints = Some(format!(
                "this source cannot replay its records after a crash, as `#![checkpoint]` needs. \
                 Write `{}(…, replay = false)` to accept the loss of what came since the last \
                 checkpoint",
                outline.kind
            ));
        }
        *joined.node.insert(id)
    }
}

struct Joiner<'g> {
    graph: &'g mut Graph,
    joined: Vec<Joined>,
}

impl Joiner<'_> {
    /// Adds the nodes of an outline whose parameters are the streams of `arguments`. Also returns
    /// its results.
    fn join(
        &mut self,
        outline: Outline,
        flow: Option<usize>,
        prefix: &str,
        arguments: &[usize],
    ) -> (Indices, Vec<usize>) {
        let (mut indices, mut exits) = (Indices(Vec::new()), Vec::new());
        // The streams that the next entries take: first the arguments, then each call's results.
        let mut incoming = Vec::from(arguments).into_iter();
        for (mut node, callee) in outline.nodes {
            let mut inputs = Vec::from_iter(node.inputs.iter().map(|&input| indices.0[input].0));
            let callee = callee.map(|callee| {
                let location = (outline.file, node.line);
                let call = (!callee.nodes.is_empty())
                    .then(|| self.graph.add_call(node.text, location, flow));
                let prefix = node.id.map_or(prefix.to_owned(), |id| format!("{prefix}{id}/"));
                let (inner, results) = self.join(callee, call, &prefix, &inputs);
                exits.retain(|exit| !inputs.contains(exit));
                incoming = results.into_iter();
                inner
            });
            match node.part {
                Part::Call => inputs.clear(),
                Part::Entry => {
                    inputs = Vec::from_iter(incoming.next());
                    if inputs.is_empty() {
                        node =
                            OutlineNode { text: node.text, line: node.line, ..OutlineNode::EMPTY };
                    }
                }
                Part::Exit => exits.push(self.joined.len()),
                _ => {}
            }
            indices.0.push((self.joined.len(), callee));
            let (file, prefix) = (outline.file, prefix.to_owned());
            self.joined.push(Joined { outline: node, file, flow, prefix, inputs, node: None });
        }
        (indices, exits)
    }
}

/// A `take` must be able to stop what feeds it at once, so all that stays on worker 0.
fn pinned(joined: &[Joined]) -> Vec<bool> {
    let mut is_pinned = vec![false; joined.len()];
    for (index, node) in joined.iter().enumerate().rev() {
        is_pinned[index] |= node.outline.stops_sources;
        node.inputs.iter().for_each(|&input| is_pinned[input] |= is_pinned[index]);
    }
    is_pinned
}

/// A node's stage and site.
fn place(graph: &Graph, node: &OutlineNode, inputs: &[usize]) -> (usize, Site) {
    let inputs = || inputs.iter().map(|&input| &graph.nodes[input].behavior);
    let deepest = inputs().map(|input| input.stage).max().unwrap_or(0);
    let is_on_one_worker = inputs().all(|input| input.site == Site::Single);
    let (later, site) = node.places[if is_on_one_worker { 0 } else { deepest.min(1) + 1 }];
    (deepest + later, site)
}
