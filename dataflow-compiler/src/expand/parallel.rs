//! What `#![parallel]` changes: each worker has a copy of the steps' state, and all share the closure.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::{Expander, Scope, code};
use crate::job::{BoundCall, Site};
use crate::steps::{Form, Role};

/// How a node's state comes to the workers.
#[derive(PartialEq)]
pub(super) enum Sharing {
    /// The job has one worker.
    None,
    /// It is made once, and only the leader has it.
    Leader,
    /// It is made once, and each worker has a handle on it.
    Handle,
    /// It is made once, and each worker has a clone.
    Clones,
    /// It is made for each worker, from copies of its arguments.
    Copies,
}

impl Expander<'_> {
    pub(super) fn sharing(&self, id: usize) -> Sharing {
        let node = self.node(id);
        match node.role() {
            _ if self.job.parallel.is_none() => Sharing::None,
            Role::Source if node.form() == Form::Lines => Sharing::None,
            Role::Source if node.site == Site::Spread && node.kind != "kafka" => Sharing::Handle,
            _ if self.is_in_loop(id) => Sharing::None,
            Role::Source if node.site == Site::Spread => Sharing::Clones,
            Role::Union if node.site == Site::Spread && node.each.is_some() => Sharing::Clones,
            Role::Source | Role::Sink if node.call.step.has_state => Sharing::Leader,
            _ if node.each.is_some() => Sharing::Leader,
            _ => Sharing::Copies,
        }
    }

    /// `plan.parallel_job(…)`, with the statements that make each worker's state.
    pub(super) fn parallel_job(
        &self,
        setting: &BoundCall,
        scope: &Scope,
        body: &TokenStream,
    ) -> TokenStream {
        let Self { rt, plan, .. } = self;
        let (mut once, mut each, mut names, mut shared) =
            (TokenStream::new(), Vec::new(), Vec::new(), Vec::new());
        for &id in scope {
            let (name, span) = (self.state(id), self.span(id));
            let (statements, has_state) = self.setup_state(id);
            let value = match self.sharing(id) {
                Sharing::Copies if has_state => {
                    once.extend(self.evaluate_arguments(id));
                    code!(span=> { #statements #name })
                }
                Sharing::Leader => {
                    once.extend(code!(span=> #statements let mut #name = #rt::Some(#name);));
                    code!(span=> #name.take())
                }
                _ => {
                    once.extend(statements);
                    code!(span=> ::core::clone::Clone::clone(&#name))
                }
            };
            if has_state {
                each.push(value);
                names.push(name);
            }
            let (statements, functions) = self.setup_hoisted(id);
            once.extend(statements);
            shared.extend(functions);
        }
        let workers = match setting.given("workers") {
            Some(count) => quote!(#rt::Some(#count)),
            None => quote!(#rt::None),
        };
        let sites = self.job.nodes.iter().map(|node| self.site(node.site));
        let finish = self.finish(scope, &names);
        let run = self.batch_closure(scope, Some(&shared), &names, body);
        let method = self.job_method("parallel_job");
        let states = self.local("states", Span::mixed_site());
        let values = [quote!((#(#shared,)*)), quote!(#states)];
        let values = values.map(|value| self.blamed_on_values(scope, value));
        code! {Span::mixed_site()=>
            #once
            let #states = #plan.for_each_worker(#workers, |#plan| (#(#each,)*));
            #plan.#method(&[#(#sites),*], #(#values,)* #run, #finish)
        }
    }

    /// Evaluates the arguments of a step's state once, for every worker to copy.
    fn evaluate_arguments(&self, id: usize) -> TokenStream {
        let call = &self.node(id).call;
        let window = call.window.iter().filter(|_| self.node(id).combiner.is_none());
        let arguments = call.arguments.iter().chain(window.flat_map(|window| &window.arguments));
        let values = arguments.filter(|bound| bound.parameter.kind.is_for_state());
        let statements = values.map(|bound| {
            let (name, value) =
                (self.numbered(bound.parameter.name, id), self.written_value(bound));
            code!(self.span(id)=> let #name = #value;)
        });
        statements.collect()
    }

    /// A copy of an argument that [`Self::evaluate_arguments`] has evaluated.
    pub(super) fn copied_argument(&self, id: usize, name: &str) -> TokenStream {
        let name = self.numbered(name, self.node(id).combiner.unwrap_or(id));
        code!(self.span(id)=> ::core::clone::Clone::clone(&#name))
    }

    pub(super) fn site(&self, site: Site) -> TokenStream {
        let (rt, name) = (&self.rt, Ident::new(&format!("{site:?}"), Span::mixed_site()));
        quote!(#rt::Site::#name)
    }

    /// Declares a source whose state the workers take turns with.
    pub(super) fn on_loan(&self, id: usize) -> TokenStream {
        let (rt, shift, step, state) =
            (self.at(&self.rt, id), &self.shift, self.step(id), self.state(id));
        match self.node(id).kind {
            "csv" => code!(self.span(id)=> #step.shared_rows(#shift, #state)),
            _ => code!(self.span(id)=> #step.shared_values(#shift, #rt::portions!(#state), #state)),
        }
    }

    /// Wraps the declaration of a source or sink whose state only the leader has.
    pub(super) fn on_leader(&self, id: usize, declaration: TokenStream) -> TokenStream {
        if self.sharing(id) != Sharing::Leader {
            return declaration;
        }
        let (rt, state, span) = (&self.rt, self.state(id), self.span(id));
        let function = Ident::new(
            if self.node(id).role() == Role::Sink { "sink_on_leader" } else { "source_on_leader" },
            span,
        );
        code!(span=> #rt::#function(#state, |#state| #declaration))
    }

    /// Keeps an operator from being advanced where it does not run, or before its records have come.
    pub(super) fn when_due(&self, id: usize, advance: TokenStream) -> TokenStream {
        if self.job.parallel.is_none() {
            return advance;
        }
        let (shift, site) = (&self.shift, self.site(self.node(id).site));
        code!(self.span(id)=> if #shift.advances(#site) { #advance })
    }
}
