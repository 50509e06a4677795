//! What `#![parallel]` changes: each task has a copy of the steps' state, and all share the closure.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};

use super::{Expander, Scope, code};
use crate::job::{BoundCall, Target};
use crate::steps::{Helper, Setup};

/// How a node's state comes to the tasks.
#[derive(PartialEq)]
pub(super) enum Sharing {
    /// The job has one task, or the node is made with its loop.
    None,
    /// It is made once, and each task has a clone.
    Clones,
    /// It is made for each task, from copies of its arguments.
    Copies,
}

/// The code that makes the state of every task.
pub(super) struct TaskStates {
    /// The statements that run once.
    pub once: TokenStream,
    /// The expressions for the parts of one task's state, and their names.
    pub each: Vec<TokenStream>,
    pub names: Vec<Ident>,
    /// The names of what all tasks share.
    pub shared: Vec<Ident>,
}

impl Expander<'_> {
    pub(super) fn sharing(&self, id: usize) -> Sharing {
        let node = self.node(id);
        match node.call.step.setup {
            _ if !self.job.has_many_tasks() || self.job.is_in_loop(id) || node.callee.is_some() => {
                Sharing::None
            }
            Setup::Operator if node.each.is_none() => Sharing::Copies,
            _ => Sharing::Clones,
        }
    }

    /// `plan.parallel_job(…)`, with the statements that make each task's state.
    pub(super) fn parallel_job(
        &self,
        setting: &BoundCall,
        scope: &Scope,
        body: &TokenStream,
    ) -> TokenStream {
        let Self { rt, plan, .. } = self;
        let TaskStates { once, each, names, shared } = self.task_states(scope);
        let run = self.batch_closure(scope, Some(&shared), &names, body);
        let states = self.local("states", Span::mixed_site());
        let values = [quote!((#(#shared,)*)), quote!(#states)];
        let values = values.map(|value| self.blamed_on_values(scope, value));
        if self.has_flows {
            let method = self.job_method("parallel_job_with_flows");
            let finish = self.finish_any_stage(scope, &names);
            return code! {Span::mixed_site()=>
                #once
                let #states = #plan.for_all_tasks(|#[allow(unused_variables)] #plan| (#(#each,)*));
                #plan.#method(#(#values,)* #run, #finish)
            };
        }
        let workers = self.workers(setting);
        let places = self.job.nodes.iter().map(|node| {
            let (stage, site) = (Literal::usize_unsuffixed(node.stage), variant(node.site));
            quote!((#stage, #rt::Site::#site))
        });
        // The second stage keeps the watermarks of the first, so there is always one.
        let stages = self.job.nodes.iter().map(|node| node.stage).fold(1, usize::max) + 1;
        let (finish, stages) =
            (self.finish(scope, &names, Some(stages)), Literal::usize_unsuffixed(stages));
        let method = self.job_method("parallel_job");
        code! {Span::mixed_site()=>
            #plan.place(&[#(#places),*]);
            #once
            let #states = #plan.for_each_task::<_, #stages>(#workers, |#plan| (#(#each,)*));
            #plan.#method(#(#values,)* #run, #finish)
        }
    }

    pub(super) fn workers(&self, setting: &BoundCall) -> TokenStream {
        let rt = &self.rt;
        setting.given("workers").map_or(quote!(#rt::None), |count| quote!(#rt::Some(#count)))
    }

    pub(super) fn task_states(&self, scope: &Scope) -> TaskStates {
        let (mut once, mut each, mut names, mut shared) =
            (self.setup_branches(), Vec::new(), Vec::new(), self.branch_state());
        for &id in scope {
            let (name, span) = (self.state(id), self.span(id));
            let (statements, has_state) = self.setup_state(id);
            let value = match self.sharing(id) {
                Sharing::Copies if has_state => {
                    once.extend(self.evaluate_arguments(id));
                    code!(span=> { #statements #name })
                }
                _ if self.node(id).callee.is_some() => {
                    once.extend(statements);
                    code!(span=> #name.take_one())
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
        if self.has_flows {
            let layout = &self.layout;
            each.push(quote!(::core::clone::Clone::clone(&#layout)));
            names.push(layout.clone());
        }
        TaskStates { once, each, names, shared }
    }

    /// Evaluates the arguments of a step's state once, for every task to copy.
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

    /// The call that declares an exchange. The node that it feeds comes next, unless that has
    /// several inputs.
    pub(super) fn declare_exchange(&self, id: usize, target: Target) -> TokenStream {
        let (span, rt, port) = (self.span(id), self.at(&self.rt, id), &self.port);
        let (input, mut step, choices) = (self.input(id), self.step(id), self.choices(id));
        let mut for_lines = code!(span=> exchange_lines);
        if self.has_flows {
            let (layout, batch, index) = (&self.layout, &self.batch, Literal::usize_unsuffixed(id));
            step = code!(span=> #layout.exchange(#batch, #index));
            for_lines = code!(span=> optional_line_exchange);
        }
        let (method, target) = match target {
            _ if self.node(id).call.step.helper == Helper::Show => {
                let show = self.helpers(id);
                return code!(span=> #input.#for_lines(#step, #port, #(#show)*));
            }
            Target::Key => (code!(span=> exchange), code!(span=> Key)),
            Target::Writer => {
                let writer = self.state(id + 1);
                (code!(span=> exchange_same), code!(span=> of_sink(#input, #writer)))
            }
            Target::All => (code!(span=> exchange_same), code!(span=> All(#rt::copy))),
            other => (code!(span=> exchange_same), variant(other).into_token_stream()),
        };
        let method = if self.has_flows { code!(span=> optional_exchange) } else { method };
        code!(span=> #input.#method(#step, #port, #rt::Target::#target, #choices))
    }

    /// Keeps an operator from being advanced where it does not run, or before its records have come.
    pub(super) fn when_due(&self, id: usize, advance: TokenStream) -> TokenStream {
        let (rt, port, batch, node) = (&self.rt, &self.port, &self.batch, self.number(id));
        match (self.job.may_be_parallel, self.has_flows) {
            (false, _) => advance,
            (_, false) => code!(self.span(id)=> if #port.advances(#batch, #node) { #advance }),
            (_, true) => code!(self.span(id)=> if #rt::advances(#port, #batch, #node) { #advance }),
        }
    }
}

pub(super) fn variant(value: impl std::fmt::Debug) -> Ident {
    Ident::new(&format!("{value:?}"), Span::mixed_site())
}
