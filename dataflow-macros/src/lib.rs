//! The procedural macros of `dataflow-dsl`. Depend on that package, not on this one.

use dataflow_compiler::Context;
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

/// `dataflow::expand!`.
#[doc(hidden)]
#[proc_macro]
pub fn expand(body: TokenStream) -> TokenStream {
    let context = context();
    match dataflow_compiler::compile(body.into(), &context).map(|job| job.print(&context)) {
        Ok(Ok(text)) => TokenTree::from(Literal::string(&text)).into(),
        Ok(Err(not_rust)) => not_rust.into_compile_error().into(),
        Err(failure) => failure.into_compile_errors().into(),
    }
}

/// One section of `dataflow::reference`.
#[doc(hidden)]
#[proc_macro]
pub fn reference(entries: TokenStream) -> TokenStream {
    dataflow_compiler::reference(entries.into()).into()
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
