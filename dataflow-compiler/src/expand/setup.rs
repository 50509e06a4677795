//! The code that runs once: the graph, and the state of each step.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;

use super::{Expander, Scope, code};
use crate::job::{BoundCall, Each};
use crate::steps::{Form, Kind, Presence, Role};
use crate::syntax::identifiers;

impl Expander<'_> {
    /// Adds a node to the graph.
    pub(super) fn transformation(&self, id: usize) -> TokenStream {
        let (node, plan) = (self.node(id), &self.plan);
        let (kind, text, line) =
            (node.kind, &node.text, Literal::u32_unsuffixed(node.call.place.line));
        let inputs = node.inputs.iter().map(|edge| self.operator(edge.from));
        let call = match node.role() {
            Role::Source => quote!(source(#kind, #text, #line)),
            Role::Union => quote!(union(&[#(#inputs),*], #text, #line)),
            Role::Pair => quote!(combiner(&[#(#inputs),*], #kind, #text, #line)),
            Role::Step => quote!(step(#(#inputs)*, #kind, #text, #line)),
            Role::SideOutput => quote!(side(#(#inputs)*, #kind, #text, #line)),
            Role::Sink => quote!(sink(#(#inputs)*, #kind, #text, #line)),
        };
        if node.role() == Role::Sink && !node.call.step.has_state {
            return quote!(#plan.#call;);
        }
        let handle = self.operator(id);
        quote!(let #handle = #plan.#call;)
    }

    /// The statements that make a scope's state, and the names of its parts.
    pub(super) fn setup(&self, scope: &Scope) -> (TokenStream, Vec<Ident>) {
        let (mut statements, mut state) = (TokenStream::new(), Vec::new());
        for &id in scope {
            let (node, span, name) = (self.node(id), self.span(id), self.state(id));
            if let Some(each) = &node.each {
                statements.extend(self.setup_loop(id, each));
                state.push(name);
            } else if node.form() == Form::Lines {
                let (plan, handle, lines) =
                    (&self.plan, self.operator(id), self.constructor(id, &node.call, None));
                statements.extend(code!(span=> #plan.read(#handle, #lines);));
            } else if node.call.step.has_state {
                let value = self
                    .window_state(id)
                    .unwrap_or_else(|| self.constructor(id, &node.call, Some(self.setup_of(id))));
                statements.extend(code!(span=> let #name = #value;));
                state.push(name);
            }
            for (name, value) in node
                .call
                .arguments
                .iter()
                .filter_map(|bound| self.hoisted(id, bound).zip(Some(&bound.value)))
            {
                statements.extend(code!(span=> let #name = #value;));
                state.push(name);
            }
        }
        (statements, state)
    }

    /// `plan.at(node)`.
    pub(super) fn setup_of(&self, id: usize) -> TokenStream {
        let (plan, handle) = (self.at(&self.plan, id), self.operator(id));
        code!(self.span(id)=> #plan.at(#handle))
    }

    /// `rt::name(setup, arguments…).option(value)…`.
    pub(super) fn constructor(
        &self,
        id: usize,
        call: &BoundCall,
        setup: Option<TokenStream>,
    ) -> TokenStream {
        let (rt, span) = (self.at(&self.rt, id), self.span(id));
        let name = Ident::new(call.step.name(), span);
        let generics =
            call.type_argument.iter().filter(|_| call.step.role == Role::Source).map(|ty| {
                let is_array = call
                    .step
                    .parameters
                    .iter()
                    .any(|parameter| parameter.presence == Presence::Many);
                if is_array { quote!(::<#ty, _>) } else { quote!(::<#ty>) }
            });
        let (mut arguments, mut options) = (Vec::from_iter(setup), TokenStream::new());
        for bound in call.arguments.iter().filter(|bound| {
            !bound.parameter.kind.is_closure() && bound.parameter.kind != Kind::Initial
        }) {
            let value = self.value(bound);
            match bound.parameter.presence {
                Presence::Optional => {
                    let method = Ident::new(bound.parameter.name, span);
                    options.extend(code!(span=> .#method(#value)));
                }
                _ => arguments.push(value),
            }
        }
        code!(span=> #rt::#name #(#generics)* (#(#arguments),*) #options)
    }

    fn setup_loop(&self, id: usize, each: &Each) -> TokenStream {
        let (rt, rounds) = (&self.rt, self.state(id));
        let Each { pattern, items, body } = each;
        let (setup, state) = self.setup(&body.clone().collect());
        let variables = self.loop_variables(each);
        code! {self.span(id)=>
            let mut #rounds = #rt::Rounds::default();
            for #pattern in #items {
                #setup
                #rounds.push((#(#variables,)*), (#(#state,)*));
            }
        }
    }

    /// The loop's variables that its closures use. The source may have taken the others.
    pub(super) fn loop_variables(&self, each: &Each) -> Vec<Ident> {
        struct Bindings(Vec<Ident>);

        impl Visit<'_> for Bindings {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.push(binding.ident.clone());
                syn::visit::visit_pat_ident(self, binding);
            }
        }

        let closures = each.body.clone().flat_map(|id| {
            let inline = move |bound: &&crate::job::Bound| {
                bound.parameter.kind.is_closure() && self.hoisted(id, bound).is_none()
            };
            self.node(id).call.arguments.iter().filter(inline)
        });
        let used = identifiers(closures.flat_map(|bound| bound.value.to_token_stream()).collect());
        let mut bindings = Bindings(Vec::new());
        bindings.visit_pat(&each.pattern);
        bindings.0.retain(|name| used.contains(&name.to_string()));
        bindings.0
    }
}
