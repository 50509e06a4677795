//! Finds the calls of `dataflow!` in a file. It looks at tokens, so it sees into other macros.

use std::ops::{Range, RangeInclusive};

use dataflow_compiler::Place;
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};

use crate::quoted::Offsets;
use crate::source::Mistake;
use crate::tokens::{self, MAX_DEPTH};

/// One call of the macro.
pub struct Call {
    pub body: TokenStream,
    /// If the body is a flow's: all of its function.
    pub function: Option<TokenStream>,
    pub lines: RangeInclusive<usize>,
    /// The bytes from the macro's name to its closing bracket.
    pub range: Range<usize>,
    /// The bytes from its opening bracket to its closing one.
    pub brackets: Range<usize>,
    /// Where a `∪` stands outside any string. `body` has a `|` for each.
    pub bare_unions: Vec<usize>,
    /// Whether another macro fills in parts of it.
    pub is_template: bool,
    /// Whether the macro is `expand!`.
    pub is_expand: bool,
    /// Whether a `#[rustfmt::skip]` covers it.
    pub is_skipped: bool,
    /// Any token of its file.
    in_file: Option<Span>,
    quoted: Option<Offsets>,
}

impl Call {
    /// A call whose body is all of `text`, in which `∪` may stand.
    pub fn of_body(text: &str) -> Self {
        Self {
            body: TokenTree::from(Literal::string(text)).into(),
            function: None,
            lines: 1..=1,
            range: 0..text.len(),
            brackets: 0..text.len(),
            bare_unions: Vec::new(),
            is_template: false,
            is_expand: false,
            is_skipped: false,
            in_file: None,
            quoted: Some(Offsets::verbatim(text, 0)),
        }
    }

    fn new(name: &Ident, body: &Group, scope: Scope, is_expand: bool) -> Self {
        let literal = syn::parse2::<syn::LitStr>(body.stream()).ok();
        Self {
            body: body.stream(),
            function: None,
            lines: name.span().start().line..=body.span().end().line,
            range: name.span().byte_range().start..body.span().byte_range().end,
            brackets: body.span().byte_range(),
            bare_unions: Vec::new(),
            is_template: scope.is_template && has_placeholder(body.stream()),
            is_expand,
            is_skipped: scope.is_skipped,
            in_file: Some(name.span()),
            quoted: literal.map(|literal| {
                let start = literal.span().byte_range().start;
                Offsets::of_literal(&literal.token().to_string(), &literal.value(), start)
            }),
        }
    }

