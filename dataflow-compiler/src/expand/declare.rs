//! The first half of the job's closure: each step's operator and stream, from source to sink.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::parallel::Sharing;
use super::{Expander, code, generated};
use crate::job::{Side, Site, Time};
use crate::steps::{Form, Helper, Role};

impl Expander<'_> {
    pub(super) fn declaration(&self, id: usize) -> TokenStream {
        let (node, span) = (self.node(id), self.span(id));
        let (step, operator, stream, state) =
            (self.step(id), self.operator(id), self.stream(id), self.state(id));
        let mut code = match (node.role(), node.form()) {
            _ if let Some(each) = &node.each => self.declare_loop(id, each),
            (_, Form::Lines) if matches!(node.call.side, Side::Named(_)) => {
                code!(span=> let (#operator, #stream) = #step.lines();)
            }
            (_, Form::Lines) => code!(span=> let (_, #stream) = #step.lines();),
            (_, Form::Values) if self.sharing(id) == Sharing::Handle => {
                let call = self.on_loan(id);
                code!(span=> let (mut #operator, #stream) = #call;)
            }
            (_, Form::Values) => {
                let method = Ident::new(node.call.step.method.unwrap_or("values"), span);
                let call = self.on_leader(id, code!(span=> #step.#method(#state)));
                code!(span=> let (mut #operator, #stream) = #call;)
            }
            (_, Form::Exchange) => {
                let method = match node.site {
                    Site::Keyed => code!(span=> exchange_by_key),
                    _ => code!(span=> exchange_to_leader),
                };
                let (input, shift, choices) = (self.input(id), &self.shift, self.choices(id));
                code!(span=> let (#operator, #stream) = #input.#method(#step, #shift, #choices);)
            }
            (Role::SideOutput, _) => {
                let owner = self.operator(id - 1);
                code!(span=> let #stream = #step.side(&#owner);)
            }
            (Role::Union | Role::Pair, Form::Through) => self.combine(id),
            (Role::Pair, _) => {
                let (inputs, call) = (self.combine(id), self.declaring_call(id));
                code!(span=> #inputs let (mut #operator, #stream) = #call;)
            }
            (Role::Sink, _) => {
                let call = self.on_leader(id, self.declaring_call(id));
                code!(span=> let mut #operator = #call;)
            }
            _ => {
                let call = self.declaring_call(id);
                code!(span=> let (mut #operator, #stream) = #call;)
            }
        };
        for ty in &node.declared_types {
            let span = generated(node.call.place.narrow(ty).start);
            code.extend(code!(span=> let #stream = #stream.declared::<#ty, _>();));
        }
        let (rt, choices) = (&self.rt, self.choices(id).into_iter());
        code!(span=> #(let #choices = #rt::undecided();)* #code)
    }

    /// What an operator does by the traits of its types: see the runtime's `wiring/choices.rs`.
    fn choices(&self, id: usize) -> Option<Ident> {
        self.node(id).call.step.choices.map(|_| self.numbered("choices", id))
    }

    /// Makes those choices. It follows all declarations, since later steps may settle the types.
    pub(super) fn choosing(&self, id: usize) -> Option<TokenStream> {
        let (rt, span, choices) = (self.at(&self.rt, id), self.span(id), self.choices(id));
        let chooser = Ident::new(self.node(id).call.step.choices?, span);
        Some(code!(span=> #rt::#chooser!(#choices);))
    }

    /// The stream that a node's operator takes.
    pub(super) fn input(&self, id: usize) -> Ident {
        match &self.node(id).inputs[..] {
            [only] => self.at(&self.stream(only.from), id),
            _ => self.combined(id),
        }
    }

    /// `stream.step(batch.step(id), state, helpers…, closures…)`.
    fn declaring_call(&self, id: usize) -> TokenStream {
        let (call, span) = (&self.node(id).call, self.span(id));
        if matches!(call.step.form, Form::Aggregate { .. } | Form::Combine) {
            return self.declare_aggregate(id);
        }
        let method = Ident::new(call.step.method.unwrap_or(call.step.name()), span);
        let generics = call.type_argument.iter();
        let mut arguments = vec![self.step(id)];
        arguments.extend(call.step.has_state.then(|| self.state(id).into_token_stream()));
        arguments.extend(call.window.as_ref().map(|window| self.overlap(id, window)));
        arguments.extend(self.helpers(id));
        arguments.extend(self.operator_arguments(id));
        arguments.extend(self.choices(id).map(ToTokens::into_token_stream));
        let (rt, input) = (self.at(&self.rt, id), self.input(id));
        code!(span=> #input.#method #(::<#rt::Given<#generics>>)* (#(#arguments),*))
    }

    pub(super) fn helpers(&self, id: usize) -> Vec<TokenStream> {
        let (node, span) = (self.node(id), self.span(id));
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        match node.call.step.helper {
            Helper::None => Vec::new(),
            Helper::Own => vec![self.owner(id); node.inputs.len()],
            helper @ (Helper::Show | Helper::ShowOrBytes) => {
                let line = self.local("line", span);
                let show = code!(span=> |#record, #line| #rt::show!(#record).write(#record, #line));
                let bytes = code!(span=> |#record| #rt::bytes!(#record));
                if helper == Helper::Show { vec![show] } else { vec![show, bytes] }
            }
            Helper::Clock if node.time == Time::None => vec![quote!(#rt::Untimed)],
            Helper::Clock if node.call.given("on_timer").is_none() => vec![quote!(#rt::Timed)],
            Helper::Clock => vec![quote!(#rt::WithTimers)],
        }
    }

    /// A closure that makes a record outlive its batch.
    pub(super) fn owner(&self, id: usize) -> TokenStream {
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        code!(self.span(id)=> |#record| #rt::owned!(#record))
    }
}
