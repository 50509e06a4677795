//! The tokens of a body, each with its line.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::Quoted;
use crate::Context;
use crate::diagnostic::{Diagnostics, Place};

/// How deep brackets may nest. Every phase recurses on them.
const MAX_DEPTH: usize = 64;
/// How many tokens of Rust may follow each other unbroken. syn may recurse on each.
pub(super) const MAX_RUN: usize = 512;

pub(crate) struct Token {
    pub tree: TokenTree,
    pub line: u32,
    /// The contents of a group.
    pub inner: Vec<Token>,
}

impl Token {
    pub fn place(&self) -> Place {
        Place::at(self.tree.span(), self.line)
    }

    pub fn is_punct(&self, character: char) -> bool {
        matches!(&self.tree, TokenTree::Punct(punct) if punct.as_char() == character)
    }

    pub fn is_word(&self, word: &str) -> bool {
        matches!(&self.tree, TokenTree::Ident(ident) if ident == word)
    }

    pub fn is_group(&self, delimiter: Delimiter) -> bool {
        matches!(&self.tree, TokenTree::Group(group) if group.delimiter() == delimiter)
    }

    /// Pairs each token with its line, in the order of the text.
    pub fn list(tokens: TokenStream, line_of: &mut impl FnMut(&TokenTree) -> u32) -> Vec<Self> {
        let tokens = tokens.into_iter().map(|tree| {
            let line = line_of(&tree);
            let inner = match &tree {
                TokenTree::Group(group) => Self::list(group.stream(), line_of),
                _ => Vec::new(),
            };
            Self { tree, line, inner }
        });
        tokens.collect()
    }
}

pub(crate) struct Body {
    pub tokens: Vec<Token>,
    pub quoted: Option<Quoted>,
}

impl Body {
    pub fn new(body: TokenStream, context: &Context, errors: &mut Diagnostics) -> Self {
        let place = |span: Span| Place::at(span, (context.line_of)(span));
        let literal = syn::parse2::<syn::LitStr>(body.clone()).ok();
        let quoted = literal.map(|literal| Quoted::new(&literal, place(literal.span())));
        let tokens = match &quoted {
            Some(quoted) => quoted.lex(errors),
            None => body,
        };
        let tokens = match (too_deep(tokens.clone(), MAX_DEPTH), &quoted) {
            (Some(span), _) => {
                let place = quoted
                    .as_ref()
                    .filter(|_| context.inside_rustc)
                    .map_or_else(|| place(span), Quoted::place);
                errors
                    .add(place, format_args!("brackets nest more than {MAX_DEPTH} deep here"))
                    .help("name a part with `let`, or move a closure into a function");
                Vec::new()
            }
            (None, Some(quoted)) => quoted.locate(tokens, context.inside_rustc),
            (None, None) => Token::list(tokens, &mut |tree| (context.line_of)(tree.span())),
        };
        if tokens.is_empty() && errors.count() == 0 {
            errors
                .add(place(Span::call_site()), "this job is empty")
                .help("expected a pipeline, such as `stdin -> print`");
        }
        Self { tokens, quoted }
    }

    pub fn identifiers(&self) -> HashSet<String> {
        identifiers(self.tokens.iter().map(|token| token.tree.clone()).collect())
    }
}

fn too_deep(tokens: TokenStream, depth: usize) -> Option<Span> {
    tokens.into_iter().find_map(|tree| match tree {
        TokenTree::Group(group) if depth == 0 => Some(group.span()),
        TokenTree::Group(group) => too_deep(group.stream(), depth - 1),
        _ => None,
    })
}

/// Whether `tokens`, counted on from `before`, run past [`MAX_RUN`] without a `,`, a `;` or a block.
pub(super) fn runs_too_long(tokens: TokenStream, before: usize) -> bool {
    let (mut length, mut after_name, mut in_macro) = (before, false, false);
    tokens.into_iter().any(|tree| {
        length += 1;
        let (is_too_long, is_break) = match &tree {
            TokenTree::Group(group) => (
                !in_macro && runs_too_long(group.stream(), length),
                group.delimiter() == Delimiter::Brace,
            ),
            TokenTree::Punct(punct) => (false, matches!(punct.as_char(), ',' | ';')),
            _ => (false, false),
        };
        in_macro = after_name && matches!(&tree, TokenTree::Punct(punct) if punct.as_char() == '!');
        after_name = matches!(tree, TokenTree::Ident(_));
        length = if is_break { before } else { length };
        is_too_long || length > MAX_RUN
    })
}

/// Every name that `tokens` may refer to, also from inside a format string.
pub(crate) fn identifiers(tokens: TokenStream) -> HashSet<String> {
    let mut names = HashSet::new();
    for tree in tokens {
        match tree {
            TokenTree::Ident(ident) => drop(names.insert(ident.to_string())),
            TokenTree::Group(group) => names.extend(identifiers(group.stream())),
            TokenTree::Literal(literal) => {
                let text = literal.to_string();
                let placeholders =
                    text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
                let words = placeholders
                    .flat_map(|inside| inside.split(|c: char| !c.is_alphanumeric() && c != '_'));
                names.extend(words.map(str::to_owned));
            }
            TokenTree::Punct(_) => {}
        }
    }
    names
}
