//! `union(for …)`, or a source in a branch: a scope of its own, whose state is made once for each item of the loop.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

use super::branches::Use;
use super::parallel::Sharing;
use super::{Expander, Scope, code};
use crate::job::{Bound, Each};
use crate::syntax::{bindings, identifiers};

impl Expander<'_> {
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
        let (setup, functions, state) = self.setup_member(each);
        let share = (self.sharing(id) == Sharing::Clones)
            .then(|| code!(self.span(id)=> let #members = #members.share();));
        let variables = self.loop_variables(each);
        let span = self.span(id);
        let mut adding =
            code!(span=> #setup #members.push((#(#variables,)* #(#functions,)*), (#(#state,)*)););
        if let Some((pattern, items)) = &each.header {
            adding = code!(span=> for #pattern in #items { #adding });
        }
        if let Some(branch) = self.node(id).branch {
            let opened = self.numbered("opened", id);
            adding = self.in_branch(branch, Use::Loop(id), &opened, code!(span=> { #adding }));
        }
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
        each.header
            .iter()
            .flat_map(|(pattern, _)| bindings(pattern))
            .filter(|name| used.contains(&name.to_string()))
            .collect()
    }
}
