//! The compiler of `dataflow!`, as a plain library: the macro and the command line share it.
//!
//! The phases are `syntax` (tokens to a tree), `resolve` (the tree to a [`Job`], by the table in
//! `steps`), `check` (event time and keys), `place` (workers) and `expand` (the job to Rust). Each reports all the
//! mistakes it can find, and nothing that only follows from an earlier one.
//!
//! For people to look at, `print` formats the expansion and [`outline`] lists the graph. An
//! editor gets another expansion, the [`sketch`].

mod check;
mod diagnostic;
mod duration;
mod editor;
mod expand;
mod flow;
mod job;
pub mod outline;
mod place;
mod print;
mod resolve;
mod size;
mod steps;
mod syntax;

use std::collections::HashSet;

pub use diagnostic::{Diagnostic, Failure, Place};
pub use editor::{reference, sketch};
pub use flow::{Flow, compile_flows, is_flow};
pub use job::Job;
use proc_macro2::{Span, TokenStream};

/// Every feature of the library that a job can ask for.
pub const FEATURES: &[&str] =
    &["checkpoint", "csv", "json", "kafka", "parallel", "parquet", "postgres", "zones"];

/// An expansion as text, or why its Rust does not parse.
pub type Printed = syn::Result<String>;

/// What the compiler needs to know of its caller.
pub struct Context {
    /// The path of the `dataflow` library in the user's crate.
    pub library: TokenStream,
    /// The library's enabled features.
    pub features: Vec<&'static str>,
    /// The line on which a token stands.
    pub line_of: fn(Span) -> u32,
    /// Whether rustc gets the expansion. It then reports a closure that does not parse, in its own
    /// words, and the tokens of a quoted body take their literal's span.
    pub inside_rustc: bool,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            library: quote::quote!(::dataflow),
            features: Vec::new(),
            line_of: |_| 0,
            inside_rustc: false,
        }
    }
}

/// Checks the body of a `dataflow!`, in either spelling.
#[allow(clippy::result_large_err, reason = "only where spans carry their locations")]
pub fn compile(body: TokenStream, context: &Context) -> Result<Job, Failure> {
    compile_body(body, None, context)
}

/// `flow` has the signature and the place of the name, if the body is a flow's.
#[allow(clippy::result_large_err, reason = "only where spans carry their locations")]
fn compile_body(
    mut body: TokenStream,
    flow: Option<(syntax::Signature, Place)>,
    context: &Context,
) -> Result<Job, Failure> {
    let mut errors = diagnostic::Diagnostics::default();
    let mut names = HashSet::new();
    if let Some((signature, _)) = &flow {
        // A record's lifetime is that of its batch, which has no name in the body.
        let elided = syn::Lifetime::new("'_", Span::call_site());
        body = expand::with_lifetime(body, &signature.batch_lifetimes(), &elided, false);
        let (generics, values) = (&signature.generics, &signature.values);
        let records = signature.inputs.iter().map(|(_, ty)| ty).chain(&signature.results);
        let records = records.map(|ty| &ty.record);
        names = syntax::identifiers(quote::quote!(#generics #(#values)* #(#records)*));
    }
    let body = syntax::Body::new(body, context, &mut errors);
    let tree = syntax::parse(&body.tokens, flow.is_some(), &mut errors);
    let mut job = resolve::resolve(tree, flow, context, &mut errors);
    check::check(&mut job, &mut errors);
    if job.may_be_parallel {
        place::place(&mut job);
    }
    job.user_names = &body.identifiers() | &names;
    errors.into_failure(body.quoted.filter(|_| context.inside_rustc)).map_or(Ok(job), Err)
}

/// The length of the string, character or comment at the start of `text`. A `∪` in one is not a
/// union.
pub fn inert_length(text: &str) -> Option<usize> {
    syntax::Quoted::inert_length(text)
}
