//! The parser's place among the tokens, and its ways to take them. `parser.rs` has the grammar.

use proc_macro2::{Delimiter, TokenStream};

use super::tokens::{MAX_RUN, Token, runs_too_long};
use crate::diagnostic::{Diagnostic, Diagnostics, Place};

pub(super) struct Parser<'t, 'e> {
    /// Reversed, so that the next token is the last.
    pub(super) rest: Vec<&'t Token>,
    pub(super) previous: Place,
    pub(super) errors: &'e mut Diagnostics,
}

impl<'t, 'e> Parser<'t, 'e> {
    pub(super) fn new(tokens: &'t [Token], before: Place, errors: &'e mut Diagnostics) -> Self {
        Self { rest: tokens.iter().rev().collect(), previous: before, errors }
    }

    pub(super) fn inside(&mut self, group: &'t Token) -> Parser<'t, '_> {
        Parser::new(&group.inner, group.place(), self.errors)
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// Whether the tokens ahead are these punctuation marks.
    pub(super) fn sees(&self, marks: &str) -> bool {
        let mut ahead = self.rest.iter().rev();
        marks.chars().all(|mark| ahead.next().is_some_and(|token| token.is_punct(mark)))
    }

    pub(super) fn next_if(&mut self, accept: impl FnOnce(&Token) -> bool) -> Option<&'t Token> {
        let token = self.rest.pop_if(|token| accept(token))?;
        self.previous = token.place();
        Some(token)
    }

    pub(super) fn eat(&mut self, mark: char) -> bool {
        self.next_if(|token| token.is_punct(mark)).is_some()
    }

    pub(super) fn eat_all(&mut self, marks: &str) -> bool {
        self.sees(marks) && marks.chars().all(|mark| self.eat(mark))
    }

    pub(super) fn take_until(&mut self, mut stop: impl FnMut(&Self) -> bool) -> TokenStream {
        let mut tokens = TokenStream::new();
        while !stop(self)
            && let Some(token) = self.next_if(|_| true)
        {
            tokens.extend([token.tree.clone()]);
        }
        tokens
    }

    /// Opens the invisible groups that `macro_rules!` puts around a `$fragment`.
    pub(super) fn open_fragments(&mut self) {
        while let Some(group) = self.next_if(|token| token.is_group(Delimiter::None)) {
            self.rest.extend(group.inner.iter().rev());
        }
    }

    pub(super) fn expected(&mut self, what: &str) -> &mut Diagnostic {
        match self.rest.last() {
            Some(token) => {
                let found = super::shorten(&token.tree.to_string());
                self.errors.add(token.place(), format_args!("expected {what}, found `{found}`"))
            }
            None => self.errors.add(self.previous, format_args!("expected {what} after this")),
        }
    }

    pub(super) fn rust<P: syn::parse::Parser>(
        &mut self,
        parser: P,
        tokens: TokenStream,
    ) -> Option<P::Output> {
        let (tokens, place) = (self.within_limit(tokens)?, self.previous);
        parser.parse2(tokens).map_err(|error| self.errors.add(place, error)).ok()
    }

    pub(super) fn within_limit(&mut self, rust: TokenStream) -> Option<TokenStream> {
        if runs_too_long(rust.clone(), 0) {
            let message = format!("an expression here is more than {MAX_RUN} tokens long");
            self.errors
                .add(self.previous.narrow(&rust), message)
                .help("split it into statements, or move it into a function");
            return None;
        }
        Some(rust)
    }
}
