//! For `#![parallel]`: gives each node its site, and puts an exchange on each edge between two.
//! The runtime's `parallel` module explains the sites.

use crate::job::{BoundCall, Edge, Job, Node, Side, Site};
use crate::steps::{COMBINE, EXCHANGE, Form, KeyRule, Role, TimeRule};

pub(crate) fn place(job: &mut Job) {
    let on_leader = stay_on_leader(&job.nodes);
    let before_state = before_stateful_steps(&job.nodes);
    let mut placer = Placer { nodes: Vec::new(), new_ids: Vec::new() };
    for (id, mut node) in std::mem::take(&mut job.nodes).into_iter().enumerate() {
        node.inputs.iter_mut().for_each(|edge| edge.from = placer.new_ids[edge.from]);
        if let Some(each) = &mut node.each {
            each.body = placer.new_ids[each.body.start]..placer.nodes.len();
        }
        node.site =
            if on_leader[id] { Site::Head } else { placer.site_of(&node, before_state[id]) };
        placer.add(node);
    }
    job.nodes = placer.nodes;
}

/// A `take` must be able to stop what feeds it at once.
fn stay_on_leader(nodes: &[Node]) -> Vec<bool> {
    let mut stays = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        stays[id] |= node.kind == "take";
        node.inputs.iter().for_each(|edge| stays[edge.from] |= stays[id]);
    }
    stays
}

/// For each node, whether a step downstream of it keeps state.
fn before_stateful_steps(nodes: &[Node]) -> Vec<bool> {
    let mut before = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        let counts = before[id] || node.advances() || node.call.step.key == KeyRule::Uses;
        node.inputs.iter().for_each(|edge| before[edge.from] |= counts);
    }
    before
}

struct Placer {
    nodes: Vec<Node>,
    new_ids: Vec<usize>,
}

impl Placer {
    fn site_of(&self, node: &Node, is_before_state: bool) -> Site {
        let step = node.call.step;
        let sites = || node.inputs.iter().map(|edge| self.nodes[edge.from].site);
        let (Some(first), Some(last)) = (sites().min(), sites().max()) else {
            return if step.is_shared { Site::Spread } else { Site::Head };
        };
        let works_by_key = matches!(step.key, KeyRule::Uses | KeyRule::Needs)
            && node.inputs.iter().all(|edge| self.nodes[edge.from].keyed);
        // Where a timer fires among other keys' records is known only if one worker has them all.
        let has_exact_order = node.call.given("on_timer").is_none() || !is_before_state;
        let runs_anywhere =
            step.is_stateless() || step.form == Form::Through || step.key == KeyRule::Gives;
        match last {
            Site::Head | Site::Spread if works_by_key && has_exact_order => Site::Keyed,
            Site::Head => Site::Head,
            Site::Spread if runs_anywhere || step.time == TimeRule::Gives => Site::Spread,
            Site::Keyed if runs_anywhere && first == last => Site::Keyed,
            _ => Site::Tail,
        }
    }

    fn add(&mut self, mut node: Node) {
        if self.can_combine(&node) {
            self.combine_before(&mut node);
        }
        for position in 0..node.inputs.len() {
            let edge = &node.inputs[position];
            let crosses = matches!(
                (self.nodes[edge.from].site, node.site),
                (Site::Head | Site::Spread, Site::Keyed) | (Site::Spread | Site::Keyed, Site::Tail)
            );
            if crosses {
                let text = if node.site == Site::Keyed {
                    "exchange by key"
                } else {
                    "exchange to worker 0"
                };
                let place = if node.role() == Role::Pair || node.role() == Role::Union {
                    edge.place
                } else {
                    node.call.place
                };
                let exchange = Node::new(
                    BoundCall::bare(&EXCHANGE, place),
                    text.to_owned(),
                    vec![edge.clone()],
                );
                node.inputs[position] = self.insert(exchange, node.site);
            }
        }
        self.new_ids.push(self.nodes.len());
        self.nodes.push(node);
    }

    /// Late records that make a stream must cross one by one.
    fn can_combine(&self, node: &Node) -> bool {
        let window = node.call.window.as_ref().map(|window| window.step.name());
        node.form() == (Form::Aggregate { commutes: true })
            && matches!(window, Some("tumbling" | "sliding" | "all"))
            && !matches!(node.call.side, Side::Named(_))
            && self.nodes[node.inputs[0].from].site <= Site::Spread
            && node.site >= Site::Keyed
    }

    /// Moves an aggregate's closure to a combiner before it, and leaves it the merging.
    fn combine_before(&mut self, node: &mut Node) {
        let call = BoundCall {
            arguments: std::mem::take(&mut node.call.arguments),
            window: node.call.window.clone(),
            ..BoundCall::bare(&COMBINE, node.call.place)
        };
        let mut combiner = Node::new(call, format!("combine {}", node.kind), node.inputs.clone());
        combiner.combines = Some(node.kind);
        node.inputs = vec![self.insert(combiner, Site::Spread)];
        node.combiner = Some(self.nodes.len() - 1);
    }

    /// Adds a node that keeps its input's time and key, and returns the edge from it.
    fn insert(&mut self, node: Node, site: Site) -> Edge {
        let edge = Edge { from: self.nodes.len(), ..node.inputs[0].clone() };
        let Node { time, keyed, .. } = self.nodes[node.inputs[0].from];
        self.nodes.push(Node { site, time, keyed, ..node });
        edge
    }
}
