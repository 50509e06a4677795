//! For `#![parallel]`: cuts the graph into stages, with an exchange on each edge between two, and
//! says which workers run each node.

use crate::job::{BoundCall, Edge, Job, Node, Side, Site, Target};
use crate::steps::{
    COMBINE, ENCODE, EXCHANGE, Form, Helper, KeyRule, LINE_EXCHANGE, Role, TimeRule,
};

pub(crate) fn place(job: &mut Job) {
    let before_take = before_take(&job.nodes);
    let mut placer = Placer { nodes: Vec::new(), new_ids: Vec::new() };
    for (id, mut node) in std::mem::take(&mut job.nodes).into_iter().enumerate() {
        node.inputs.iter_mut().for_each(|edge| edge.from = placer.new_ids[edge.from]);
        if let Some(each) = &mut node.each {
            each.body = placer.new_ids[each.body.start]..placer.nodes.len();
        }
        if !before_take[id] {
            placer.place(&mut node);
        }
        placer.new_ids.push(placer.nodes.len());
        placer.nodes.push(node);
    }
    job.nodes = placer.nodes;
}

/// A `take` must be able to stop what feeds it at once, so all that stays on worker 0.
fn before_take(nodes: &[Node]) -> Vec<bool> {
    let mut stays = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        stays[id] |= node.kind == "take";
        node.inputs.iter().for_each(|edge| stays[edge.from] |= stays[id]);
    }
    stays
}

struct Placer {
    nodes: Vec<Node>,
    new_ids: Vec<usize>,
}

impl Placer {
    /// Gives a node its stage and site, and adds what has to come before it.
    fn place(&mut self, node: &mut Node) {
        let step = node.call.step;
        let inputs = || node.inputs.iter().map(|edge| &self.nodes[edge.from]);
        let Some(deepest) = inputs().map(|input| input.stage).max() else {
            node.site = if step.is_shared { Site::Any } else { Site::Single };
            return;
        };
        let is_on_one_worker = inputs().all(|input| input.site == Site::Single);
        let works_by_key =
            matches!(step.key, KeyRule::Uses | KeyRule::Needs | KeyRule::NeedsAndKeeps)
                && inputs().all(|input| input.keyed);
        let runs_anywhere = step.is_stateless()
            || step.form == Form::Through
            || step.key == KeyRule::Gives
            || step.time == TimeRule::Gives && deepest == 0;
        let target;
        (node.stage, node.site, target) = match step.role {
            _ if works_by_key => (deepest + 1, Site::Keyed, Target::Key),
            _ if is_on_one_worker => (deepest, Site::Single, Target::Here),
            _ if runs_anywhere => (deepest, Site::Any, Target::Here),
            Role::Sink if step.is_shared => (deepest + 1, Site::Any, Target::Writer),
            _ => (deepest + 1, Site::Single, Target::First),
        };
        if deepest == 0 && node.stage > 0 && can_combine(node) {
            self.combine_before(node);
        }
        if target == Target::Writer && step.helper == Helper::Message {
            self.encode_before(node);
        }
        for position in 0..node.inputs.len() {
            if self.nodes[node.inputs[position].from].stage < node.stage {
                node.inputs[position] = self.exchange_before(node, position, target);
            }
        }
    }

    fn exchange_before(&mut self, node: &Node, position: usize, target: Target) -> Edge {
        let edge = &node.inputs[position];
        let text = match target {
            Target::Key => "exchange by key",
            Target::First => "exchange to worker 0",
            Target::Here => "exchange within each worker",
            Target::Writer => "exchange to the writers",
        };
        let step = if node.call.step.helper == Helper::Show { &LINE_EXCHANGE } else { &EXCHANGE };
        let place = if matches!(node.role(), Role::Pair | Role::Union) {
            edge.place
        } else {
            node.call.place
        };
        let exchange = Node::new(BoundCall::bare(step, place), text.to_owned(), vec![edge.clone()]);
        self.insert(Node { stage: node.stage, site: node.site, target: Some(target), ..exchange })
    }

    /// Moves an aggregate's closure to a combiner before it, and leaves it the merging.
    fn combine_before(&mut self, node: &mut Node) {
        let call = BoundCall {
            arguments: std::mem::take(&mut node.call.arguments),
            window: node.call.window.clone(),
            parts: node.call.parts.clone(),
            ..BoundCall::bare(&COMBINE, node.call.place)
        };
        let combiner = Node::new(call, format!("combine {}", node.kind), node.inputs.clone());
        node.inputs =
            vec![self.insert(Node { site: Site::Any, combines: Some(node.call.step), ..combiner })];
        node.combiner = Some(self.nodes.len() - 1);
    }

    /// Moves a sink's closures to a step before it, so that its messages are what crosses.
    fn encode_before(&mut self, node: &mut Node) {
        let closures =
            node.call.arguments.extract_if(.., |bound| bound.parameter.kind.is_closure());
        let call = BoundCall {
            arguments: closures.collect(),
            ..BoundCall::bare(&ENCODE, node.call.place)
        };
        let encoder = Node::new(call, format!("encode for {}", node.kind), node.inputs.clone());
        node.inputs = vec![self.insert(Node { stage: node.stage - 1, site: Site::Any, ..encoder })];
    }

    /// Adds a node that keeps its input's time and key, and returns the edge from it.
    fn insert(&mut self, node: Node) -> Edge {
        let edge = Edge { from: self.nodes.len(), ..node.inputs[0].clone() };
        let Node { time, keyed, .. } = self.nodes[node.inputs[0].from];
        self.nodes.push(Node { time, keyed, is_added: true, ..node });
        edge
    }
}

/// Late records that make a stream must cross one by one.
fn can_combine(node: &Node) -> bool {
    let window = node.call.window.as_ref().map(|window| window.step.name());
    node.form() == (Form::Aggregate { commutes: true })
        && matches!(window, Some("tumbling" | "sliding" | "calendar" | "all"))
        && node.call.early.is_none()
        && !matches!(node.call.side, Side::Named(_))
}
