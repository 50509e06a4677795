//! Mistakes in a job, and how they reach the user.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use crate::syntax::Quoted;

/// A range of tokens. Stable Rust cannot join two spans, so both ends are kept.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The first token.
    pub start: Span,
    /// The last token.
    pub end: Span,
    /// The line of the first token in its file.
    pub line: u32,
}

impl Place {
    pub(crate) fn at(span: Span, line: u32) -> Self {
        Self { start: span, end: span, line }
    }

    pub(crate) fn to(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }

    /// Narrows this place to `tokens`, which lie in it.
    pub(crate) fn narrow(self, tokens: &impl ToTokens) -> Self {
        let mut spans = tokens.to_token_stream().into_iter().map(|token| token.span());
        let Some(start) = spans.next() else { return self };
        Self { start, end: spans.last().unwrap_or(start), ..self }
    }
}

/// One mistake.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// What to underline.
    pub place: Place,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn help(&mut self, help: impl Display) {
        self.help = Some(help.to_string());
    }
}

#[derive(Default)]
pub(crate) struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn add(&mut self, place: Place, message: impl Display) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic { place, message: message.to_string(), help: None })
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn into_failure(self, quoted: Option<Quoted>) -> Option<Failure> {
        let mut diagnostics = self.0;
        diagnostics.sort_by_key(|diagnostic| diagnostic.place.line);
        (!diagnostics.is_empty()).then_some(Failure { diagnostics, quoted })
    }
}

/// The mistakes of a job that does not compile.
#[derive(Debug)]
pub struct Failure {
    /// At least one, in the order of their lines.
    pub diagnostics: Vec<Diagnostic>,
    /// The body, if rustc can underline only the literal that holds it.
    quoted: Option<Quoted>,
}

impl Failure {
    /// An expression that reports every mistake. It has rustc's error type, so nothing that uses
    /// it is reported too.
    pub fn into_compile_errors(self) -> TokenStream {
        let errors = self.compile_errors();
        quote!({ #(#errors);* })
    }

    pub(crate) fn compile_errors(&self) -> Vec<TokenStream> {
        let errors = self.diagnostics.iter().map(|Diagnostic { place, message, help }| {
            let mut message = message.clone();
            if let Some(line) = self.quoted.as_ref().and_then(|quoted| quoted.line(place.line)) {
                message += &format!("\nin: {line}");
            }
            if let Some(help) = help {
                message += &format!("\nhelp: {help}");
            }
            let arguments = quote_spanned!(place.end=> (#message));
            quote_spanned!(place.start=> ::core::compile_error! #arguments)
        });
        errors.collect()
    }
}
