//! The streams that go into a flow and out of it, on either side: their checks, and their lanes.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::{Expander, code, generated};
use crate::job::{Edge, Time};
use crate::steps::{Form, Role, TimeRule};

impl Expander<'_> {
    /// The call that an entry or an exit belongs to. `None` stands for the flow's own ends.
    pub(super) fn call_of(&self, id: usize) -> Option<usize> {
        match self.node(id).form() {
            Form::Entry => self.node(id).inputs.first().map(|edge| edge.from),
            _ => self.job.nodes.iter().position(|node| node.inputs.iter().any(|it| it.from == id)),
        }
    }

    /// The entries or the exits of a call, or of the flow itself, in order.
    pub(super) fn ends(&self, form: Form, call: Option<usize>) -> Vec<usize> {
        let ids = 0..self.job.nodes.len();
        ids.filter(|&id| self.node(id).form() == form && self.call_of(id) == call).collect()
    }

    /// The segment that the exits of a call lead to, or that of the flow's results.
    pub(super) fn way_out(&self, call: Option<usize>) -> Ident {
        call.map_or_else(|| self.local("into_caller", Span::mixed_site()), |id| self.entrance(id))
    }

    /// A value whose type says whether a node's stream has event time.
    pub(super) fn time_marker(&self, id: usize, span: Span) -> TokenStream {
        let (node, rt) = (self.node(id), self.local(&self.rt.to_string(), span));
        match node.time_from {
            Some(entry) => {
                let marker = self.local(&format!("time_{entry}"), span);
                quote!(#marker)
            }
            None if node.time == Time::None => code!(span=> #rt::NoTime),
            None => code!(span=> #rt::HasTime),
        }
    }

    /// Leaves to rustc what only the types of flows tell of the time of a node's inputs.
    pub(super) fn time_checks(&self, id: usize) -> TokenStream {
        let node = self.node(id);
        let is_unknown = |edge: &Edge| self.node(edge.from).time_from.is_some();
        let checks = node.inputs.iter().enumerate().map(|(position, edge)| {
            let is_combiner = matches!(node.role(), Role::Union | Role::Pair);
            let place = node.call.window.as_ref().map_or(node.call.place, |window| window.place);
            let span = generated(if is_combiner { edge.place.start } else { place.start });
            let (rt, time) =
                (self.local(&self.rt.to_string(), span), self.time_marker(edge.from, span));
            if node.asks_for_time() && is_unknown(edge) {
                code!(span=> #rt::needs_time(#time);)
            } else if is_combiner
                && position > 0
                && node.call.step.time != TimeRule::KeepsFirst
                && !node.asks_for_time()
                && node.inputs.iter().any(is_unknown)
            {
                let first = self.time_marker(node.inputs[0].from, span);
                code!(span=> #rt::same_time(#first, #time);)
            } else {
                TokenStream::new()
            }
        });
        checks.collect()
    }

    /// Whether a node's records reach, as they are, a result of this flow that names `'static`.
    /// Method resolution ignores lifetimes, and would take them for ones that can be decoded.
    pub(super) fn is_static_result(&self, id: usize) -> bool {
        let results = self.job.flow.iter().flat_map(|flow| &flow.results);
        let mut reaches = vec![false; self.job.nodes.len()];
        for (ty, exit) in results.zip(self.ends(Form::Exit, None)) {
            reaches[exit] =
                quote::ToTokens::to_token_stream(&ty.record).to_string().contains("'static");
        }
        for (at, node) in self.job.nodes.iter().enumerate().rev() {
            let keeps_type = node.role() == Role::Union
                || matches!(node.form(), Form::Stamp | Form::Exit | Form::OptionalExchange)
                || matches!(node.kind, "filter" | "gate" | "inspect" | "take");
            node.inputs.iter().for_each(|edge| reaches[edge.from] |= keeps_type && reaches[at]);
        }
        reaches[id]
    }

    /// Declares a call with its exits and entries.
    pub(super) fn declare_call(&self, id: usize) -> TokenStream {
        let (span, rt, batch) = (self.span(id), self.at(&self.rt, id), &self.batch);
        let (operator, state) = (self.operator(id), self.state(id));
        let [inputs, results, lane, time] =
            ["inputs", "results", "lane", "time"].map(|it| self.numbered(it, id));
        let (exits, entries) = (self.ends(Form::Exit, Some(id)), self.ends(Form::Entry, Some(id)));
        let arguments = exits.iter().map(|&exit| {
            let (proof, given) = (self.operator(exit), self.time_marker(exit, span));
            let stream = self.at(&self.input(exit), id);
            code! {span=>
                let (#lane, #time, #inputs) = #rt::next_input(#inputs);
                let #proof = move || #rt::input_type(#lane, #stream);
                #rt::input_time(#time, #given);
            }
        });
        let first =
            exits.first().map_or(code!(span=> #rt::NoTime), |&exit| self.time_marker(exit, span));
        let yielded = entries.iter().map(|&entry| {
            let (stream, marker) = (self.stream(entry), self.numbered("time", entry));
            code! {span=>
                let (#stream, #time, #results) = #rt::next_result(#results);
                #[allow(unused_variables)]
                let #marker = #rt::result_time(#time, #first);
            }
        });
        code! {span=>
            let (mut #operator, #inputs, #results) = #rt::open_flow(#batch, #state);
            #(#arguments)*
            #rt::no_more_inputs(#inputs);
            #(#yielded)*
            #rt::no_more_results(#results);
        }
    }

    /// Declares a parameter or a result of the flow itself.
    pub(super) fn declare_own_end(&self, id: usize) -> TokenStream {
        let (span, rt) = (self.span(id), self.at(&self.rt, id));
        let [inputs, results, lane] = ["inputs", "results", "lane"].map(|it| self.local(it, span));
        if self.node(id).form() == Form::Entry {
            let (stream, marker) = (self.stream(id), self.numbered("time", id));
            return code! {span=>
                #[allow(unused_variables)]
                let (#stream, #marker, #inputs) = #rt::next_input(#inputs);
            };
        }
        let (proof, stream) = (self.operator(id), self.input(id));
        code! {span=>
            #[allow(unused_variables)]
            let (#lane, _, #results) = #rt::next_result(#results);
            let #proof = move || #rt::result_type(#stream, #lane);
        }
    }

    /// Sends `record` out through an exit. Its proof comes from a closure, so that it is still a
    /// constant behind a `dyn` call.
    pub(super) fn leaving(&self, id: usize) -> TokenStream {
        let (rt, call, proof) = (&self.rt, self.call_of(id), self.operator(id));
        let (exits, record, stamp) = (self.ends(Form::Exit, call), &self.record, &self.stamp);
        let earlier = exits.iter().take_while(|&&exit| exit != id);
        let first = quote!(#rt::first_lane(#proof()(#record)));
        let lane = earlier.fold(first, |lane, _| quote!(#rt::Lane::Rest(#lane)));
        let (way_out, borrow) =
            (self.way_out(call), (exits.len() > 1).then(|| quote!(.borrow_mut())));
        code!(self.span(id)=> #way_out #borrow (#lane, #stamp.unkeyed()))
    }

    /// Lets several exits share their segment.
    pub(super) fn sharing_way_out(&self, call: Option<usize>) -> Option<TokenStream> {
        let (rt, way_out) = (&self.rt, self.way_out(call));
        (self.ends(Form::Exit, call).len() > 1)
            .then(|| quote!(let #way_out = #rt::RefCell::new(#way_out);))
    }

    /// The segment that hands each record of some lanes to its entry.
    pub(super) fn entering_lanes(&self, call: Option<usize>) -> TokenStream {
        let Self { rt, record, stamp, .. } = self;
        let entries = self.ends(Form::Entry, call);
        let body = entries.iter().rev().fold(quote!(match #record {}), |rest, &entry| {
            let after = self.after(entry);
            quote! {
                match #record {
                    #rt::Lane::First(#record, _) => #after(#record, #stamp),
                    #rt::Lane::Rest(#record) => #rest,
                }
            }
        });
        let stamp = if entries.is_empty() { quote!(_) } else { quote!(#stamp) };
        code!(Span::mixed_site()=> #[inline(always)] |#record, #stamp: #rt::Stamp<'_>| #body)
    }
}
