//! From the tree to the graph: looks up names, and checks what may follow what.
//!
//! A part with a mistake resolves to `None`. What follows it is still looked through for mistakes
//! of its own, but adds no nodes.

mod bind;
mod branches;
mod flows;
mod look_up;
mod names;
mod settings;
mod unions;
mod values;

use std::rc::Rc;

use names::Names;
use unions::is_union;

use crate::Context;
use crate::diagnostic::{Diagnostics, Place};
use crate::job::{Bound, BoundCall, Branch, Edge, Job, Node, Side};
use crate::steps::{EARLY_EVERY, Form, Role, SIDE_OUTPUT, Step};
use crate::syntax::tree::{Call, Operand, Pipeline, Statement, Tree};
use crate::syntax::{Signature, shorten};

pub(crate) fn resolve(
    tree: Tree,
    flow: Option<(Signature, Place)>,
    context: &Context,
    errors: &mut Diagnostics,
) -> Job {
    let mut job = Job::default();
    for setting in &tree.settings {
        match flow {
            None => settings::apply(setting, &mut job, context, errors),
            Some(_) => errors
                .add(setting.place, "a flow has no settings")
                .help("remove it: a flow runs with those of the job that calls it"),
        }
    }
    let names = Names::new(&tree);
    let mut resolver =
        Resolver { context, errors, names, nodes: Vec::new(), branches: Vec::new(), branch: None };
    match &flow {
        Some((signature, name)) => resolver.flow(&tree, signature, *name),
        None => tree.statements.iter().for_each(|statement| resolver.statement(statement)),
    }
    if tree.is_whole {
        resolver.names.report_unused(resolver.errors);
    }
    let may_be = |feature| flow.is_some() && context.features.contains(&feature);
    job.may_be_parallel = job.parallel.is_some() || may_be("parallel");
    job.may_be_checkpointed = job.checkpoint.is_some() || may_be("checkpoint");
    let Resolver { nodes, branches, .. } = resolver;
    Job { nodes, branches, flow: flow.map(|(signature, _)| signature), ..job }
}

/// What a pipeline comes to.
#[derive(Clone)]
enum Value {
    Stream(usize),
    /// A stream and a `window`, which wait for an aggregate.
    Windowed(Rc<Windowed>),
    /// The sink that has ended it.
    Ended(usize),
}

struct Windowed {
    input: Edge,
    call: BoundCall,
    text: String,
    /// Of several aggregates on one window, the first reports the late records.
    has_aggregate: std::cell::Cell<bool>,
}

struct Resolver<'c> {
    context: &'c Context,
    errors: &'c mut Diagnostics,
    names: Names,
    nodes: Vec<Node>,
    branches: Vec<Branch>,
    /// The one that is being resolved.
    branch: Option<usize>,
}

