//! What users' closures may do to their captures, and where rustc reports a breach.
//!
//! Only rustc knows what a closure captures. The names found here just choose the closures that
//! are worth a check of their own, and what to underline.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure};

use super::{Expander, Scope, code, generated};
use crate::diagnostic::Place;
use crate::job::Bound;
use crate::steps::{Kind, Presence, Setup};
use crate::syntax::identifiers;

impl Expander<'_> {
    /// The runtime's check for what a closure does to its captures, and what it underlines.
    pub(super) fn capture_rule(&self, id: usize, bound: &Bound) -> Option<(&'static str, Place)> {
        let Expr::Closure(closure) = &bound.value else { return None };
        let place = self.suspect(id, closure);
        let rule = match (&self.job.parallel, &self.job.checkpoint) {
            _ if self.job.flow.is_some() => "in_flow",
            (Some(_), _) => "shared_by_workers",
            (_, Some(_)) => "not_saved",
            // The job's own closure enforces the other rules too. Nothing else enforces this one.
            _ if self.moves && closure.capture.is_none() && !bound.is_default => {
                return Some(("unchanging", place.unwrap_or(self.place_of(id, closure))));
            }
            _ => "repeatable",
        };
        Some((rule, place?))
    }

    /// The job's one closure, which holds all the others. rustc blames it for a capture that is not
    /// `Send` or does not live long enough, so it spans those that capture.
    pub(super) fn job_closure(&self, parameters: TokenStream, body: &TokenStream) -> TokenStream {
        let (start, end) = self.captures_range();
        let moves = self.moves.then(|| code!(start=> move));
        let (open, close) = (code!(start=> #moves |), code!(end=> | { #body }));
        quote!(#open #parameters #close)
    }

    /// The method that takes the job's closure. rustc underlines it along with the closure.
    pub(super) fn job_method(&self, name: &str) -> Ident {
        Ident::new(name, generated(self.captures_range().0))
    }

    /// The job's state. rustc blames all of it for a part that is not `Send`, so it spans the
    /// arguments that put the user's own values there.
    pub(super) fn blamed_on_values(&self, scope: &Scope, state: TokenStream) -> TokenStream {
        let calls = scope.iter().map(|&id| (id, &self.node(id).call));
        let mut places = calls.flat_map(|(id, call)| {
            let is_value = move |bound: &&Bound| {
                matches!(bound.parameter.kind, Kind::Value | Kind::Gated(_))
                    && bound.parameter.presence == Presence::Required
                    && call.step.setup == Setup::Operator
                    || self.hoisted(id, bound).is_some()
            };
            call.arguments.iter().filter(is_value).map(|bound| call.place.narrow(&bound.value))
        });
        let Some(first) = places.next() else { return state };
        let (start, end) = (generated(first.start), generated(places.last().unwrap_or(first).end));
        let argument = code!(end=> (#state));
        code!(start=> ::core::convert::identity #argument)
    }

    fn captures_range(&self) -> (Span, Span) {
        let suspects: Vec<Place> = self.capturing_closures().collect();
        match suspects.first().zip(suspects.last()) {
            Some((first, last)) => (first.start, last.end),
            None => (Span::mixed_site(), Span::mixed_site()),
        }
    }

    fn capturing_closures(&self) -> impl Iterator<Item = Place> {
        self.job.nodes.iter().enumerate().flat_map(move |(id, node)| {
            node.call.arguments.iter().filter_map(move |bound| match &bound.value {
                Expr::Closure(it) => self.suspect(id, it).map(|_| self.place_of(id, it)),
                _ => None,
            })
        })
    }

    /// The one variable that a closure seems to capture, or the closure if there are several.
    fn suspect(&self, id: usize, closure: &ExprClosure) -> Option<Place> {
        let mut names = Names::default();
        names.visit_expr_closure(closure);
        let mut free = names.used.iter().filter(|(name, _)| !names.bound.contains(name));
        let ((first, span), place) = (free.next()?, self.place_of(id, closure));
        Some(if free.all(|(name, _)| name == first) { Place::at(*span, place.line) } else { place })
    }

    fn place_of(&self, id: usize, closure: &ExprClosure) -> Place {
        self.node(id).call.place.narrow(closure)
    }
}

#[derive(Default)]
struct Names {
    bound: HashSet<String>,
    /// Those that may be variables. A name that is called is taken for a function's.
    used: Vec<(String, Span)>,
}

impl Names {
    fn note(&mut self, name: String, span: Span) {
        if name.starts_with(|first: char| first.is_lowercase() || first == '_') {
            self.used.push((name, span));
        }
    }

    fn visit_macro_tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_one_of = |tree: Option<&TokenTree>, marks: &str| match tree {
            Some(TokenTree::Punct(punct)) => marks.contains(punct.as_char()),
            Some(TokenTree::Group(group)) => {
                marks.contains('(') && group.delimiter() == Delimiter::Parenthesis
            }
            _ => false,
        };
        for (index, tree) in tokens.iter().enumerate() {
            let (before, after) = (tokens[..index].last(), tokens.get(index + 1));
            match tree {
                TokenTree::Group(group) => self.visit_macro_tokens(group.stream()),
                TokenTree::Ident(_) if is_one_of(before, ".:") || is_one_of(after, "(:") => {}
                _ => {
                    let names = identifiers(tree.to_token_stream());
                    names.into_iter().for_each(|name| self.note(name, tree.span()));
                }
            }
        }
    }
}

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.bound.insert(binding.ident.to_string());
        visit::visit_pat_ident(self, binding);
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        if let Some(name) = path.path.get_ident() {
            self.note(name.to_string(), name.span());
        }
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let function = Some(&*call.func).filter(|function| !matches!(function, Expr::Path(_)));
        function.into_iter().chain(&call.args).for_each(|part| self.visit_expr(part));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_macro_tokens(call.tokens.clone());
    }
}
