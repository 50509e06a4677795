//! `union(for …)`: a scope of its own, whose state is made once for each item of the loop.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::visit::Visit;

use super::{Expander, Scope, code};
use crate::job::{Bound, Each};
use crate::syntax::identifiers;

impl Expander<'_> {
    pub(super) fn is_in_loop(&self, id: usize) -> bool {
        self.job.nodes[id..]
            .iter()
            .find_map(|node| node.each.as_ref())
            .is_some_and(|each| each.body.contains(&id))
    }

    pub(super) fn declare_loop(&self, id: usize, each: &Each) -> TokenStream {
        let (rt, step, operator, stream) =
            (&self.rt, self.step(id), self.operator(id), self.stream(id));
        let scope: Scope = each.body.clone().collect();
        let (rounds, (_, state), body) = (self.state(id), self.setup(&scope), self.body(&scope));
        let (variables, entrance) = (self.loop_variables(each), self.entrance(id));
        let call = code! {self.span(id)=>
            #step.rounds(#rounds, |(#(#variables,)*), (#(#state,)*), #entrance| {
                #(#[allow(unused_variables)] let #variables = #rt::per_round!(#variables);)*
                #body
            })
        };
        let call = self.on_leader(id, call);
        code!(self.span(id)=> let (mut #operator, #stream) = #call;)
    }

    pub(super) fn setup_loop(&self, id: usize, each: &Each) -> TokenStream {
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
    fn loop_variables(&self, each: &Each) -> Vec<Ident> {
        struct Bindings(Vec<Ident>);

        impl Visit<'_> for Bindings {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.push(binding.ident.clone());
                syn::visit::visit_pat_ident(self, binding);
            }
        }

        let closures = each.body.clone().flat_map(|id| {
            let inline = move |bound: &&Bound| {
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
