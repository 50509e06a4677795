//! One job in its file: takes its body out of the brackets or quotes, and puts it back formatted.

use std::ops::Range;

use super::layout::Layout;
use super::parse;
use super::rustfmt::Rustfmt;
use super::style::Style;
use super::tree::Rust;
use crate::find::Call;
use crate::quoted::Offsets;
use crate::source::Mistake;
use crate::tokens;

pub struct Job {
    /// The bytes that formatting replaces: the literal, or else the brackets and what they hold.
    pub range: Range<usize>,
    /// The body's text, without escapes.
    pub body: String,
    pub spelling: Spelling,
    /// How many jobs it stands in.
    pub depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Tokens,
    Quoted,
    /// A body alone, as `-e` gives it.
    Bare,
}

impl Job {
    pub fn list(calls: &[Call], text: &str) -> Vec<Self> {
        let mut enclosing_ends = Vec::new();
        let jobs = calls.iter().map(|call| {
            enclosing_ends.retain(|&end| end > call.range.start);
            let depth = enclosing_ends.len();
            enclosing_ends.push(call.range.end);
            let brackets = call.brackets.clone();
            let (range, body, spelling) = match syn::parse2::<syn::LitStr>(call.body.clone()) {
                Ok(literal) => (literal.span().byte_range(), literal.value(), Spelling::Quoted),
                Err(_) => (
                    brackets.clone(),
                    text[brackets.start + 1..brackets.end - 1].to_owned(),
                    Spelling::Tokens,
                ),
            };
            Self { range, body, spelling, depth }
        });
        jobs.collect()
    }

    pub fn bare(text: &str) -> Self {
        Self { range: 0..text.len(), body: text.to_owned(), spelling: Spelling::Bare, depth: 0 }
    }

    /// Finds the first mistake of syntax, as bytes of the file's `text`.
    pub fn check(&self, text: &str) -> Result<(), Mistake> {
        let checked = parse::body(&self.body).and_then(|(_, rust)| {
            rust.iter().try_for_each(|rust| rust.check(&self.body))?;
            self.check_doc_comments(&rust)
        });
        checked.map_err(|Mistake { range, cause }| {
            let locate = |at: usize| match self.spelling {
                Spelling::Bare => at.min(self.body.trim_end().len()),
                Spelling::Tokens => self.range.start + 1 + at,
                Spelling::Quoted => {
                    let offsets = Offsets::of_literal(
                        &text[self.range.clone()],
                        &self.body,
                        self.range.start,
                    );
                    offsets
                        .after(&self.body[..self.body.ceil_char_boundary(at)])
                        .unwrap_or(self.range.start)
                }
            };
            Mistake { range: locate(range.start)..locate(range.end), cause }
        })
    }

    /// A doc comment is a token, which the macro takes only in `rust`.
    fn check_doc_comments(&self, rust: &[Rust]) -> Result<(), Mistake> {
        let stray = tokens::lexemes(&self.body).find(|(at, lexeme)| {
            tokens::is_doc_comment(lexeme) && !rust.iter().any(|rust| rust.range.contains(at))
        });
        stray.map_or(Ok(()), |(at, comment)| {
            let cause = "a doc comment cannot stand here; write `//` or `/*`";
            Err(Mistake::new(at..at + comment.len(), cause))
        })
    }

    /// What replaces `range` in `text`, where `before` is the new text that leads up to it.
    pub fn format(&self, text: &str, before: &str, rustfmt: &mut Rustfmt) -> Option<String> {
        let (tree, _) =
            parse::body(&self.body).ok().filter(|(tree, _)| !tree.statements.is_empty())?;
        let (written, style) = (&text[self.range.clone()], rustfmt.style);
        let (open, close) = match self.spelling {
            Spelling::Bare => {
                let block = Layout::new(&self.body, rustfmt, false).block(&tree, 0);
                return Some(format!("{}\n", block.trim_start()));
            }
            Spelling::Tokens if written.starts_with('{') && before.ends_with('!') => (" {", "}"),
            Spelling::Tokens => (&written[..1], &written[written.len() - 1..]),
            Spelling::Quoted => (&written[..=written.find('"')?], &written[written.rfind('"')?..]),
        };
        let is_escaped = open == "\"";
        let mut layout = Layout::new(&self.body, rustfmt, is_escaped);

        // A body that starts on a new line stays there. Were it pulled up, rustfmt would join the
        // lines around it, and might leave it no room.
        let is_block = self.body.chars().take_while(|c| c.is_whitespace()).any(|c| c == '\n');
        let padding = if close == "}" { " " } else { "" };
        let closers =
            text[self.range.end..].bytes().take_while(|byte| b")]};,?".contains(byte)).count();
        let taken = style.column(before) + open.len() + 2 * padding.len() + close.len() + closers;
        let body = match (!is_block).then(|| layout.inline(&tree, taken)).flatten() {
            Some(line) => format!("{padding}{line}{padding}"),
            None => {
                let outer = style.indent_at_end(before);
                let starts_line =
                    self.spelling == Spelling::Quoted && style.column(before) == outer;
                let inner = if starts_line { outer } else { outer + style.tab };
                let block = move_comments_off_strings(&layout.block(&tree, inner), style);
                format!("{block}\n{}", style.indentation(outer))
            }
        };
        match is_escaped {
            true if body == self.body => None,
            true => Some(format!("{open}{}{close}", escape(&body))),
            false => Some(format!("{open}{body}{close}")),
        }
    }
}

/// Moves each comment off a line that starts inside a string. rustfmt takes such a line's spaces
/// for the body's indentation, and moves the whole body to the right each time that it runs.
fn move_comments_off_strings(body: &str, style: Style) -> String {
    let (mut string_indent, mut previous_end) = (None, 0);
    let edits = tokens::lexemes(body).filter_map(|(start, lexeme)| {
        let space = std::mem::replace(&mut previous_end, start + lexeme.len())..start;
        string_indent.take_if(|_| body[space.clone()].contains('\n'));
        if tokens::is_comment(lexeme) {
            return Some((space, format!("\n{}", style.indentation(string_indent.take()?))));
        }
        if lexeme.contains('\n') {
            string_indent.get_or_insert_with(|| style.indent_at_end(&body[..start]));
        }
        None
    });
    tokens::splice(body, edits)
}

fn escape(body: &str) -> String {
    let mut escaped = String::new();
    for c in body.chars() {
        match c {
            '\n' | '\t' | '\'' => escaped.push(c),
            _ => escaped.extend(c.escape_debug()),
        }
    }
    escaped
}
