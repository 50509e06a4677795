//! From a checked job to Rust. The runtime's `wiring` module explains the code that results.

mod arguments;
mod blame;
mod checkpoint;
mod combine;
mod declare;
mod parallel;
mod setup;
mod window;
mod wire;

use proc_macro2::{Ident, Literal, Span, TokenStream};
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
    rt: Ident,
    plan: Ident,
    batch: Ident,
    shift: Ident,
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
                bound.parameter.kind.is_closure() && arguments::says_move(&bound.value)
            }),
            has_headings: false,
            rt: local("rt"),
            plan: local("plan"),
            batch: local("batch"),
            shift: local("shift"),
            record: local("record"),
            stamp: local("stamp"),
        }
    }

    fn job(&self, library: &TokenStream) -> TokenStream {
        let Self { rt, plan, .. } = self;
        let ids = 0..self.job.nodes.len();
        let scope: Scope = ids.clone().filter(|&id| !self.is_in_loop(id)).collect();

        let graph = ids.map(|id| self.transformation(id));
        let graph =
            self.section("The graph: each node has its text and its line.", quote!(#(#graph)*));
        let (checkpoint, archiving, body) =
            (self.checkpoint_setting(), self.archiving(&scope), self.body(&scope));
        let body = quote!(#archiving #body);
        let job = match &self.job.parallel {
            Some(setting) => self.parallel_job(setting, &scope, &body),
            None => self.embedded_job(&scope, &body),
        };
        quote_spanned! {Span::mixed_site()=>
            {
                use #library::wiring as #rt;
                let mut #plan = #rt::Plan::new(::core::file!());
                #graph
                #checkpoint
                #job
            }
        }
    }

    /// `plan.job(…)`, with the statements that make its state.
    fn embedded_job(&self, scope: &Scope, body: &TokenStream) -> TokenStream {
        let Self { plan, batch, .. } = self;
        let (setup, state) = self.setup(scope);
        let setup = self.section("Inputs, outputs and state, made once.", setup);
        let moves = self.moves.then(|| quote!(move));
        let finish = self.finish(scope, &state);
        let method =
            if self.job.checkpoint.is_some() { quote!(checkpointed_job) } else { quote!(job) };
        let job = code! {Span::mixed_site()=>
            #plan.#method((#(#state,)*), #moves |#batch, (#(#state,)*)| { #body }, #finish)
        };
        let job = self.section("The engine calls the closure for each batch.", job);
        quote!(#setup #job)
    }

    fn is_in_loop(&self, id: usize) -> bool {
        self.job.nodes[id..]
            .iter()
            .find_map(|node| node.each.as_ref())
            .is_some_and(|each| each.body.contains(&id))
    }

    /// What a scope's closure does with one batch.
    fn body(&self, scope: &Scope) -> TokenStream {
        let declarations = scope.iter().map(|&id| self.declaration(id));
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

    /// The closure that takes what `collect` has gathered out of the state.
    fn finish(&self, scope: &Scope, state: &[Ident]) -> TokenStream {
        let collects = scope.iter().filter(|&&id| self.node(id).kind == "collect");
        let results: Vec<Ident> = collects.map(|&id| self.state(id)).collect();
        let pattern =
            state.iter().map(|name| if results.contains(name) { quote!(#name) } else { quote!(_) });
        // Only the leader of a parallel job has gathered anything.
        let on_leader = self.job.parallel.as_ref().map(|_| quote!(.unwrap_or_default()));
        match &results[..] {
            [] => quote!(|_| ()),
            [only] => quote!(|(#(#pattern,)*)| #only #on_leader),
            _ => quote!(|(#(#pattern,)*)| (#(#results #on_leader),*)),
        }
    }

    fn node(&self, id: usize) -> &'j Node {
        &self.job.nodes[id]
    }

    /// Errors in code with this span point at the node, yet lints know that a macro wrote it.
    fn span(&self, id: usize) -> Span {
        generated(self.node(id).call.place.start)
    }

    fn local(&self, name: &str, span: Span) -> Ident {
        fresh(self.job, name.to_owned(), span)
    }

    fn numbered(&self, name: &str, id: usize) -> Ident {
        fresh(self.job, format!("{name}_{id}"), self.span(id))
    }

    /// The node's handle while the graph is built, and its operator in the closure.
    fn operator(&self, id: usize) -> Ident {
        self.numbered(self.node(id).kind, id)
    }

    fn state(&self, id: usize) -> Ident {
        self.numbered(&format!("{}_state", self.node(id).kind), id)
    }

    fn stream(&self, id: usize) -> Ident {
        match &self.node(id).name {
            Some(name) => self.numbered(&format!("{}_stream", name.trim_start_matches("r#")), id),
            None => self.numbered("records", id),
        }
    }

    /// `batch.step(id)`.
    fn step(&self, id: usize) -> TokenStream {
        let (batch, number) = (self.at(&self.batch, id), Literal::usize_unsuffixed(id));
        code!(self.span(id)=> #batch.step(#number))
    }

    /// A shared local, placed at a node so that errors about it point there.
    fn at(&self, local: &Ident, id: usize) -> Ident {
        let mut local = local.clone();
        local.set_span(self.span(id));
        local
    }
}

fn generated(place: Span) -> Span {
    Span::mixed_site().located_at(place)
}

/// Hygiene hides locals but not items, and neither in an expansion that has been printed.
fn fresh(job: &Job, mut name: String, span: Span) -> Ident {
    while job.user_names.contains(&name) {
        name.push('_');
    }
    Ident::new(&name, span)
}
