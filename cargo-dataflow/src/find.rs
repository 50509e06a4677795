//! Finds the calls of `dataflow!` in a file. It looks at tokens, so it sees into other macros.

use std::ops::{Range, RangeInclusive};

use dataflow_compiler::Place;
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};

use crate::quoted::Offsets;

/// How deep a file's brackets may nest. Parsing recurses on them.
pub const MAX_DEPTH: usize = 256;

/// One call of the macro.
pub struct Call {
    pub body: TokenStream,
    pub lines: RangeInclusive<usize>,
    /// The bytes from the macro's name to its closing bracket.
    pub range: Range<usize>,
    /// Whether another macro fills in parts of it.
    pub is_template: bool,
    /// Any token of its file.
    in_file: Option<Span>,
    quoted: Option<Offsets>,
}

impl Call {
    /// A call whose body is all of `text`, in which `∪` may stand.
    pub fn of_body(text: &str) -> Self {
        Self {
            body: TokenTree::from(Literal::string(text)).into(),
            lines: 1..=1,
            range: 0..text.len(),
            is_template: false,
            in_file: None,
            quoted: Some(Offsets::verbatim(text, 0)),
        }
    }

    fn new(name: &Ident, body: &Group, in_template: bool) -> Self {
        let literal = syn::parse2::<syn::LitStr>(body.stream()).ok();
        Self {
            body: body.stream(),
            lines: name.span().start().line..=body.span().end().line,
            range: name.span().byte_range().start..body.span().byte_range().end,
            is_template: in_template && has_placeholder(body.stream()),
            in_file: Some(name.span()),
            quoted: literal.map(|literal| {
                let start = literal.span().byte_range().start;
                Offsets::of_literal(&literal.token().to_string(), &literal.value(), start)
            }),
        }
    }

    /// The bytes of the source at which the compiler points.
    pub fn locate(&self, place: Place) -> Range<usize> {
        match (self.bytes(place.start), self.bytes(place.end)) {
            (Some(first), Some(last)) => first.start..last.end.max(first.end),
            _ => self.range.clone(),
        }
    }

    fn bytes(&self, span: Span) -> Option<Range<usize>> {
        // Only spans of the same text can be joined.
        let is_beside = |other: Span| other.join(span).is_some();
        if self.in_file.is_some_and(is_beside) {
            return Some(span.byte_range());
        }
        let offsets = self.quoted.as_ref().filter(|_| !is_beside(Span::call_site()))?;
        Some(offsets.get(span.start())?..offsets.get(span.end())?)
    }
}

/// The calls in the order of the text, or the bracket that nests too deep.
pub fn calls(file: &TokenStream) -> Result<Vec<Call>, Span> {
    let mut finder = Finder { names: vec!["dataflow".to_owned()], macros: Vec::new() };
    finder.search(file.clone(), 0, false)?;
    let Finder { names, macros } = finder;
    let ours = macros.iter().filter(|(name, ..)| names.iter().any(|ours| name == ours));
    Ok(ours.map(|(name, body, in_template)| Call::new(name, body, *in_template)).collect())
}

struct Finder {
    /// The macro's name, and those that `use … as` gives it anywhere in the file.
    names: Vec<String>,
    /// Every call of any macro, and whether it stands in a template.
    macros: Vec<(Ident, Group, bool)>,
}

impl Finder {
    fn search(&mut self, tokens: TokenStream, depth: usize, in_template: bool) -> Result<(), Span> {
        use TokenTree::{Group, Ident, Punct};
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        for end in 1..=tokens.len() {
            let starts_template = match &tokens[..end] {
                [.., Group(group)] if depth == MAX_DEPTH => return Err(group.span_open()),
                [.., Ident(name), Ident(word), Ident(alias)]
                    if name == "dataflow" && word == "as" =>
                {
                    self.names.push(alias.to_string());
                    false
                }
                [.., Ident(name), Punct(bang), Group(body)] if bang.as_char() == '!' => {
                    self.macros.push((name.clone(), body.clone(), in_template));
                    name == "quote" || name == "quote_spanned" || name == "parse_quote"
                }
                [.., Ident(name), Punct(_), Ident(_), Group(_)] => name == "macro_rules",
                _ => false,
            };
            if let Group(group) = &tokens[end - 1] {
                self.search(group.stream(), depth + 1, in_template || starts_template)?;
            }
        }
        Ok(())
    }
}

/// Whether `tokens` hold a `$name` or a `#name`, or a repetition of either.
fn has_placeholder(tokens: TokenStream) -> bool {
    let mut follows_sign = false;
    tokens.into_iter().any(|tree| {
        let is_sign =
            matches!(&tree, TokenTree::Punct(sign) if matches!(sign.as_char(), '$' | '#'));
        let is_marked = std::mem::replace(&mut follows_sign, is_sign);
        match tree {
            TokenTree::Ident(_) => is_marked,
            TokenTree::Group(group) => {
                (is_marked && group.delimiter() == Delimiter::Parenthesis)
                    || has_placeholder(group.stream())
            }
            _ => false,
        }
    })
}