    /// One for each function in the brackets of a `flow!`.
    fn of_flows(functions: &Group, scope: Scope, is_expand: bool) -> Vec<Self> {
        let tokens = Vec::from_iter(functions.stream());
        let is_body = |tree: &TokenTree| matches!(tree, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
        let calls = tokens.split_inclusive(is_body).filter_map(|function| {
            let [.., TokenTree::Group(body)] = function else { return None };
            let keyword = function.iter().find_map(|tree| match tree {
                TokenTree::Ident(word) if word == "fn" => Some(word),
                _ => None,
            });
            let mut call = Self::new(keyword?, body, scope, is_expand);
            let function = TokenStream::from_iter(function.iter().cloned());
            call.is_template = scope.is_template && has_placeholder(function.clone());
            Some(Self { function: Some(function), ..call })
        });
        calls.collect()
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

/// A file's tokens, and its calls in the order of the text.
pub fn calls(text: &str) -> Result<(TokenStream, Vec<Call>), Mistake> {
    let stray = |range| Mistake::new(range, "an unmatched bracket or quote, or a stray symbol");
    let text = tokens::without_shebang(text);
    let unions = tokens::bare_unions(&text);
    let file = tokens::with_bars(&text, &unions)
        .parse::<TokenStream>()
        .map_err(|error| stray(error.span().byte_range()))?;
    let mut finder = Finder {
        names: vec![("dataflow".to_owned(), false)],
        macros: Vec::new(),
        imports_flow: false,
    };
    finder.search(file.clone(), Scope::default())?;
    let ours = finder.macros.iter().filter_map(|(name, body, scope, is_in_library)| {
        let has_functions = dataflow_compiler::is_flow(&body.stream());
        if name == "flow" && has_functions && (*is_in_library || finder.imports_flow) {
            return Some(Call::of_flows(body, *scope, false));
        }
        let named = finder.names.iter().find(|(ours, _)| name == ours);
        let is_expand = named.map(|&(_, is_expand)| is_expand);
        let is_expand = is_expand.or((*is_in_library && name == "expand").then_some(true))?;
        Some(match is_expand && has_functions {
            true => Call::of_flows(body, *scope, true),
            false => vec![Call::new(name, body, *scope, is_expand)],
        })
    });
    let mut calls: Vec<Call> = ours.flatten().collect();
    calls.sort_by_key(|call| call.range.start);
    for at in unions {
        let earlier = calls.partition_point(|call| call.range.start < at);
        let innermost = calls[..earlier].iter_mut().rfind(|call| call.brackets.contains(&at));
        innermost.ok_or_else(|| stray(at..at + 1))?.bare_unions.push(at);
    }
    Ok((file, calls))
}

/// The index of the innermost job that has `line`.
pub fn at_line(calls: &[Call], line: usize, file: &str) -> Result<usize, String> {
    calls.iter().rposition(|call| call.lines.contains(&line)).ok_or_else(|| {
        let starts = calls.iter().map(|call| *call.lines.start());
        let advice = match starts.min_by_key(|start| start.abs_diff(line)) {
            Some(nearest) => format!("the nearest is at {file}:{nearest}"),
            None => "the file has none".to_owned(),
        };
        format!("no `dataflow!` at {file}:{line}; {advice}")
    })
}

struct Finder {
    /// The names that our macros have anywhere in the file, and whether each is `expand!`. Other
    /// crates have an `expand!` too, so that name counts only once it is imported from ours.
    names: Vec<(String, bool)>,
    /// Every call of any macro, and whether `dataflow::` comes before it.
    macros: Vec<(Ident, Group, Scope, bool)>,
    imports_flow: bool,
}

/// What surrounds a token.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: usize,
    is_template: bool,
    is_skipped: bool,
    /// Whether it is in the braces of `use dataflow::{…}`.
    is_import: bool,
}

impl Finder {
    fn search(&mut self, tokens: TokenStream, outer: Scope) -> Result<(), Mistake> {
        use TokenTree::{Group, Ident, Punct};
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut skipped_until = 0;
        for end in 1..=tokens.len() {
            let is_in_library = |length: usize| {
                let before = &tokens[..end - length];
                outer.is_import
                    || matches!(before, [.., Ident(name), Punct(_), Punct(colon)]
                        if name == "dataflow" && colon.as_char() == ':')
            };
            let mut scope = Scope {
                depth: outer.depth + 1,
                is_skipped: outer.is_skipped || end <= skipped_until,
                is_import: is_in_library(1),
                ..outer
            };
            self.imports_flow |= scope.is_import
                && (matches!(&tokens[end - 1], Ident(name) if name == "flow")
                    || matches!(&tokens[end - 1], Punct(star) if star.as_char() == '*'));
            match &tokens[..end] {
                [.., Group(group)] if outer.depth == MAX_DEPTH => {
                    return Err(tokens::too_deep(group.span_open().byte_range()));
                }
                [.., Ident(name), Ident(word), Ident(alias)]
                    if word == "as"
                        && (name == "dataflow" || (name == "expand" && is_in_library(3))) =>
                {
                    self.names.push((alias.to_string(), name == "expand"));
                }
                [.., Ident(name), Punct(bang), Group(body)] if bang.as_char() == '!' => {
                    self.macros.push((name.clone(), body.clone(), scope, is_in_library(3)));
                    scope.is_template |=
                        name == "quote" || name == "quote_spanned" || name == "parse_quote";
                }
                [.., Ident(name), Punct(_), Ident(_), Group(_)] if name == "macro_rules" => {
                    scope.is_template = true;
                }
                [.., Punct(mark), Group(attribute)] if says_skip(attribute) => match mark.as_char()
                {
                    '!' => skipped_until = tokens.len(),
                    '#' => skipped_until = skipped_until.max(end + item_length(&tokens[end..])),
                    _ => {}
                },
                [.., last] if scope.is_import && ["expand", "*"].contains(&&*last.to_string()) => {
                    let is_renamed_or_called = tokens
                        .get(end)
                        .is_some_and(|next| ["as", "!"].contains(&&*next.to_string()));
                    if !is_renamed_or_called {
                        self.names.push(("expand".to_owned(), true));
                    }
                }
                _ => {}
            }
            if let Group(group) = &tokens[end - 1] {
                self.search(group.stream(), scope)?;
            }
        }
        Ok(())
    }
}

/// Whether these are the brackets of `rustfmt::skip` or `rustfmt::skip::macros(dataflow)`, which a
/// `cfg_attr` may hold.
fn says_skip(attribute: &Group) -> bool {
    let first = attribute.stream().into_iter().next();
    matches!(first, Some(TokenTree::Ident(name)) if name == "rustfmt" || name == "cfg_attr")
        && attribute.to_string().replace(' ', "").split_once("rustfmt::skip").is_some_and(
            |(_, rest)| {
                !rest.starts_with("::") || rest.contains("dataflow") || rest.contains("expand")
            },
        )
}

/// How many of `tokens` make up the item or statement that they start with.
fn item_length(tokens: &[TokenTree]) -> usize {
    // A `let` goes on to its `;`, whatever braces it has. Attributes may come before it.
    let mut is_let = false;
    let last = tokens.iter().enumerate().position(|(index, token)| match token {
        TokenTree::Punct(mark) => mark.as_char() == ';',
        TokenTree::Ident(word) => {
            is_let |=
                word == "let" && (index == 0 || matches!(tokens[index - 1], TokenTree::Group(_)));
            false
        }
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace && !is_let => {
            match tokens.get(index + 1) {
                Some(TokenTree::Punct(mark)) => !matches!(mark.as_char(), '.' | '?' | '='),
                Some(TokenTree::Ident(word)) => word != "else",
                _ => true,
            }
        }
        _ => false,
    });
    last.map_or(tokens.len(), |index| index + 1)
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
