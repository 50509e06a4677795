//! The branches of an `if`: which is chosen, and how the variables of an `if let` reach their uses.
//!
//! Those uses are all over the expansion, so each variable is kept in an `Option`. A use that is
//! evaluated once takes it out, and puts it back if a later one needs it. What is left for closures
//! becomes part of the job's state.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, ExprBlock, ExprClosure};

use super::{Expander, code};
use crate::job::Bound;
use crate::steps::GATE;
use crate::syntax::bindings;

/// What may use the variables, in the order of the expansion.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Use {
    /// That of the branch with this index.
    Condition(usize),
    /// The arguments of a flow.
    Call(usize),
    /// The arguments of the loop that this node ends.
    Loop(usize),
    Closure,
}

/// The branch that binds a variable, and its name.
type Variable<'j> = (usize, &'j Ident);

impl<'j> Expander<'j> {
    /// Whether the conditions are evaluated before the graph is made, as the calls of flows are.
    /// Otherwise that is later, where the variables of a flow's conditions may borrow its values.
    pub(super) fn chooses_early(&self) -> bool {
        self.job.nodes.iter().any(|node| node.callee.is_some() && node.branch.is_some())
    }

    /// The statements that evaluate the conditions.
    pub(super) fn conditions(&self) -> TokenStream {
        let (rt, outcome) = (&self.rt, self.local("outcome", Span::mixed_site()));
        let statements = self.job.branches.iter().enumerate().map(|(at, branch)| {
            let used = self.uses().into_iter().map(|(_, variable)| variable);
            let used = distinct(used.filter(|variable| variable.0 == at));
            let names = Vec::from_iter(used.iter().map(|variable| variable.1));
            let slots = used.iter().map(|&variable| self.slot(variable));
            let nones = used.iter().map(|_| quote!(#rt::None));
            let (condition, is_chosen) = (&branch.condition, self.is_chosen(at));
            let earlier = branch.earlier.iter().map(|&earlier| self.is_chosen(earlier));
            let value = code! {Span::mixed_site()=>
                #(if #earlier { #rt::None } else)*
                if #condition { #rt::Some((#(#names,)*)) } else { #rt::None }
            };
            let evaluation = match branch.outer {
                Some(outer) => {
                    let evaluation = self.in_branch(outer, Use::Condition(at), &outcome, value);
                    quote!(#evaluation let #outcome = #outcome.flatten();)
                }
                None => quote!(let #outcome = #value;),
            };
            code! {Span::mixed_site()=>
                #evaluation
                let (#is_chosen, #(#slots,)*) = match #outcome {
                    #rt::Some((#(#names,)*)) => (true, #(#rt::Some(#names),)*),
                    #rt::None => (false, #(#nones,)*),
                };
            }
        });
        statements.collect()
    }

    /// What comes before the state of the steps: it tells the plan which of them are left out.
    pub(super) fn setup_branches(&self) -> TokenStream {
        let (plan, conditions) = (&self.plan, (!self.chooses_early()).then(|| self.conditions()));
        let choices = (0..self.job.branches.len()).map(|branch| {
            let nodes = self.outer_scope().into_iter().filter(|&id| {
                let node = self.node(id);
                let is_step = node.call.step.has_state && node.callee.is_none();
                node.branch == Some(branch) && (is_step || node.kind == GATE.name())
            });
            let (is_chosen, handles) = (self.is_chosen(branch), nodes.map(|id| self.operator(id)));
            quote!(#plan.choose(#is_chosen, &[#(#handles),*]);)
        });
        quote!(#conditions #(#choices)*)
    }

    /// Binds `result` to `Some(value)` if the branch is chosen, and else to `None`.
    pub(super) fn in_branch(
        &self,
        branch: usize,
        own: Use,
        result: &Ident,
        value: TokenStream,
    ) -> TokenStream {
        let (rt, uses, is_chosen) = (&self.rt, self.uses(), self.is_chosen(branch));
        let taken = distinct(uses.iter().filter(|it| it.0 == own).map(|it| it.1));
        let is_needed = |variable: &&Variable<'_>| {
            uses.iter().any(|(other, used)| *other > own && used == *variable)
        };
        let [(names, slots), (kept, kept_slots)] =
            [Vec::from_iter(&taken), Vec::from_iter(taken.iter().filter(is_needed))].map(|all| {
                all.into_iter().map(|&it| (it.1, self.slot(it))).unzip::<_, _, Vec<_>, Vec<_>>()
            });
        let nones = kept.iter().map(|_| quote!(#rt::None));
        code! {Span::mixed_site()=>
            #[allow(unused_variables)]
            let (#result, #(#kept_slots,)*) = if #is_chosen {
                #(#[allow(unused_mut)] let mut #names = #slots.unwrap();)*
                (#rt::Some(#value), #(#rt::Some(#kept),)*)
            } else {
                (#rt::None, #(#nones,)*)
            };
        }
    }

    /// The variables that closures use, as the job's state names them.
    pub(super) fn branch_state(&self) -> Vec<Ident> {
        let used = self.uses().into_iter().filter(|it| it.0 == Use::Closure).map(|it| it.1);
        distinct(used).into_iter().map(|variable| self.slot(variable)).collect()
    }

    /// Has a closure of a node fetch its variables. It is only called if its branch is chosen.
    pub(super) fn fetch_variables(&self, id: usize, closure: &mut ExprClosure) {
        let (rt, variables) = (&self.rt, self.variables_of(id, closure));
        if variables.is_empty() {
            return;
        }
        let names = variables.iter().map(|variable| variable.1);
        let slots = variables.iter().map(|&variable| self.slot(variable));
        let body = match &*closure.body {
            // Within other braces, rustc would call these unnecessary.
            Expr::Block(ExprBlock { label: None, block, .. }) => {
                block.stmts.iter().map(ToTokens::to_token_stream).collect()
            }
            body => body.to_token_stream(),
        };
        *closure.body = Expr::Verbatim(code! {Span::mixed_site()=> {
            #(
                let #names = #slots.as_ref().unwrap();
                #[allow(unused_variables)]
                let #names = #rt::per_member!(#names);
            )*
            #body
        }});
    }

    /// Those that the closure's parameters, and the pattern of a `for` around it, do not hide.
    fn variables_of(&self, id: usize, closure: &ExprClosure) -> Vec<Variable<'j>> {
        let each = self.job.nodes[id..].iter().find_map(|node| node.each.as_ref());
        let header = each.filter(|each| each.body.contains(&id)).and_then(|it| it.header.as_ref());
        let patterns = closure.inputs.iter().chain(header.map(|(pattern, _)| pattern));
        let hidden = Vec::from_iter(patterns.flat_map(bindings));
        let mut variables = self.job.variables_in(self.node(id).branch, &closure.body);
        variables.retain(|(_, name)| !hidden.contains(name));
        variables
    }

    fn uses(&self) -> Vec<(Use, Variable<'j>)> {
        let (job, mut uses) = (self.job, Vec::new());
        let mut add =
            |own, variables: Vec<_>| uses.extend(variables.into_iter().map(|it| (own, it)));
        for (at, branch) in job.branches.iter().enumerate() {
            add(Use::Condition(at), job.variables_in(branch.outer, &branch.condition));
        }
        for (id, node) in job.nodes.iter().enumerate().filter(|(_, it)| it.branch.is_some()) {
            for value in node.callee.iter().flat_map(|callee| &callee.values) {
                add(Use::Call(id), job.variables_in(node.branch, value));
            }
            for each in node.each.iter() {
                let values = each.body.clone().flat_map(|inner| job.nodes[inner].call.values());
                let values = values.chain(each.header.iter().map(|(_, items)| items));
                let code = TokenStream::from_iter(values.map(ToTokens::to_token_stream));
                add(Use::Loop(id), job.variables_in(node.branch, &code));
            }
            for closure in node.call.arguments.iter().filter_map(Bound::closure) {
                add(Use::Closure, self.variables_of(id, closure));
            }
        }
        uses
    }

    fn is_chosen(&self, branch: usize) -> Ident {
        self.local(&format!("is_chosen_{branch}"), Span::mixed_site())
    }

    /// The `Option` that holds a variable.
    fn slot(&self, (branch, name): Variable<'_>) -> Ident {
        let name = syn::ext::IdentExt::unraw(name);
        self.local(&format!("{name}_in_branch_{branch}"), Span::mixed_site())
    }
}

fn distinct<'j>(variables: impl Iterator<Item = Variable<'j>>) -> Vec<Variable<'j>> {
    std::collections::BTreeSet::from_iter(variables).into_iter().collect()
}
