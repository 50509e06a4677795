//! `union(for …)`: a scope of its own, whose state is made once for each item of the loop.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

use super::parallel::Sharing;
use super::{Expander, Scope, code};
use crate::job::{Bound, Each};
use crate::syntax::{bindings, identifiers};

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
        let (members, body) = (self.state(id), self.body(&scope));
        let (_, functions, state) = self.setup_member(each);
        let (variables, entrance) = (self.loop_variables(each), self.entrance(id));
        let call = code! {self.span(id)=>
            #step.members(#members, |(#(#variables,)* #(#functions,)*), (#(#state,)*), #entrance| {
                #(#[allow(unused_variables)] let #variables = #rt::per_member!(#variables);)*
                #body
            })
        };

        code!(self.span(id)=> let (mut #operator, #stream) = #call;)
    }

    pub(super) fn setup_loop(&self, id: usize, each: &Each) -> TokenStream {
        let (rt, members) = (&self.rt, self.state(id));
        let Each { pattern, items, .. } = each;
        let (setup, functions, state) = self.setup_member(each);
        let share = (self.sharing(id) == Sharing::Clones)
            .then(|| code!(self.span(id)=> let #members = #members.share();));
        let variables = self.loop_variables(each);
        let (span, chosen) = (self.span(id), self.local("is_chosen", self.span(id)));
        let add =
            code!(span=> #setup #members.push((#(#variables,)* #(#functions,)*), (#(#state,)*)););
        // The branches of one `if` are set up one after the other.
        let start = (each.branch == Some(0)).then(|| code!(span=> let #chosen = false;));
        let adding = match each.branch {
            None => code!(span=> for #pattern in #items { #add }),
            Some(_) => code! {span=>
                #start
                #[allow(unused_variables)]
                let #chosen = #chosen || if #items { #add true } else { false };
            },
        };
        code! {span=>
            let mut #members = #rt::Members::default();
            #adding
            #share
        }
    }

    /// The statements that set one member up, the functions that workers share, and its other state.
    fn setup_member(&self, each: &Each) -> (TokenStream, Vec<Ident>, Vec<Ident>) {
        let (statements, state) = self.setup(&each.body.clone().collect());
        let hoisted: Vec<_> = each.body.clone().flat_map(|id| self.setup_hoisted(id).1).collect();
        let is_shared = |name: &Ident| self.job.has_many_tasks() && hoisted.contains(name);
        let (functions, state) = state.into_iter().partition(is_shared);
        (statements, functions, state)
    }

    /// The loop's variables that its closures use. The source may have taken the others.
    fn loop_variables(&self, each: &Each) -> Vec<Ident> {
        let closures = each.body.clone().flat_map(|id| {
            let inline = move |bound: &&Bound| {
                bound.parameter.kind.is_closure() && self.hoisted(id, bound).is_none()
            };
            self.node(id).call.arguments.iter().filter(inline)
        });
        let used = identifiers(closures.flat_map(|bound| bound.value.to_token_stream()).collect());
        bindings(&each.pattern)
            .into_iter()
            .filter(|name| used.contains(&name.to_string()))
            .collect()
    }
}
