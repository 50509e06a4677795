//! The branches of an `if`. The graph has them all, and only the chosen one has records.
//!
//! Each source of a branch, with the stateless steps after it, is a loop of at most one turn. A
//! named stream enters through a gate.

use super::{Resolver, Value};
use crate::diagnostic::Place;
use crate::job::{BoundCall, Branch, Each, Edge, Node, Side};
use crate::steps::GATE;
use crate::syntax::bindings;
use crate::syntax::tree::Loop;

impl Resolver<'_> {
    /// Resolves the branch at `position` in its `if`.
    pub(super) fn branch(&mut self, written: &Loop, position: usize) -> Option<Value> {
        let (outer, id, first) = (self.branch, self.branches.len(), self.nodes.len());
        let earlier = (0..id).rev().filter(|&at| self.branches[at].outer == outer).take(position);
        let mut variables = bindings(&written.pattern);
        // `None` and constants parse as bindings.
        variables.retain(|name| !name.to_string().starts_with(char::is_uppercase));
        let (earlier, condition) = (earlier.collect(), written.items.clone());
        self.branches.push(Branch { outer, earlier, condition, variables, text: written.header() });

        self.branch = Some(id);
        let value = self.input(&written.body).map(|last| Value::Stream(last.from));
        self.branch = outer;
        self.nodes[first..].iter_mut().for_each(|node| _ = node.branch.get_or_insert(id));
        value
    }

    /// What a name stands for where it is used.
    pub(super) fn named(&mut self, value: Value, place: Place, text: String) -> Option<Value> {
        match (self.branch, value) {
            (Some(branch), Value::Stream(from)) => {
                let (call, header) =
                    (BoundCall::bare(&GATE, place), self.branches[branch].text.clone());
                Some(self.add(Node::new(call, header, vec![Edge { from, place, text }])))
            }
            (Some(_), Value::Windowed(_)) => {
                self.errors
                    .add(
                        place,
                        format_args!("`{text}` ends in a `window`, which cannot enter a branch"),
                    )
                    .help("write the `window` in the branch, or its aggregate before the `if`");
                None
            }
            (_, value) => Some(value),
        }
    }

    /// Adds a source, which in a branch is opened only if that is chosen.
    pub(super) fn add_source(&mut self, source: Node) -> Option<Value> {
        let (first, place, side) = (self.nodes.len(), source.call.place, source.call.side.clone());
        let value = self.add(source);
        let Some(branch) = self.branch else { return Some(value) };
        if let Side::Named(name) = side {
            self.errors
                .add(place.narrow(&name), "a source in a branch cannot name a stream of errors")
                .help("say `errors = drop`, or read it in a flow that the branch calls");
        }
        self.end_loop(branch, first, place)
    }

    /// Adds a step. A stateless one joins the loop of a branch's source that it follows.
    pub(super) fn add_step(&mut self, mut step: Node) -> Option<Value> {
        let may_join = step.call.step.is_stateless()
            && !matches!(step.call.side, Side::Named(_))
            && step.inputs[0].from + 1 == self.nodes.len();
        // A node gets its branch once that is complete.
        let is_open = |node: &mut Node| {
            node.branch.is_none() && matches!(node.each, Some(Each { header: None, .. }))
        };
        let Some(branch) = self.branch.filter(|_| may_join) else { return Some(self.add(step)) };
        let Some(end) = self.nodes.pop_if(is_open) else { return Some(self.add(step)) };
        step.inputs[0].from -= 1;
        self.add(step);
        self.end_loop(branch, end.each?.body.start, end.call.place)
    }

    fn end_loop(&mut self, branch: usize, first: usize, place: Place) -> Option<Value> {
        let (body, text) = (first..self.nodes.len(), self.branches[branch].text.clone());
        let last = Edge { from: body.end - 1, place, text: text.clone() };
        self.members(Each { header: None, body }, last, place, text)
    }
}
