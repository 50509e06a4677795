//! Has rustfmt write a part of a job as it would at that part's place.
//!
//! The part becomes the only statement of a function, in as many modules as give it its
//! indentation. A call's name grows by the columns before it, so that `-> map(f)` is `xxxxxx(f)`.

use super::restore::{prepare, restore};
use super::rustfmt::Rustfmt;
use super::style::Style;
use super::tree::{Kind, Rust};
use crate::source::Mistake;
use crate::tokens;

/// Where a part is written.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The indentation of its first line.
    pub indent: usize,
    /// The columns between that and the part.
    pub offset: usize,
    /// Whether a mark, such as `;`, follows it.
    pub is_followed: bool,
}

/// The line comment makes rustfmt give each argument a line.
const BEFORE_ARGUMENTS: &str = "x, //\n";

impl Rust {
    /// Refuses what is not Rust. rustfmt would, but for a whole batch and without a place.
    pub fn check(&self, body: &str) -> Result<(), Mistake> {
        let text = &body[self.range.clone()];
        let text = tokens::with_bars(text, &tokens::bare_unions(text));
        let (before, after) = match self.kind {
            // A step's name may be a keyword, so only its spelling is checked.
            Kind::Call if !text.contains(['(', '<']) => ("x!(", ");"),
            Kind::Call => ("", ";"),
            Kind::Binding => ("", " x;"),
            Kind::Header => ("", " {}"),
            Kind::Arguments => ("x(", ");"),
        };
        syn::parse_str::<syn::Stmt>(&format!("{before}{text}{after}")).map(drop).map_err(|error| {
            let offset =
                |at: usize| self.range.start + at.saturating_sub(before.len()).min(text.len());
            let range = error.span().byte_range();
            Mistake::new(offset(range.start)..offset(range.end), error)
        })
    }

    /// Its text, if rustfmt puts that on one line where there is the most room.
    pub fn flat(&self, body: &str, rustfmt: &mut Rustfmt) -> Option<String> {
        let text = if self.kind == Kind::Arguments {
            let call = format!("x({}\n)", self.text(body, 0, rustfmt.style));
            statement(&call, 0, rustfmt).strip_prefix("x(")?.strip_suffix(')')?.to_owned()
        } else {
            self.at(Position::default(), body, rustfmt)
        };
        (!text.contains('\n')).then_some(text)
    }

    /// Its text, whose later lines are indented. What rustfmt cannot format is only moved.
    pub fn at(&self, position: Position, body: &str, rustfmt: &mut Rustfmt) -> String {
        let Position { indent, offset, is_followed } = position;
        let (text, style) = (self.text(body, indent, rustfmt.style), rustfmt.style);
        let formatted = match self.kind {
            Kind::Call => {
                let (name, rest) =
                    text.split_at(tokens::lexemes(&text).next().map_or(0, |(_, name)| name.len()));
                if rest.is_empty() {
                    return text;
                }
                let stand_in = "x".repeat(offset + style.width(name));
                let end = if is_followed { ";" } else { "" };
                let call = statement(&format!("{stand_in}{rest}{end}"), indent, rustfmt);
                between(&call, &stand_in, end).map(|rest| format!("{name}{rest}"))
            }
            Kind::Binding | Kind::Header => {
                let end = if self.kind == Kind::Binding { "x;" } else { "{}" };
                let whole = statement(&format!("{text} {end}"), indent, rustfmt);
                // After a header of several lines, rustfmt opens the braces.
                let whole = between(&whole, "", "}")
                    .map_or(whole.clone(), |open| format!("{}}}", open.trim_end()));
                between(&whole, "", end).map(|header| header.trim_end().to_owned())
            }
            Kind::Arguments => {
                let outer = indent - style.tab;
                let (inside, outside) = (style.indentation(indent), style.indentation(outer));
                let call = format!("x(\n{inside}{BEFORE_ARGUMENTS}{inside}{text}\n{outside})");
                let call = statement(&call, outer, rustfmt);
                let arguments =
                    call.split_once(BEFORE_ARGUMENTS).and_then(|(_, rest)| rest.strip_suffix(')'));
                arguments.map(|arguments| arguments.trim().to_owned())
            }
        };
        formatted.unwrap_or(text)
    }

    /// As it is written, moved to `indent`.
    fn text(&self, body: &str, indent: usize, style: Style) -> String {
        let text = body[self.range.clone()].trim_end();
        if !text.contains('\n') {
            return text.to_owned();
        }
        style.shift(text, style.indent_at_end(&body[..self.range.start]), indent)
    }
}

fn between<'t>(text: &'t str, start: &str, end: &str) -> Option<&'t str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

/// `code` as rustfmt lays it out at `indent`, or else as it is.
fn statement(code: &str, indent: usize, rustfmt: &mut Rustfmt) -> String {
    let style = rustfmt.style;
    let depth = indent.div_ceil(style.tab).max(1);
    let columns = depth * style.tab;
    let item = format!(
        "{}fn f() {{\n{}{}\n{}",
        "mod m {\n".repeat(depth - 1),
        style.indentation(columns),
        style.shift(code, indent, columns),
        "}".repeat(depth),
    );
    let restored = rustfmt.item(&prepare(&item)).and_then(|new| restore(&item, new, style));
    let formatted = restored.as_deref().and_then(|item| {
        let inside = |text| Some(str::trim(str::split_once(text, '{')?.1.strip_suffix('}')?));
        (0..depth).try_fold(item, |text, _| inside(text))
    });
    formatted.map_or_else(|| code.to_owned(), |code| style.shift(code, columns, indent))
}
