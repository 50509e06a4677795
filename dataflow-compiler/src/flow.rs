//! The functions of a `flow!`, each of which is compiled as a job is.

use proc_macro2::TokenStream;
use quote::quote;

use crate::diagnostic::{Diagnostics, Failure, Place};
use crate::syntax::{Function, Signature, parse_functions};
use crate::{Context, Job};

/// One function of a `flow!`.
pub struct Flow {
    pub(crate) function: Function,
    /// Its body, or its mistakes.
    pub job: Result<Job, Failure>,
}

/// Checks the body of a `flow!`. It fails only if that is no list of functions.
pub fn compile_flows(tokens: TokenStream, context: &Context) -> syn::Result<Vec<Flow>> {
    let flows = parse_functions(tokens)?.into_iter().map(|function| {
        let mut errors = Diagnostics::default();
        let signature = Signature::new(&function.signature, context, &mut errors);
        let name = function.signature.ident.span();
        let flow = Some((signature, Place::at(name, (context.line_of)(name))));
        let job = match errors.into_failure(None) {
            Some(failure) => Err(failure),
            None => crate::compile_body(function.body.stream(), flow, context),
        };
        Flow { function, job }
    });
    Ok(flows.collect())
}

/// Whether these tokens start as the body of a `flow!` does, and not as that of a job.
pub fn is_flow(tokens: &TokenStream) -> bool {
    let mut ahead = tokens.clone().into_iter().map(|token| token.to_string());
    let first = ahead.find(|token| token != "#" && !token.starts_with('['));
    first.is_some_and(|word| word == "pub" || word == "fn")
}

impl Flow {
    /// Its name.
    pub fn name(&self) -> &proc_macro2::Ident {
        &self.function.signature.ident
    }

    /// The function that a call of it calls, or one that reports its mistakes.
    pub fn expand(self, context: &Context) -> TokenStream {
        let failure = match self.job {
            Ok(job) => return job.expand_flow(&self.function, context, false),
            Err(failure) => failure,
        };
        // As a constant of rustc's error type it can be called in any way, and adds no errors.
        let Function { visibility, signature: syn::Signature { ident, .. }, .. } = self.function;
        let mut errors = failure.compile_errors().into_iter();
        let first = errors.next();
        quote! {
            #[allow(non_upper_case_globals, dead_code)]
            #visibility const #ident: [(); #first] = { #(#errors;)* loop {} };
        }
    }
}
