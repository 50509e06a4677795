//! The Rust expressions between a step's parentheses.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Expr, Pat, PatIdent, Token};

use super::tree::Argument;

/// Splits and parses arguments. One that does not parse keeps its tokens, up to the next option.
pub(super) fn parse_arguments(tokens: TokenStream) -> Vec<Argument> {
    let all = |input: ParseStream<'_>| {
        let mut arguments = Vec::new();
        while !input.is_empty() {
            arguments.push(argument(input)?);
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(arguments)
    };
    all.parse2(tokens.clone()).unwrap_or_else(|error| {
        vec![Argument { name: None, value: Expr::Verbatim(tokens), syntax_error: Some(error) }]
    })
}

fn argument(input: ParseStream<'_>) -> syn::Result<Argument> {
    let name = option_name(input.fork()).then(|| input.parse::<Ident>()).transpose()?;
    if name.is_some() {
        input.parse::<Token![=]>()?;
    }
    let attempt = input.fork();
    let error = match attempt.parse::<Expr>() {
        Ok(value) if attempt.is_empty() || attempt.peek(Token![,]) => {
            input.advance_to(&attempt);
            return Ok(Argument { name, value: unwrapped(value), syntax_error: None });
        }
        Ok(Expr::Path(option)) if attempt.peek(Token![:]) => {
            attempt.error(format_args!("an option is written `{} = …`", option.to_token_stream()))
        }
        Ok(_) => attempt.error("expected `,` between arguments"),
        Err(error) => error,
    };
    let mut tokens = TokenStream::new();
    while !input.is_empty() && !is_before_option(input.fork()) {
        tokens.extend([input.parse::<proc_macro2::TokenTree>()?]);
    }
    Ok(Argument { name, value: Expr::Verbatim(tokens), syntax_error: Some(error) })
}

fn option_name(ahead: syn::parse::ParseBuffer<'_>) -> bool {
    ahead.parse::<Ident>().is_ok() && ahead.peek(Token![=]) && !ahead.peek(Token![==])
}

fn is_before_option(ahead: syn::parse::ParseBuffer<'_>) -> bool {
    ahead.parse::<Token![,]>().is_ok() && option_name(ahead)
}

/// Looks through the invisible group that `macro_rules!` puts around an `$argument`.
fn unwrapped(value: Expr) -> Expr {
    match value {
        Expr::Group(group) => unwrapped(*group.expr),
        value => value,
    }
}

/// The variables that a pattern binds.
pub(crate) fn bindings(pattern: &Pat) -> Vec<Ident> {
    struct Bindings(Vec<Ident>);

    impl Visit<'_> for Bindings {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            self.0.push(binding.ident.clone());
            visit::visit_pat_ident(self, binding);
        }
    }

    let mut bindings = Bindings(Vec::new());
    bindings.visit_pat(pattern);
    bindings.0
}
