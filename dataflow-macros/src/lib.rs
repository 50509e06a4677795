//! The procedural macros of `dataflow-dsl`. Depend on that package, not on this one.

mod manual;

use dataflow_compiler::{Context, Failure, Flow, Printed};
use proc_macro::{Literal, TokenStream, TokenTree};

/// What `dataflow!` expands to. The first token is the library's `$crate`.
#[doc(hidden)]
#[proc_macro]
pub fn job(input: TokenStream) -> TokenStream {
    let mut tokens = proc_macro2::TokenStream::from(input).into_iter();
    let library = tokens.next().into_iter().collect();
    let context = Context { library, ..context() };
    if is_in_rust_analyzer() {
        return dataflow_compiler::sketch(tokens.collect(), &context).into();
    }
    match dataflow_compiler::compile(tokens.collect(), &context) {
        Ok(job) => job.expand(&context).into(),
        Err(failure) => failure.into_compile_errors().into(),
    }
}

/// What `flow!` expands to. The first token is the library's `$crate`.
#[doc(hidden)]
#[proc_macro]
pub fn flow(input: TokenStream) -> TokenStream {
    let mut tokens = proc_macro2::TokenStream::from(input).into_iter();
    let context = Context { library: tokens.next().into_iter().collect(), ..context() };
    match dataflow_compiler::compile_flows(tokens.collect(), &context) {
        Ok(flows) => {
            let expand = if is_in_rust_analyzer() { Flow::sketch } else { Flow::expand };
            flows.into_iter().map(|flow| TokenStream::from(expand(flow, &context))).collect()
        }
        Err(no_functions) => no_functions.into_compile_error().into(),
    }
}

/// `dataflow::expand!`.
#[doc(hidden)]
#[proc_macro]
pub fn expand(body: TokenStream) -> TokenStream {
    let (context, body) = (context(), body.into());
    let printed = match dataflow_compiler::is_flow(&body) {
        true => print_flows(body, &context),
        false => dataflow_compiler::compile(body, &context).map(|job| job.print(&context)),
    };
    match printed {
        Ok(Ok(text)) => TokenTree::from(Literal::string(&text)).into(),
        Ok(Err(not_rust)) => not_rust.into_compile_error().into(),
        Err(failure) => failure.into_compile_errors().into(),
    }
}

#[allow(clippy::result_large_err, reason = "only where spans carry their locations")]
fn print_flows(body: proc_macro2::TokenStream, context: &Context) -> Result<Printed, Failure> {
    let flows = match dataflow_compiler::compile_flows(body, context) {
        Ok(flows) => flows,
        Err(no_functions) => return Ok(Err(no_functions)),
    };
    let printed = flows.iter().map(|flow| flow.print(context)).collect();
    flows.into_iter().try_for_each(|flow| flow.job.map(drop)).map(|()| printed)
}

/// One section of `dataflow::reference`.
#[doc(hidden)]
#[proc_macro]
pub fn reference(entries: TokenStream) -> TokenStream {
    dataflow_compiler::reference(entries.into()).into()
}

/// The text of a page of `dataflow::manual`, given the name of its module.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(module: TokenStream) -> TokenStream {
    let text = manual::page(&module.to_string()).expect("the page and its images are in `docs/`");
    TokenTree::from(Literal::string(&text)).into()
}

/// Whether this runs in `rust-analyzer-proc-macro-srv`. `cfg(rust_analyzer)` cannot tell: it is not
/// set for a dependency from a registry, and in the user's crate rustc warns of it.
fn is_in_rust_analyzer() -> bool {
    let program = std::env::current_exe().unwrap_or_default();
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rust-analyzer"))
}

fn context() -> Context {
    let features = [
        ("checkpoint", cfg!(feature = "checkpoint")),
        ("csv", cfg!(feature = "csv")),
        ("json", cfg!(feature = "json")),
        ("kafka", cfg!(feature = "kafka")),
        ("parallel", cfg!(feature = "parallel")),
        ("parquet", cfg!(feature = "parquet")),
        ("postgres", cfg!(feature = "postgres")),
        ("zones", cfg!(feature = "zones")),
    ];
    Context {
        features: features.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect(),
        line_of: |span| span.unwrap().line() as u32,
        inside_rustc: true,
        ..Context::default()
    }
}
