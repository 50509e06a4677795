//! Gives code rustfmt's layout, but its own tokens.
//!
//! rustfmt adds and drops commas, semicolons and the braces of closures and match arms, and gives
//! `vec!` square brackets. This walks its output beside the original, and undoes each of those.

use std::mem::take;
use std::ops::Range;

use super::style::Style;
use super::verify::same_code;
use crate::tokens;

/// rustfmt does not join the lines of a list or a block that ends in a comment.
const KEEP_BROKEN: &str = "//keep-broken";

/// What to give rustfmt for `code`. Where a trailing comma, or the body of a closure or an arm,
/// has its closing bracket on a later line, a comment keeps it there.
pub fn prepare(code: &str) -> String {
    let (mut is_body, mut last, mut end) = (Vec::new(), "", 0);
    let comments = tokens::lexemes(code).filter_map(|(start, lexeme)| {
        let (previous, space) = (last, &code[end..start]);
        (last, end) = (lexeme, start + lexeme.len());
        if is_opening(lexeme) {
            is_body.push(lexeme == "{" && (previous == "|" || ends_in_arrow(&code[..start])));
        }
        let ends_body = is_closing(lexeme).then(|| is_body.pop())??;
        let (_, indentation) = space.rsplit_once('\n')?;
        (previous == "," || (ends_body && previous != "{"))
            .then(|| (start..start, format!("{KEEP_BROKEN}\n{indentation}")))
    });
    tokens::without_unions(&tokens::splice(code, comments))
}

/// The tokens of `code`, laid out as in `formatted`. `None` if rustfmt has changed anything else.
pub fn restore(code: &str, formatted: &str, style: Style) -> Option<String> {
    let markers = tokens::lexemes(formatted)
        .filter(|&(_, lexeme)| lexeme == KEEP_BROKEN)
        .map(|(at, marker)| (formatted[..at].trim_end().len()..at + marker.len(), ""));
    let formatted = tokens::splice(formatted, markers);
    let (old, new) = (Cursor::new(code), Cursor::new(&formatted));
    let mut merge = Merge { old, new, style, open: Vec::new(), brace_gap: "", out: String::new() };
    while !(merge.old.peek(0).is_empty() && merge.new.peek(0).is_empty()) {
        merge.step()?;
    }
    merge.out += merge.new.take_gap();
    same_code(code, &merge.out).then_some(merge.out)
}

/// A place among the tokens of a text.
struct Cursor<'t> {
    text: &'t str,
    /// The tokens to come, of which the next is last.
    rest: Vec<Range<usize>>,
    /// How far the text has been read.
    at: usize,
    previous: &'t str,
}

impl<'t> Cursor<'t> {
    fn new(text: &'t str) -> Self {
        let tokens = tokens::lexemes(text).filter(|(_, lexeme)| !tokens::is_comment(lexeme));
        let mut rest = Vec::from_iter(tokens.map(|(start, token)| start..start + token.len()));
        rest.reverse();
        Self { text, rest, at: 0, previous: "" }
    }

    /// Empty after the last token.
    fn peek(&self, ahead: usize) -> &'t str {
        self.rest.iter().nth_back(ahead).map_or("", |token| &self.text[token.clone()])
    }

    /// The white space and comments before the next token.
    fn take_gap(&mut self) -> &'t str {
        let end = self.rest.last().map_or(self.text.len(), |token| token.start);
        &self.text[std::mem::replace(&mut self.at, end)..end]
    }

    /// The next token, after its gap.
    fn take(&mut self) -> (&'t str, &'t str) {
        let gap = self.take_gap();
        self.previous = self.peek(0);
        self.rest.pop();
        self.at += self.previous.len();
        (gap, self.previous)
    }
}

/// What rustfmt did with a pair of brackets.
#[derive(Clone, Copy)]
enum Brackets {
    Kept,
    Added,
    /// With the offset in the output at which their contents start.
    Dropped(usize),
}

struct Merge<'t> {
    old: Cursor<'t>,
    new: Cursor<'t>,
    style: Style,
    open: Vec<Brackets>,
    /// The line end before an added `}` that has just been left out. A `)` may take its place.
    brace_gap: &'t str,
    out: String,
}

impl Merge<'_> {
    /// Moves past at least one token, unless the texts differ in a way that is not known.
    fn step(&mut self) -> Option<()> {
        match (self.old.peek(0), self.new.peek(0), self.open.last().copied()) {
            (_, "}", Some(Brackets::Added)) => {
                self.open.pop();
                self.brace_gap = self.new.take().0;
            }
            ("}", _, Some(Brackets::Dropped(start))) => {
                self.open.pop();
                self.old.take();
                self.put_in_braces(start);
            }
            (old, new, _) if old == new => self.copy(),
            ("∪", "|", _) | (")" | "}", "]", _) => self.copy(),
            ("(" | "{", "[", _) if self.old.previous == "!" => self.copy(),
            ("," | ";", ..) => self.out += self.old.take().1,
            // rustfmt can double a comma that follows a comment, and its output is then no Rust.
            (_, "," | ";", _) if self.new.previous != "," => self.leave_out(),
            (_, "{", _) => {
                self.open.push(Brackets::Added);
                self.leave_out();
            }
            ("{", ..) => {
                self.old.take();
                self.out += self.new.take_gap();
                self.open.push(Brackets::Dropped(self.out.len()));
            }
            _ => return None,
        }
        Some(())
    }

    fn copy(&mut self) {
        let is_number = |token: &str| token.starts_with(|c: char| c.is_ascii_digit());
        // In `x.0.1` the `0.1` is one token, and in `x.0 .1` it is three.
        let is_in_index =
            is_number(self.old.previous) && self.old.peek(0) == "." && is_number(self.old.peek(1));
        let ((old_gap, token), (gap, _)) = (self.old.take(), self.new.take());
        let brace_gap = take(&mut self.brace_gap);
        self.out += match gap {
            _ if is_in_index && old_gap.is_empty() => "",
            "" if is_in_index => " ",
            "" if is_closing(token) => brace_gap,
            _ => gap,
        };
        self.out += token;
        if is_opening(token) {
            self.open.push(Brackets::Kept);
        } else if is_closing(token) {
            self.open.pop();
        }
    }

    fn leave_out(&mut self) {
        self.out += self.new.take().0.trim_end();
    }

    /// A body that does not fit on its line becomes a block, which the next pass has rustfmt keep.
    fn put_in_braces(&mut self, start: usize) {
        let (body, style) = (self.out.split_off(start), self.style);
        let after = self.new.text[self.new.at..].lines().next().unwrap_or_default();
        let line = format!("{{ {body} }}");
        let width = style.column(&self.out) + style.width(&line) + style.width(after);
        if width <= style.max_width && !body.contains('\n') {
            self.out += &line;
        } else {
            let outer = style.indent_at_end(&self.out);
            let body = style.shift(&body, outer, outer + style.tab);
            let [inside, outside] = [outer + style.tab, outer].map(|to| style.indentation(to));
            self.out += &format!("{{\n{inside}{body}\n{outside}}}");
        }
    }
}

fn is_opening(token: &str) -> bool {
    matches!(token, "(" | "[" | "{")
}

fn is_closing(token: &str) -> bool {
    matches!(token, ")" | "]" | "}")
}

fn ends_in_arrow(code: &str) -> bool {
    code.trim_end().ends_with("=>")
}