impl Resolver<'_> {
    fn statement(&mut self, Statement { binding, pipeline }: &Statement) {
        if let Some(binding) = binding.as_ref().filter(|binding| !binding.others.is_empty()) {
            let names = Vec::from_iter([&binding.name].into_iter().chain(&binding.others));
            let streams = pipeline.as_ref().map(|pipeline| self.streams(pipeline, names.len()));
            let mut streams = streams.into_iter().flatten();
            for name in names {
                let id = streams.next().flatten().map(|edge| edge.from);
                id.inspect(|&id| self.nodes[id].name = Some(name.to_string()));
                self.names.define(name, binding.place.narrow(name), id.map(Value::Stream));
            }
            return;
        }
        let results = usize::from(binding.is_some());
        let mut value = pipeline.as_ref().and_then(|it| self.pipeline_with_results(it, results));
        let Some(binding) = binding else {
            if let (Some(pipeline), Some(Value::Stream(_) | Value::Windowed(_))) = (pipeline, value)
            {
                let place = pipeline.steps.last().map_or(pipeline.place, |step| step.place);
                self.errors
                    .add(place, "this stream is never used")
                    .help("end it in a sink, such as `-> print` or `-> collect`");
            }
            return;
        };
        match value {
            Some(Value::Stream(id)) => {
                self.nodes[id].name.get_or_insert(binding.name.to_string());
                self.nodes[id].declared_types.extend(binding.element_type.clone());
            }
            Some(Value::Ended(sink)) => {
                let (name, sink) = (&binding.name, self.nodes[sink].kind);
                self.errors
                    .add(
                        binding.place,
                        format_args!(
                            "expected a stream for `{name}`, but `{sink}` is a sink and yields none"
                        ),
                    )
                    .help(format_args!(
                        "remove `let {name} =`; `run()` returns what `collect` gathers"
                    ));
                value = None;
            }
            _ => {}
        }
        self.names.define(&binding.name, binding.place, value);
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Option<Value> {
        self.pipeline_with_results(pipeline, 1)
    }

    /// Only rustc knows how many results a flow has. If one ends the pipeline, it must have so many.
    fn pipeline_with_results(&mut self, pipeline: &Pipeline, results: usize) -> Option<Value> {
        let results_after = |steps| if steps == pipeline.steps.len() { results } else { 1 };
        let mut value = match &pipeline.operands[..] {
            [Operand::Call(call)] if call.path.is_some() => {
                self.call_flow(call, None, results_after(0))
            }
            [operand] => self.operand(operand),
            operands => self.union_of(operands),
        };
        let mut place = pipeline.operands[0].place();
        for (step, count) in pipeline.steps.iter().zip(1..) {
            value = if step.path.is_some() {
                let input = self.edge(value, place, String::new());
                self.call_flow(step, Some(input), results_after(count))
            } else {
                self.step(value, place, step)
            };
            place = step.place;
        }
        value
    }

    fn input(&mut self, pipeline: &Pipeline) -> Option<Edge> {
        let value = self.pipeline(pipeline);
        self.edge(value, pipeline.place, pipeline.to_string())
    }

    /// A use of `value` as a stream.
    fn edge(&mut self, value: Option<Value>, place: Place, text: String) -> Option<Edge> {
        match value? {
            Value::Stream(from) => return Some(Edge { from, place, text: shorten(&text) }),
            Value::Windowed(_) => {
                self.errors.add(place, "expected an aggregate after `window`").help(
                    "follow it with one such as `count`, `sum`, `mean`, `top` or `fold`; \
                 other steps, such as `key_by`, go before it. \
                 To see all of a window's records, `fold` them into a `Vec`",
                )
            }
            Value::Ended(sink) => {
                let sink = self.nodes[sink].kind;
                self.errors.add(place, format_args!("expected a stream, but `{sink}` is a sink and ends its pipeline"))
                    .help("to use a stream twice, name it: `let lines = …; lines -> print; lines -> …`");
            }
        }
        None
    }

    fn operand(&mut self, operand: &Operand) -> Option<Value> {
        let call = match operand {
            Operand::Parenthesized(pipeline) => return self.pipeline(pipeline),
            Operand::Loop(each) if let Some(at) = each.branch => return self.branch(each, at),
            Operand::Loop(each) => return self.each(each),
            Operand::Call(call) if call.path.is_some() => return self.call_flow(call, None, 1),
            Operand::Call(call) => call,
        };
        if call.is_bare_name()
            && let Some(value) = self.names.use_name(&call.name.to_string())
        {
            return self.named(value?, call.place, call.name.to_string());
        }
        let step = self.look_up(call, true)?;
        if is_union(call) {
            return self.union_of(std::slice::from_ref(operand));
        }
        let inputs: Vec<_> = call.streams.iter().map(|stream| self.input(stream)).collect();
        let bound = self.bind(call, step);
        let Some((bound, inputs)) = bound.zip(inputs.into_iter().collect::<Option<Vec<_>>>())
        else {
            return self.broken(call);
        };
        // The graph shows the inputs, so the text names them only if they have names.
        let names =
            call.streams.iter().map(|stream| match (&stream.operands[..], &stream.steps[..]) {
                ([Operand::Call(name)], []) if name.is_bare_name() => name.to_string(),
                _ => "…".to_owned(),
            });
        let node = Node::new(bound, call.text_with(names), inputs);
        if step.role == Role::Source { self.add_source(node) } else { Some(self.add(node)) }
    }

    fn step(&mut self, input: Option<Value>, input_place: Place, call: &Call) -> Option<Value> {
        let step = self.look_up(call, false)?;
        let bound = self.bind(call, step);
        let node = match input {
            Some(Value::Windowed(windowed)) if matches!(step.form, Form::Aggregate { .. }) => {
                if windowed.call.early.is_some() && windowed.has_aggregate.get() {
                    self.errors
                        .add(
                            call.place,
                            "a window with `early` results can have only one aggregate",
                        )
                        .help("compute several in one step, as in `aggregate(count, mean(…))`");
                }
                bound.map(|bound| windowed.with_aggregate(bound, call))
            }
            input => {
                let place =
                    if matches!(input, Some(Value::Stream(_))) { input_place } else { call.place };
                let input = self.edge(input, place, String::new());
                bound
                    .zip(input)
                    .map(|(bound, input)| Node::new(bound, call.to_string(), vec![input]))
            }
        };
        let Some(mut node) = node else { return self.broken(call) };
        if step.form == Form::Window {
            let (input, has_aggregate) = (node.inputs.pop()?, false.into());
            if let Side::Named(name) = &node.call.side {
                self.names.excuse(name, node.call.place);
            }
            node.call.early.iter().for_each(|name| self.names.excuse(name, node.call.place));
            return Some(Value::Windowed(Rc::new(Windowed {
                input,
                call: node.call,
                text: node.text,
                has_aggregate,
            })));
        }
        self.add_step(node)
    }

    fn bind(&mut self, call: &Call, step: &'static Step) -> Option<BoundCall> {
        bind::bind(call, step, self.context, self.errors)
    }

    /// Gives up on a call. The streams that its options would name count as mistaken too.
    fn broken(&mut self, call: &Call) -> Option<Value> {
        for option in call.arguments.iter().filter(|argument| argument.name.is_some()) {
            if let Some(name) = values::plain_name(&option.value) {
                self.names.excuse(name, call.place);
            }
        }
        None
    }

    fn add(&mut self, node: Node) -> Value {
        let (id, call) = (self.nodes.len(), node.call.clone());
        self.nodes.push(node);
        if let (Side::Named(name), Some(kind)) = (&call.side, call.side_option()) {
            let place = call.place.narrow(name);
            let edge = |from| Edge { from, place, text: name.to_string() };
            let side = Node::new(
                BoundCall::bare(&SIDE_OUTPUT, place),
                format!("{kind} = {name}"),
                vec![edge(id)],
            );
            self.nodes.push(Node { kind, name: Some(name.to_string()), ..side });
            let value = match self.names.take_unused_side(name) {
                Some(earlier) => self.union(vec![Some(edge(earlier)), Some(edge(id + 1))], place),
                None => Some(Value::Stream(id + 1)),
            };
            self.names.define_side(name, place, value);
        }
        if let Some(name) = &call.early {
            let (place, text) = (call.place.narrow(name), name.to_string());
            let edge = Edge { from: id, place, text: text.clone() };
            let early = Node::new(
                BoundCall::bare(&SIDE_OUTPUT, place),
                format!("early = {name}"),
                vec![edge],
            );
            self.names.define(name, place, Some(Value::Stream(self.nodes.len())));
            self.nodes.push(Node { kind: "early", name: Some(text), ..early });
        }
        if call.step.role == Role::Sink { Value::Ended(id) } else { Value::Stream(id) }
    }
}

impl Windowed {
    fn with_aggregate(&self, mut aggregate: BoundCall, call: &Call) -> Node {
        let is_first = !self.has_aggregate.replace(true);
        aggregate.side = match &self.call.side {
            Side::Named(_) if !is_first => Side::Drop,
            side => side.clone(),
        };
        aggregate.early = self.call.early.clone().filter(|_| is_first);
        if aggregate.early.is_some() {
            let value = self.call.given("every").cloned().unwrap_or_else(|| syn::parse_quote!(1s));
            aggregate.arguments.push(Bound { parameter: &EARLY_EVERY, value, is_default: false });
        }
        aggregate.window = self.call.window.clone();
        aggregate.id = aggregate.id.or_else(|| self.call.id.clone());
        Node::new(aggregate, format!("{} -> {call}", self.text), vec![self.input.clone()])
    }
}
