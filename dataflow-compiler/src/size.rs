//! Sizes as they are written: `512MiB`, `1.5GB`.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Lit;

use crate::duration::{replace_literals, scaled};

const UNITS: &[(&str, u64)] = &[
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
    ("KB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
];

/// `None` unless it is a whole number of bytes with a unit.
pub(crate) fn read(literal: &Lit) -> Option<u64> {
    scaled(literal, UNITS).flatten()
}

/// Replaces each `512MiB` in `tokens` by its number of bytes, as a `u64`.
pub(crate) fn rewrite(tokens: TokenStream) -> TokenStream {
    replace_literals(tokens, &|literal| {
        let mut bytes = proc_macro2::Literal::u64_suffixed(read(literal)?);
        bytes.set_span(literal.span());
        Some(bytes.into_token_stream())
    })
}
