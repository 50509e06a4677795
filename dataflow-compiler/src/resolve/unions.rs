//! Unions, in their three forms: `a | b`, `union(a, b)` and `union(for …)`.

use super::{Resolver, Value};
use crate::diagnostic::Place;
use crate::job::{BoundCall, Each, Edge, Node};
use crate::steps::{self, Role};
use crate::syntax::shorten;
use crate::syntax::tree::{Call, Loop, Operand, Pipeline};

pub(super) fn is_union(call: &Call) -> bool {
    call.name == "union"
        && call.path.is_none()
        && !call.streams.is_empty()
        && call.type_argument.is_none()
}

impl Resolver<'_> {
    /// One node for all of `operands`, however their unions nest.
    pub(super) fn union_of(&mut self, operands: &[Operand]) -> Option<Value> {
        let mut inputs = Vec::new();
        operands.iter().for_each(|operand| self.union_operand(operand, &mut inputs));
        self.union(inputs, operands.first()?.place().to(operands.last()?.place()))
    }

    /// Adds the inputs that `operand` gives a union: its own, if it is a union too.
    fn union_operand(&mut self, operand: &Operand, inputs: &mut Vec<Option<Edge>>) {
        match operand {
            Operand::Parenthesized(pipeline) => self.union_pipeline(pipeline, inputs),
            Operand::Call(call) if is_union(call) => {
                call.streams.iter().for_each(|stream| self.union_pipeline(stream, inputs));
            }
            _ => {
                let value = self.operand(operand);
                inputs.push(self.edge(value, operand.place(), operand.to_string()));
            }
        }
    }

    fn union_pipeline(&mut self, pipeline: &Pipeline, inputs: &mut Vec<Option<Edge>>) {
        if pipeline.steps.is_empty() {
            pipeline.operands.iter().for_each(|operand| self.union_operand(operand, inputs));
        } else {
            inputs.push(self.input(pipeline));
        }
    }

    pub(super) fn union(&mut self, inputs: Vec<Option<Edge>>, place: Place) -> Option<Value> {
        let inputs: Vec<Edge> = inputs.into_iter().collect::<Option<_>>()?;
        if let [only] = &inputs[..] {
            return Some(Value::Stream(only.from));
        }
        Some(self.add(Node::new(
            BoundCall::bare(steps::find("union")?, place),
            "union".into(),
            inputs,
        )))
    }

    pub(super) fn each(&mut self, each: &Loop) -> Option<Value> {
        let first = self.nodes.len();
        // The loop opens its source only in the chosen branch, as that would by itself.
        let branch = self.branch.take();
        let last = self.input(&each.body);
        self.branch = branch;
        let (last, body) = (last?, first..self.nodes.len());
        let is_source = |operand: &Operand| matches!(operand, Operand::Call(call) if call.streams.is_empty() && call.path.is_none());
        let starts_here = self.nodes.get(first).is_some_and(|node| node.role() == Role::Source);
        let has_source =
            matches!(&each.body.operands[..], [only] if is_source(only) && starts_here);
        if !has_source {
            self.errors.add(each.body.place, "expected one source at the start of the loop")
                .help("write `union(for port in ports { socket(host, port) })`, and union other streams with that");
            return None;
        }
        if let Some(node) =
            self.nodes[first + 1..].iter().find(|node| !node.call.step.is_stateless())
        {
            let text = shorten(&node.text);
            self.errors
                .add(
                    node.call.place,
                    format_args!("expected a stateless step inside the loop, found `{text}`"),
                )
                .help("move that step after `union(…)`, where it serves every source of the loop");
            return None;
        }
        let header = Some((each.pattern.clone(), each.items.clone()));
        self.members(Each { header, body }, last, each.place, format!("union({})", each.header()))
    }

    /// The union of the members of a loop, whose streams are all `last`.
    pub(super) fn members(
        &mut self,
        each: Each,
        last: Edge,
        place: Place,
        text: String,
    ) -> Option<Value> {
        let node = Node::new(BoundCall::bare(steps::find("union")?, place), text, vec![last]);
        Some(self.add(Node { each: Some(each), ..node }))
    }
}
