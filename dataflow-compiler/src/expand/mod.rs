//! From a checked job to Rust. The runtime's `protocol` module explains the code that results.

mod arguments;
mod branches;
mod calls;
mod captures;
mod checkpoint;
mod combine;
mod declare;
mod each;
mod flow;
mod functions;
mod lifetimes;
mod names;
mod outlets;
mod outline;
mod parallel;
mod setup;
mod window;
mod wire;

pub(crate) use flow::{Head, with_lifetime};
use names::{fresh, generated};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::job::{Job, Node};
use crate::{Context, print};

/// As `quote!`, with every token placed at `$span`.
macro_rules! code {
    ($span:expr => $($tokens:tt)*) => { quote::quote_spanned!($span=> $($tokens)*) };
}
use code;

impl Job {
    /// The expression that builds the job.
    pub fn expand(&self, context: &Context) -> TokenStream {
        Expander::new(self).job(&context.library)
    }

    /// The same, with the headings that `print` turns into comments.
    pub(crate) fn expand_with_headings(&self, context: &Context) -> TokenStream {
        Expander { has_headings: true, ..Expander::new(self) }.job(&context.library)
    }
}

/// The ids of the nodes that one closure runs: the job's, or those in a `union(for …)`.
type Scope = Vec<usize>;

struct Expander<'j> {
    job: &'j Job,
    /// Whether a closure says `move`, so that the job owns all its captures.
    moves: bool,
    has_headings: bool,
    /// See [`Job::has_flows`].
    has_flows: bool,
    rt: Ident,
    plan: Ident,
    batch: Ident,
    port: Ident,
    layout: Ident,
    record: Ident,
    stamp: Ident,
}

impl<'j> Expander<'j> {
    fn new(job: &'j Job) -> Self {
        let local = |name: &str| fresh(job, name.to_owned(), Span::mixed_site());
        let mut arguments = job.nodes.iter().flat_map(|node| &node.call.arguments);
        Self {
            job,
            moves: arguments.any(|bound| {
                bound.parameter.kind.is_closure() && matches!(&bound.value, syn::Expr::Closure(closure) if closure.capture.is_some())
            }),
            has_headings: false,
            has_flows: job.has_flows(),
            rt: local("rt"),
            plan: local("plan"),
            batch: local("batch"),
            port: local("port"),
            layout: local("layout"),
            record: local("record"),
            stamp: local("stamp"),
        }
    }

