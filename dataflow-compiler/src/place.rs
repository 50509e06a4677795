//! For `#![parallel]`: cuts the graph into stages, with an exchange on each edge between two, and
//! says which workers run each node.
//!
//! Only the runtime has all the graph of a job with flows. Such a job gets an optional exchange
//! wherever one may be needed, and each node its [`Placement::rule`], which the runtime applies.

use crate::job::{BoundCall, Edge, Job, Node, Side, Site, Target};
use crate::steps::{
    COMBINE, ENCODE, EXCHANGE, Form, Helper, KeyRule, LINE_EXCHANGE, OPTIONAL_EXCHANGE,
    OPTIONAL_LINE_EXCHANGE, Role, Setup, TimeRule,
};

pub(crate) fn place(job: &mut Job) {
    let before_take = before_take(&job.nodes);
    let (has_flows, is_flow) = (job.has_flows(), job.flow.is_some());
    let mut placer = Placer { nodes: Vec::new(), new_ids: Vec::new(), has_flows };
    for (id, mut node) in std::mem::take(&mut job.nodes).into_iter().enumerate() {
        node.inputs.iter_mut().for_each(|edge| edge.from = placer.new_ids[edge.from]);
        if let Some(each) = &mut node.each {
            each.body = placer.new_ids[each.body.start]..placer.nodes.len();
        }
        node.time_from = node
            .time_from
            .map(|from| placer.new_ids.get(from).copied().unwrap_or(placer.nodes.len()));
        match before_take[id] {
            true => {}
            false if has_flows => placer.prepare(&mut node, is_flow),
            false => placer.place(&mut node),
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

/// Which workers can run a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    Source(Site),
    Anywhere,
    /// Any in the first stage, and later only worker 0.
    WhereRead,
    ByKey,
    /// The one that has the record of its first input. Each has all those of the second.
    WithBroadcast,
    /// Those that have the sink's writers.
    Writers,
    OneWorker,
    /// Worker 0, and so does all that feeds it.
    WithItsSources,
}

/// How many stages a node is after its deepest input, and its site. It is given for each of three
/// cases: all its inputs are on worker 0, or else they are in the first stage, or else.
pub(crate) type Rule = [(usize, Site); 3];

impl Placement {
    pub fn rule(self) -> Rule {
        let (stays, here, first) = ((0, Site::Single), (0, Site::Any), (1, Site::Single));
        match self {
            Self::Source(site) => [(0, site); 3],
            Self::Anywhere => [stays, here, here],
            Self::WhereRead => [stays, here, first],
            Self::ByKey => [(1, Site::Keyed); 3],
            Self::WithBroadcast | Self::Writers => [stays, (1, Site::Any), (1, Site::Any)],
            Self::OneWorker | Self::WithItsSources => [stays, first, first],
        }
    }

    /// Where the exchange before the input at `position` sends its records.
    fn target(self, position: usize) -> Target {
        match self {
            Self::Anywhere => Target::Here,
            Self::ByKey => Target::Key,
            Self::WithBroadcast => [Target::FirstThenHere, Target::All][position],
            Self::Writers => Target::Writer,
            _ => Target::First,
        }
    }
}

/// `nodes` has the node's inputs. A source must have its site.
pub(crate) fn placement(node: &Node, nodes: &[Node]) -> Placement {
    let step = node.call.step;
    let is_keyed = node.inputs.iter().all(|edge| nodes[edge.from].keyed);
    match step.role {
        Role::Source => Placement::Source(node.site),
        _ if node.kind == "with_latest" => Placement::WithBroadcast,
        _ if node.kind == "take" => Placement::WithItsSources,
        _ if matches!(step.key, KeyRule::Uses | KeyRule::Needs | KeyRule::NeedsAndKeeps)
            && is_keyed =>
        {
            Placement::ByKey
        }
        _ if step.is_stateless() || step.form == Form::Through || step.key == KeyRule::Gives => {
            Placement::Anywhere
        }
        _ if step.time == TimeRule::Gives => Placement::WhereRead,
        Role::Sink if step.is_shared => Placement::Writers,
        _ => Placement::OneWorker,
    }
}

struct Placer {
    has_flows: bool,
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
        let placement = placement(node, &self.nodes);
        let (later, site) = placement.rule()[if is_on_one_worker { 0 } else { deepest.min(1) + 1 }];
        (node.stage, node.site) = (deepest + later, site);
        let target = |position| if later > 0 { placement.target(position) } else { Target::Here };
        // A time window's combiner follows the watermark of one input, which only the first stage has.
        let has_no_time =
            node.call.window.as_ref().is_some_and(|window| window.step.name() == "all");
        // In a later stage, the other workers would never hear that a step of worker 0 has ended.
        let is_shared = self.nodes.iter().all(|it| it.stage != deepest || it.site != Site::Single);
        if node.stage > deepest && (deepest == 0 || has_no_time && is_shared) && can_combine(node) {
            self.combine_before(node, deepest);
        }
        if target(0) == Target::Writer && step.helper == Helper::Message {
            self.encode_before(node);
        }
        for position in 0..node.inputs.len() {
            if self.nodes[node.inputs[position].from].stage < node.stage {
                node.inputs[position] = self.exchange_before(node, position, target(position));
            }
        }
    }

    /// Adds the exchanges that a node of a job with flows may need. Its stage only says whether
    /// it may be past the first.
    fn prepare(&mut self, node: &mut Node, is_flow: bool) {
        let step = node.call.step;
        let inputs = node.inputs.iter().map(|edge| self.nodes[edge.from].stage);
        node.stage = inputs.max().unwrap_or(0).max((step.form == Form::Entry).into());
        if step.role == Role::Source {
            // Shared, these read ahead, which they must not in a job that is not parallel.
            let is_lazy = step.setup == Setup::LazySource && node.kind != "csv";
            node.site =
                if step.is_shared && !(is_lazy && is_flow) { Site::Any } else { Site::Single };
            return;
        }
        let placement = placement(node, &self.nodes);
        match placement {
            _ if matches!(step.form, Form::Entry | Form::Exit | Form::Call) => return,
            Placement::Anywhere | Placement::WhereRead if node.stage == 0 => return,
            Placement::Anywhere if node.inputs.len() == 1 => return,
            Placement::ByKey => (node.stage, node.site) = (1, Site::Keyed),
            _ => (node.stage, node.site) = (1, Site::Any),
        }
        if placement == Placement::Writers && step.helper == Helper::Message {
            self.encode_before(node);
        }
        for position in 0..node.inputs.len() {
            node.inputs[position] =
                self.exchange_before(node, position, placement.target(position));
        }
    }

    fn exchange_before(&mut self, node: &Node, position: usize, target: Target) -> Edge {
        let edge = &node.inputs[position];
        let text = match target {
            Target::Key => "exchange by key",
            Target::First => "exchange to worker 0",
            Target::Here | Target::FirstThenHere => "exchange within each worker",
            Target::All => "exchange to every worker",
            Target::Writer => "exchange to the writers",
        };
        let step = match (self.has_flows, node.call.step.helper == Helper::Show) {
            (false, false) => &EXCHANGE,
            (false, true) => &LINE_EXCHANGE,
            (true, false) => &OPTIONAL_EXCHANGE,
            (true, true) => &OPTIONAL_LINE_EXCHANGE,
        };
        let place = if matches!(node.role(), Role::Pair | Role::Union) {
            edge.place
        } else {
            node.call.place
        };
        let exchange = Node::new(BoundCall::bare(step, place), text.to_owned(), vec![edge.clone()]);
        self.insert(Node { stage: node.stage, site: node.site, target: Some(target), ..exchange })
    }

    /// Moves an aggregate's closure to a combiner before it, and leaves it the merging.
    fn combine_before(&mut self, node: &mut Node, stage: usize) {
        let call = BoundCall {
            arguments: std::mem::take(&mut node.call.arguments),
            window: node.call.window.clone(),
            parts: node.call.parts.clone(),
            ..BoundCall::bare(&COMBINE, node.call.place)
        };
        let combiner = Node::new(call, format!("combine {}", node.kind), node.inputs.clone());
        node.inputs = vec![self.insert(Node {
            stage,
            branch: node.branch,
            site: Site::Any,
            combines: Some(node.call.step),
            ..combiner
        })];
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
        let Node { time, time_from, keyed, .. } = self.nodes[node.inputs[0].from];
        self.nodes.push(Node { time, time_from, keyed, is_added: true, ..node });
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
