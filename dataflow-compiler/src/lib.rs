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
mod job;
pub mod outline;
mod place;
mod print;
mod resolve;
mod size;
mod steps;
mod syntax;

pub use diagnostic::{Diagnostic, Failure, Place};
pub use editor::{reference, sketch};
pub use job::Job;
use proc_macro2::{Span, TokenStream};

/// Every feature of the library that a job can ask for.
pub const FEATURES: &[&str] =
    &["checkpoint", "csv", "json", "kafka", "parallel", "parquet", "postgres", "zones"];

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
    let mut errors = diagnostic::Diagnostics::default();
    let body = syntax::Body::new(body, context, &mut errors);
    let tree = syntax::parse(&body.tokens, &mut errors);
    let mut job = resolve::resolve(tree, context, &mut errors);
    check::check(&mut job, &mut errors);
    if job.parallel.is_some() {
        place::place(&mut job);
    }
    job.user_names = body.identifiers();
    errors.into_failure(body.quoted.filter(|_| context.inside_rustc)).map_or(Ok(job), Err)
}

/// The length of the string, character or comment at the start of `text`. A `∪` in one is not a
/// union.
pub fn inert_length(text: &str) -> Option<usize> {
    syntax::Quoted::inert_length(text)
}
