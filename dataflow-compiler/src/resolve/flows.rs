//! Calls of flows, and the parameters and results of the flow that is being resolved.

use quote::ToTokens;
use syn::Expr;

use super::{Resolver, Value};
use crate::diagnostic::Place;
use crate::job::{BoundCall, Callee, Edge, Node};
use crate::steps::{CALL, ENTRY, EXIT};
use crate::syntax::tree::{Call, Operand, Pipeline, Tree};
use crate::syntax::{Signature, StreamType};

impl Resolver<'_> {
    /// Resolves a flow's body, whose last pipeline is its result.
    pub(super) fn flow(&mut self, tree: &Tree, signature: &Signature, name: Place) {
        for (name, ty) in &signature.inputs {
            let (text, place) = (name.to_string(), ty.place.narrow(name));
            let entry = Node::new(BoundCall::bare(&ENTRY, place), text.clone(), Vec::new());
            let value = self.add(Node { name: Some(text), promises_time: ty.is_timed, ..entry });
            self.names.define_parameter(name, place, value);
        }
        let wanted = signature.results.len();
        let (last, statements) = match tree.statements.split_last() {
            Some((last, before))
                if wanted > 0 && tree.results.is_empty() && last.binding.is_none() =>
            {
                (Some(last), before)
            }
            _ => (None, &tree.statements[..]),
        };
        statements.iter().for_each(|statement| self.statement(statement));
        let results = match last.map(|last| &last.pipeline) {
            Some(None) => return,
            Some(Some(pipeline)) => self.streams(pipeline, wanted),
            None => tree.results.iter().map(|pipeline| self.input(pipeline)).collect(),
        };
        if results.len() != wanted && tree.is_whole {
            let place = tree.results.first().map_or(name, |first| first.place);
            let (plural, found) = (if wanted == 1 { "" } else { "s" }, results.len());
            self.errors
                .add(
                    place,
                    format_args!("this flow declares {wanted} result{plural}, but yields {found}"),
                )
                .help("its last pipeline is its result; several are written `(a, b)`");
        }
        for (edge, StreamType { is_timed, .. }) in results.into_iter().zip(&signature.results) {
            edge.map(|edge| self.exit(edge, *is_timed));
        }
        for node in self.nodes.iter().filter(|node| node.kind == "collect") {
            self.errors
                .add(node.call.place, "a flow cannot `collect`, since only a job returns values")
                .help("make the stream the flow's result, and `collect` that in the job");
        }
    }

    /// The `wanted` streams that a pipeline yields. Only a flow can yield several.
    pub(super) fn streams(&mut self, pipeline: &Pipeline, wanted: usize) -> Vec<Option<Edge>> {
        let value = self.pipeline_with_results(pipeline, wanted);
        let first = self.edge(value, pipeline.place, pipeline.to_string());
        if wanted > 1 && !pipeline.ends_in_flow() {
            self.errors
                .add(pipeline.place, format_args!("expected {wanted} streams, but this is one"))
                .help("only the call of a flow yields several");
            return vec![None; wanted];
        }
        let nth = |n| first.clone().map(|first| Edge { from: first.from + n, ..first });
        (0..wanted).map(nth).collect()
    }

    /// Adds a call that has so many `results`, and returns the first. `piped` is the stream before
    /// its `->`, if it has one.
    pub(super) fn call_flow(
        &mut self,
        call: &Call,
        piped: Option<Option<Edge>>,
        results: usize,
    ) -> Option<Value> {
        let errors = self.errors.count();
        let count = call.streams.iter().take_while(|it| self.as_value(it).is_none()).count();
        let mut inputs = Vec::from_iter(piped);
        inputs.extend(call.streams[..count].iter().map(|stream| self.input(stream)));
        let (mut bound, mut values) = (BoundCall::bare(&CALL, call.place), Vec::new());
        for pipeline in &call.streams[count..] {
            match self.as_value(pipeline) {
                Some(value) => values.push(value),
                None => {
                    self.input(pipeline);
                    self.errors
                        .add(pipeline.place, "a flow's streams come before its other arguments");
                }
            }
        }
        for argument in &call.arguments {
            let place = call.place.narrow(&argument.value);
            let id = syn::parse2::<syn::LitStr>(argument.value.to_token_stream()).ok();
            match (&argument.syntax_error, &argument.name) {
                (Some(error), _) => {
                    self.errors.add(place, format_args!("cannot read this argument: {error}"));
                }
                (_, None) => values.push(argument.value.clone()),
                (_, Some(name)) if name != "id" => self
                    .errors
                    .add(
                        call.place.narrow(name),
                        format_args!("unknown option `{name}` for a flow"),
                    )
                    .help("a flow takes its arguments in order, and only the option `id`"),
                _ if id.as_ref().is_some_and(|id| !id.value().is_empty()) => bound.id = id,
                _ => _ = self.errors.add(place, "expected a name in quotes after `id =`"),
            }
        }
        let inputs: Vec<Edge> = inputs.into_iter().collect::<Option<_>>()?;
        let path = call.path.clone().filter(|_| self.errors.count() == errors)?;
        let exits = inputs.into_iter().map(|edge| self.exit(edge, false)).collect();
        let (id, text) = (self.nodes.len(), call.name_text());
        let callee = Some(Callee { path, values });
        self.nodes.push(Node { callee, ..Node::new(bound, text.clone(), exits) });
        for _ in 0..results {
            let edge = Edge { from: id, place: call.place, text: text.clone() };
            self.nodes.push(Node::new(
                BoundCall::bare(&ENTRY, call.place),
                text.clone(),
                vec![edge],
            ));
        }
        Some(if results == 0 { Value::Ended(id) } else { Value::Stream(id + 1) })
    }

    /// An argument that has parsed as names of streams, if they are Rust's instead.
    fn as_value(&self, pipeline: &Pipeline) -> Option<Expr> {
        let names = pipeline.operands.iter().map(|operand| match operand {
            Operand::Call(call) if call.is_bare_name() => Some(&call.name),
            _ => None,
        });
        let names: Vec<_> = names.collect::<Option<_>>().filter(|_| pipeline.steps.is_empty())?;
        let is_stream = |name: &&syn::Ident| *name == "stdin" || self.names.has(&name.to_string());
        syn::parse2(quote::quote!(#(#names)|*)).ok().filter(|_| !names.iter().any(is_stream))
    }

    fn exit(&mut self, edge: Edge, promises_time: bool) -> Edge {
        let exit =
            Node::new(BoundCall::bare(&EXIT, edge.place), edge.text.clone(), vec![edge.clone()]);
        self.nodes.push(Node { promises_time, ..exit });
        Edge { from: self.nodes.len() - 1, ..edge }
    }
}
