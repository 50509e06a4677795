//! The first part of a sketch: for each name, a `use` from a module that holds just the names that
//! may stand there, and that an editor therefore offers.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::{End, Value, located_at, unlinked};

pub(super) struct Names<'c> {
    library: &'c TokenStream,
    paths: TokenStream,
    /// Module number `n` holds the sources, the combiners and the first `n` streams.
    modules: Vec<TokenStream>,
    /// The variable of each stream, and how the stream ends.
    streams: HashMap<String, (Ident, End)>,
}

impl<'c> Names<'c> {
    pub fn new(library: &'c TokenStream) -> Self {
        let modules = vec![quote!(pub use #library::reference::{combiners::*, sources::*};)];
        Self { library, paths: TokenStream::new(), modules, streams: HashMap::new() }
    }

    /// Offers the items of `module`, a path in the reference, where `name` is or would be.
    pub fn offer(&mut self, module: TokenStream, name: Option<&Ident>, is_known: bool) {
        let library = self.library;
        self.add(quote!(#library::reference::#module), name, is_known);
    }

    /// Offers whatever may start a pipeline.
    pub fn operand(&mut self, name: Option<(&Ident, bool)>) {
        let module = module(self.modules.len() - 1);
        self.add(quote!(#module), name.map(|name| name.0), name.is_some_and(|name| name.1));
    }

    /// With the marker in it no name is known, so only an unknown one need lead here. Hover on a
    /// known one then shows the second part alone. `cfg` keeps an unknown one from being an error.
    fn add(&mut self, module: TokenStream, name: Option<&Ident>, is_known: bool) {
        let name = name.map(|name| if is_known { unlinked(name) } else { name.clone() });
        let name = name.map_or(quote!(*), |name| quote!(#name));
        self.paths.extend(quote!(#[cfg(false)] use #module::#name;));
    }

    pub fn define(&mut self, stream: &Ident, end: End) {
        let (library, before, name) =
            (self.library, module(self.modules.len() - 1), unlinked(stream));
        self.modules.push(quote! {
            pub use super::#before::*;
            pub const #name: #library::reference::Stream<_> = loop {};
        });
        self.streams.insert(stream.to_string(), (stream.clone(), end));
    }

    pub fn is_stream(&self, name: &str) -> bool {
        self.streams.contains_key(name)
    }

    /// A use of the stream of this name, if there is one.
    pub fn stream(&self, name: &Ident) -> Option<Value> {
        let (variable, end) = self.streams.get(&name.to_string())?;
        Some(Value { code: located_at(variable, name.span()).into_token_stream(), end: *end })
    }

    pub fn block(&self) -> TokenStream {
        let (names, Self { paths, modules, .. }) = ((0..self.modules.len()).map(module), self);
        quote!({
            #paths
            use operands::*;
            #[allow(non_upper_case_globals)]
            mod operands { #(pub mod #names { #modules })* }
        })
    }
}

fn module(streams: usize) -> Ident {
    format_ident!("operands_{streams}")
}