    fn job(&self, library: &TokenStream) -> TokenStream {
        let Self { rt, plan, .. } = self;
        let scope = self.outer_scope();
        let graph = self.section("The graph: each node has its text and its line.", self.graph());
        let (checkpoint, archiving, body) =
            (self.checkpoint_setting(), self.archiving(&scope), self.body(&scope));
        let (layout, port) = (&self.layout, &self.port);
        let ports = self.job.parallel.as_ref().map(|_| quote!(let #port = #rt::Some(#port);));
        let prelude = self
            .has_flows
            .then(|| quote!(#[allow(unused_variables)] let #layout = &*#layout; #ports));
        let body = quote!(#prelude #archiving #body);
        let job = match &self.job.parallel {
            Some(setting) => self.parallel_job(setting, &scope, &body),
            None => self.embedded_job(&scope, &body),
        };
        quote_spanned! {Span::mixed_site()=>
            {
                use #library::wiring as #rt;
                let mut #plan = #rt::plan(::core::file!());
                #graph
                #checkpoint
                #job
            }
        }
    }

    fn outer_scope(&self) -> Scope {
        (0..self.job.nodes.len()).filter(|&id| !self.job.is_in_loop(id)).collect()
    }

    fn graph(&self) -> TokenStream {
        if !self.has_flows {
            return (0..self.job.nodes.len()).map(|id| self.transformation(id)).collect();
        }
        let Self { plan, layout, .. } = self;
        let (outline, name, handles) =
            (self.outline(), self.local("outline", Span::mixed_site()), self.handles());
        let workers = self.job.parallel.iter().map(|setting| self.workers(setting));
        quote!(#outline #(#plan.set_workers(#workers);)* let #layout = #plan.lay_out(#name); #handles)
    }

    /// `plan.job(…)`, with the statements that make its state.
    fn embedded_job(&self, scope: &Scope, body: &TokenStream) -> TokenStream {
        let plan = &self.plan;
        let (branches, (setup, mut state)) = (self.setup_branches(), self.setup(scope));
        state.extend(self.branch_state());
        state.extend(self.has_flows.then(|| self.layout.clone()));
        let setup = self.section("Inputs, outputs and state, made once.", quote!(#branches #setup));
        let run = self.batch_closure(scope, None, &state, body);
        let finish = self.finish(scope, &state, None);
        let method =
            self.job_method(if self.job.checkpoint.is_some() { "checkpointed_job" } else { "job" });
        let state = self.blamed_on_values(scope, quote!((#(#state,)*)));
        let job = code! {Span::mixed_site()=>
            #plan.#method(#state, #run, #finish)
        };
        let job = self.section("A worker calls the closure for each batch.", job);
        quote!(#setup #job)
    }

    /// What a scope's closure does with one batch.
    fn body(&self, scope: &Scope) -> TokenStream {
        let choices = scope.iter().filter_map(|&id| self.choosing(id));
        let declarations = scope.iter().map(|&id| self.declaration(id)).chain(choices);
        let declarations =
            self.section("Declare the steps, from source to sink.", quote!(#(#declarations)*));
        let wiring = wire::wire(self, scope);
        quote!(#declarations #wiring)
    }

    /// Statements, under a heading if a person is to read them.
    fn section(&self, heading: &str, statements: TokenStream) -> TokenStream {
        let heading =
            (self.has_headings && !statements.is_empty()).then(|| print::heading(heading));
        quote!(#heading #statements)
    }

    /// As [`Self::finish`], where it is not known in which stage each `collect` is.
    fn finish_any_stage(&self, scope: &Scope, state: &[Ident]) -> TokenStream {
        let collects =
            Vec::from_iter(scope.iter().copied().filter(|&id| self.node(id).kind == "collect"));
        if collects.is_empty() {
            return quote!(|_| ());
        }
        let gathered = Vec::from_iter(collects.iter().map(|&id| self.state(id)));
        let results = Vec::from_iter(collects.iter().map(|&id| self.numbered("collected", id)));
        let parts = state
            .iter()
            .map(|name| if gathered.contains(name) { quote!(#name) } else { quote!(_) });
        let (rt, states) = (&self.rt, self.local("states", Span::mixed_site()));
        quote! {
            |#states| {
                #(let mut #results = ::std::vec::Vec::new();)*
                for (#(#parts,)*) in #states {
                    #(#results.append(&mut #rt::collected(#gathered));)*
                }
                (#(#results),*)
            }
        }
    }

    /// The closure that takes what `collect` has gathered out of the state. A parallel job has one
    /// for each of its `stages`.
    fn finish(&self, scope: &Scope, state: &[Ident], stages: Option<usize>) -> TokenStream {
        let collects = || scope.iter().copied().filter(|&id| self.node(id).kind == "collect");
        let mut patterns = (0..stages.unwrap_or(1)).map(|stage| {
            let here: Vec<Ident> = collects()
                .filter(|&id| self.node(id).stage == stage)
                .map(|id| self.state(id))
                .collect();
            let parts = state
                .iter()
                .map(|name| if here.contains(name) { quote!(#name) } else { quote!(_) });
            quote!((#(#parts,)*))
        });
        let pattern =
            if stages.is_some() { Some(quote!([#(#patterns),*])) } else { patterns.next() };
        let (rt, states) = (&self.rt, collects().map(|id| self.state(id)));
        match &states.map(|state| quote!(#rt::collected(#state))).collect::<Vec<_>>()[..] {
            [] => quote!(|_| ()),
            [only] => quote!(|#pattern| #only),
            results => quote!(|#pattern| (#(#results),*)),
        }
    }

    fn node(&self, id: usize) -> &'j Node {
        &self.job.nodes[id]
    }
}
