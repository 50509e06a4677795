//! A lexer that keeps what `proc_macro2` drops or refuses: comments, spelling and `∪`.
//!
//! It tells only words, literals, comments, brackets and single marks apart, which is all that
//! moving text about needs.

use std::borrow::Cow;
use std::ops::Range;

use dataflow_compiler::inert_length;

use crate::source::Mistake;

/// How deep brackets may nest. Parsing recurses on them.
pub const MAX_DEPTH: usize = 256;

/// A word, a literal, a mark, or a pair of brackets with all that is between them.
pub struct Token<'t> {
    pub text: &'t str,
    pub start: usize,
    pub inner: Vec<Token<'t>>,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn opens_with(&self, bracket: char) -> bool {
        self.text.starts_with(bracket)
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !self.text.contains(['"', '\''])
    }
}

pub fn is_comment(lexeme: &str) -> bool {
    lexeme.starts_with("//") || lexeme.starts_with("/*")
}

/// A doc comment is a token too, so the white space in it counts.
pub fn is_doc_comment(lexeme: &str) -> bool {
    ["///", "//!", "/**", "/*!"].iter().any(|start| lexeme.starts_with(start))
        && !["////", "/***", "/**/"].iter().any(|start| lexeme.starts_with(start))
}

/// Each word, literal, comment and mark of `text`, with its offset.
pub fn lexemes(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_space);
        let start = text.len() - rest.len();
        let lexeme;
        (lexeme, rest) = rest.split_at(lexeme_length(rest)?);
        Some((start, lexeme))
    })
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

fn lexeme_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    if text.starts_with("//") {
        let line = text.lines().next()?;
        return Some(if is_doc_comment(line) { line } else { line.trim_end() }.len());
    }
    let prefix = usize::from(matches!(text.as_bytes(), [b'b' | b'c', b'r' | b'"' | b'\'', ..]));
    if let Some(length) = inert_length(&text[prefix..]) {
        return Some(prefix + length);
    }
    let is_in_word = |c: char| {
        c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_space(c) || c == '∪')
    };
    let rest = text.strip_prefix("r#").unwrap_or(text).trim_start_matches(is_in_word);
    Some((text.len() - rest.len()).max(first.len_utf8()))
}

/// The tokens of `text`, without its comments.
pub fn tree(text: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let unmatched = |at: usize| Mistake::new(at..at + 1, "an unmatched bracket");
    let (mut tokens, mut open) = (Vec::new(), Vec::new());
    for (at, lexeme) in lexemes(text).filter(|(_, lexeme)| !is_comment(lexeme)) {
        match lexeme {
            "(" | "[" | "{" if open.len() == MAX_DEPTH => return Err(too_deep(at..at + 1)),
            "(" | "[" | "{" => open.push((at, lexeme, std::mem::take(&mut tokens))),
            ")" | "]" | "}" => {
                let Some((start, _, outer)) = open.pop().filter(|(_, opening, _)| {
                    matches!((*opening, lexeme), ("(", ")") | ("[", "]") | ("{", "}"))
                }) else {
                    return Err(unmatched(at));
                };
                let inner = std::mem::replace(&mut tokens, outer);
                tokens.push(Token { text: &text[start..=at], start, inner });
            }
            _ => tokens.push(Token { text: lexeme, start: at, inner: Vec::new() }),
        }
    }
    open.pop().map_or(Ok(tokens), |(at, ..)| Err(unmatched(at)))
}

pub fn too_deep(bracket: Range<usize>) -> Mistake {
    Mistake::new(bracket, format_args!("brackets nest more than {MAX_DEPTH} deep"))
}

/// A script's `#!` line is not made of tokens, so spaces take its place.
pub fn without_shebang(text: &str) -> Cow<'_, str> {
    if text.strip_prefix("#!").is_none_or(|rest| rest.trim_start().starts_with('[')) {
        return text.into();
    }
    let end = text.find('\n').unwrap_or(text.len());
    (" ".repeat(end) + &text[end..]).into()
}

/// The offset of each `∪` that is in no literal or comment.
pub fn bare_unions(text: &str) -> Vec<usize> {
    if !text.contains('∪') {
        return Vec::new();
    }
    lexemes(text).filter(|&(_, lexeme)| lexeme == "∪").map(|(at, _)| at).collect()
}

/// `text` with a `|` for each of `unions`, padded so that every token keeps its offset.
pub fn with_bars(text: &str, unions: &[usize]) -> String {
    replace_unions(text, unions, "|  ")
}

/// `text` with a `|` for each bare `∪`.
pub fn without_unions(text: &str) -> String {
    replace_unions(text, &bare_unions(text), "|")
}

pub fn replace_unions(text: &str, unions: &[usize], with: &str) -> String {
    splice(text, unions.iter().map(|&at| (at..at + '∪'.len_utf8(), with)))
}

/// `text` with each range replaced. The ranges are in order, and do not overlap.
pub fn splice(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        result += &text[copied..range.start];
        result += replacement.as_ref();
        copied = range.end;
    }
    result + &text[copied..]
}
