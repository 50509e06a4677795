//! Names the lifetimes in the borrow checker's errors: see the runtime's `typing/lifetimes.rs`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::{Expander, Scope, code};
use crate::job::Node;
use crate::steps::{Form, Helper};

impl Expander<'_> {
    /// The closure that a worker calls for each batch. `shared` is what the workers of a parallel
    /// job share.
    pub(super) fn batch_closure(
        &self,
        scope: &Scope,
        shared: Option<&[Ident]>,
        state: &[Ident],
        body: &TokenStream,
    ) -> TokenStream {
        let Self { rt, batch, port, .. } = self;
        let shared = shared.map(|functions| quote!(#port, (#(#functions,)*),));
        let parameters = quote!(#batch, #shared (#(#state,)*));
        let Some(source) = self.source_of_borrows() else {
            return self.job_closure(parameters, body);
        };
        let [functions, states] =
            ["functions", "states"].map(|it| self.local(it, Span::mixed_site()));
        let (outer, owner, arguments) = match shared {
            Some(_) => (
                quote!(#batch, #port, #functions, #states),
                quote!(#port.),
                quote!(#batch, #functions, #states),
            ),
            None => (quote!(#batch, #states), quote!(#rt::), quote!(#batch, #states)),
        };

        let keepers: Vec<_> =
            scope.iter().copied().filter(|&id| self.node(id).call.step.is_saved).collect();
        let line = self.local("line_that_needs_to_string", self.span(source));
        let keeps_records = |id: &&usize| {
            let node = self.node(**id);
            node.call.step.helper == Helper::Own || matches!(node.kind, "fold" | "process")
        };
        let keeper = keepers.iter().find(keeps_records).unwrap_or(&source);
        let kept = self.local("job_state", self.span(*keeper));
        let ties = keepers.iter().map(|&id| {
            let (kept, state) = (self.at(&kept, id), self.state(id));
            code!(self.span(id)=> #kept.includes(#state);)
        });
        let call = code! {Span::mixed_site()=>
            #owner with_named_lifetimes(
                #arguments,
                #[inline(always)]
                |#[allow(unused_variables)] #line, #[allow(unused_variables)] #kept, #parameters| {
                    #(#ties)*
                    #body
                },
            )
        };
        self.job_closure(outer, &call)
    }

    /// The first source of lines, if the user's code or types could hold on to one.
    fn source_of_borrows(&self) -> Option<usize> {
        let may_keep = |Node { call, .. }: &Node| {
            call.type_argument.is_some()
                || call.arguments.iter().any(|bound| bound.parameter.kind.is_closure())
        };
        let nodes = &self.job.nodes;
        nodes
            .iter()
            .position(|node| node.form() == Form::Lines)
            .filter(|_| nodes.iter().any(may_keep))
    }
}
