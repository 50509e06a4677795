//! The quoted spelling: a body that is one string literal, in which `∪` means union.

use proc_macro2::{Group, Span, TokenStream, TokenTree};

use super::tokens::Token;
use crate::diagnostic::{Diagnostics, Place};

#[derive(Debug)]
pub(crate) struct Quoted {
    text: String,
    /// `text` with its strings, characters and comments blanked out, byte for byte.
    code: String,
    literal: Place,
}

impl Quoted {
    pub fn new(literal: &syn::LitStr, place: Place) -> Self {
        let text = literal.value();
        Self { code: blank_out(&text), text, literal: place }
    }

    pub fn inert_length(text: &str) -> Option<usize> {
        inert_length(text)
    }

    pub fn place(&self) -> Place {
        self.literal
    }

    /// The text of a line of the file, if the body has more than that line.
    pub fn line(&self, line: u32) -> Option<&str> {
        let index = line.checked_sub(self.literal.line)?;
        self.text
            .lines()
            .nth(index as usize)
            .map(str::trim)
            .filter(|line| !line.is_empty() && self.text.contains('\n'))
    }

    /// Each `∪` becomes one `|`, so every token keeps its line and column.
    pub fn lex(&self, errors: &mut Diagnostics) -> TokenStream {
        let is_union =
            |offset: usize| self.code.get(offset..).is_some_and(|rest| rest.starts_with('∪'));
        let source: String =
            self.text.char_indices().map(|(at, c)| if is_union(at) { '|' } else { c }).collect();
        source.parse().unwrap_or_else(|_| {
            self.report_lexing(errors);
            TokenStream::new()
        })
    }

    fn report_lexing(&self, errors: &mut Diagnostics) {
        let is_foreign = |c: char| {
            matches!(c, '`' | '\\')
                || !(c.is_ascii() || c.is_alphanumeric() || c.is_whitespace() || c == '∪')
        };
        let mut lines = self.code.lines().zip(self.literal.line..);
        match lines.find_map(|(text, line)| text.chars().find(|&c| is_foreign(c)).zip(Some(line))) {
            Some((symbol, line)) => errors
                .add(Place { line, ..self.literal }, format_args!("unknown symbol `{symbol}`"))
                .help("a union is written `∪` or `|`, and steps are joined by `->`"),
            None => errors
                .add(self.literal, "this body is not made of Rust's tokens")
                .help("look for a bracket, a quote or a comment that is not closed"),
        }
    }

    /// Finds the lexed tokens' lines. With `respan`, they take the literal's span, by which they
    /// see the user's locals.
    pub fn locate(&self, mut tokens: TokenStream, respan: bool) -> Vec<Token> {
        if respan {
            tokens = with_span(tokens, self.literal.start);
        }
        let (mut rest, mut line) = (self.code.as_str(), self.literal.line);
        // Only the lines of names are shown, and a name is never found after its true place.
        Token::list(tokens, &mut |tree| {
            if let TokenTree::Ident(ident) = tree
                && let Some((skipped, after)) = rest.split_once(&ident.to_string())
            {
                line += skipped.matches('\n').count() as u32;
                rest = after;
            }
            line
        })
    }
}

/// A name after `.` or `::` is no local, so it can be marked as the macro's. rustc then does not
/// offer to replace it, and with it the whole literal, by a similar name.
fn with_span(tokens: TokenStream, span: Span) -> TokenStream {
    // These mean something else in the macro's edition than they may in the user's.
    const BY_EDITION: [&str; 2] = ["gen", "into_iter"];
    let mut marks = String::new();
    let respanned = tokens.into_iter().map(|mut tree| {
        if let TokenTree::Group(group) = &tree {
            tree = Group::new(group.delimiter(), with_span(group.stream(), span)).into();
        }
        let is_member = (marks.ends_with('.') && !marks.ends_with("..") || marks.ends_with("::"))
            && matches!(&tree, TokenTree::Ident(name) if BY_EDITION.iter().all(|it| name != it));
        match &tree {
            TokenTree::Punct(mark) => marks.push(mark.as_char()),
            _ => marks.clear(),
        }
        tree.set_span(if is_member { Span::mixed_site().located_at(span) } else { span });
        tree
    });
    respanned.collect()
}

fn blank_out(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    while let Some(first) = text[code.len()..].chars().next() {
        let rest = &text[code.len()..];
        match inert_length(rest) {
            Some(length) => code.extend(
                rest.bytes().take(length).map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
            ),
            None => code.push(first),
        }
    }
    code
}

/// The length of the string, character or comment at the start of `text`.
fn inert_length(text: &str) -> Option<usize> {
    let until = |end: &str, from: usize| {
        text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
    };
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(until("\n", 2)),
        [b'/', b'*', ..] => Some(block_comment_length(text.as_bytes())),
        [b'"', ..] | [b'\'', b'\\', ..] => Some(escaped_length(text.as_bytes())),
        // Without a closing quote, it is a lifetime.
        [b'\'', ..] => text.char_indices().nth(2).filter(|&(_, c)| c == '\'').map(|(at, _)| at + 1),
        [b'r', rest @ ..] => {
            let hashes = rest.iter().take_while(|&&byte| byte == b'#').count();
            (rest.get(hashes) == Some(&b'"'))
                .then(|| until(&format!("\"{}", "#".repeat(hashes)), hashes + 2))
        }
        _ => None,
    }
}

fn escaped_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

fn block_comment_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while at < text.len() && depth > 0 {
        (at, depth) = match text[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}
