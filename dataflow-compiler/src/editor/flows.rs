//! The sketch of a `flow!`: each function has its real signature, and the sketch of a job as its body.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};

use super::{End, Sketcher, sketch_with};
use crate::diagnostic::Diagnostics;
use crate::expand::{Head, with_lifetime};
use crate::syntax::{Signature, StreamType};
use crate::{Context, Flow};

impl Flow {
    /// What stands for it in an editor. It also reports the flow's mistakes.
    pub fn sketch(self, context: &Context) -> TokenStream {
        let signature =
            Signature::new(&self.function.signature, context, &mut Diagnostics::default());
        // An editor does not follow event time, and the code before the body must not depend on it.
        let (library, times) = (&context.library, vec![quote!(AnyTime); signature.results.len()]);
        let item = Head::new(&self.function, &signature, &quote!(#library::wiring), times).item;

        let (of_batch, elided) =
            (signature.batch_lifetimes(), syn::Lifetime::new("'_", Span::call_site()));
        let in_body = |tokens| with_lifetime(tokens, &of_batch, &elided, false);
        let declare = |sketcher: &mut Sketcher<'_>| {
            let declarations = signature.inputs.iter().map(|(name, StreamType { record, .. })| {
                let (variable, record) =
                    (sketcher.define(name, End::Other), in_body(record.to_token_stream()));
                let stream = sketcher.placeholder();
                quote!(let #variable: #library::reference::Stream<#record> = #stream;)
            });
            declarations.collect()
        };
        let mistakes = self.job.err().map(|failure| failure.into_compile_errors());
        let job = sketch_with(in_body(self.function.body.stream()), declare, mistakes, context);
        quote!(#item { let _ = #job; #library::reference::sketch::placeholder() })
    }
}
