//! Writes a body's tree: on one line where it fits, and else with a line for each step.

use super::rustfmt::Rustfmt;
use super::snippet::Position;
use super::style::Style;
use super::tree::{Body, Combiner, Enclosed, Gap, Link, Rust, Statement, Term};

pub struct Layout<'a> {
    /// The text that the tree's ranges refer to.
    body: &'a str,
    rustfmt: &'a mut Rustfmt,
    style: Style,
    /// Whether the result goes into a plain string literal, where quotes take two columns.
    is_escaped: bool,
    out: String,
}

impl<'a> Layout<'a> {
    pub fn new(body: &'a str, rustfmt: &'a mut Rustfmt, is_escaped: bool) -> Self {
        Self { body, style: rustfmt.style, rustfmt, is_escaped, out: String::new() }
    }

    /// A body of one statement on one line, if it fits beside `taken` other columns.
    pub fn inline(&mut self, body: &Body<'_>, taken: usize) -> Option<String> {
        let [statement @ Statement { is_setting: false, .. }] = &body.statements[..] else {
            return None;
        };
        let binding = self.flat_if_any(&statement.binding)?;
        let line = words([
            self.flat_gap(&statement.before)?,
            binding,
            self.flat_gap(&statement.after_binding)?,
            self.flat(&statement.pipeline)? + &";".repeat(statement.semicolons),
            self.flat_gap(&body.end)?,
        ]);
        self.fits(&line, taken).then_some(line)
    }

    /// Each statement on a new line. No line end follows the last.
    pub fn block(mut self, body: &Body<'_>, indent: usize) -> String {
        for statement in &body.statements {
            self.gap(&statement.before, indent, true);
            self.new_line(indent, statement.before.ends_with_blank_line);
            let mut indent = indent;
            if let Some(binding) = &statement.binding {
                self.rust(binding, indent, 1);
                if statement.after_binding.is_empty() {
                    self.out.push(' ');
                } else {
                    indent += self.style.tab;
                    self.gap(&statement.after_binding, indent, false);
                    self.new_line(indent, false);
                }
            }
            let (open, close) = if statement.is_setting { ("#![", "]") } else { ("", "") };
            let close = close.to_owned() + &";".repeat(statement.semicolons);
            self.out += open;
            self.pipeline(&statement.pipeline, indent, close.len());
            self.out += &close;
        }
        self.gap(&body.end, indent, true);
        self.out
    }

    fn escapes(&self, text: &str) -> usize {
        if self.is_escaped { text.matches(['"', '\\']).count() } else { 0 }
    }

    fn fits(&self, text: &str, taken: usize) -> bool {
        self.style.column(&self.out) + self.style.width(text) + self.escapes(text) + taken
            <= self.style.max_width
    }

    /// Writes `flat` if `after` more columns then fit on the line.
    fn try_write(&mut self, flat: Option<String>, after: usize) -> bool {
        flat.filter(|text| self.fits(text, after)).map(|text| self.out += &text).is_some()
    }

    fn new_line(&mut self, indent: usize, after_blank_line: bool) {
        self.out += if after_blank_line && !self.out.is_empty() { "\n\n" } else { "\n" };
        self.out += &self.style.indentation(indent);
    }

    /// Writes comments, after which the line must end.
    fn gap(&mut self, gap: &Gap, indent: usize, keeps_blank_lines: bool) {
        let mut line_has_ended = false;
        for comment in &gap.comments {
            if comment.starts_line || line_has_ended {
                self.new_line(indent, keeps_blank_lines && comment.follows_blank_line);
            } else {
                self.out.push(' ');
            }
            let text = &self.body[comment.range.clone()];
            line_has_ended = text.starts_with("//");
            if text.contains('\n') {
                let from = self.style.indent_at_end(&self.body[..comment.range.start]);
                let to = self.style.indent_at_end(&self.out);
                self.out += &self.style.shift(text, from, to);
            } else {
                self.out += text;
            }
        }
    }

    /// In this and the next methods, `after` is the columns that follow on the last line.
    fn pipeline(&mut self, links: &[Link<'_>], indent: usize, after: usize) {
        let flat = self.flat(links);
        if links.is_empty() || self.try_write(flat, after) {
            return;
        }
        let after_link = |count: usize| if count == links.len() { after } else { 0 };
        let mut written = links.iter().take_while(|link| link.operator != "->").count();
        let (union, start) = (self.flat(&links[..written]), self.out.len());
        if !self.try_write(union, after_link(written)) {
            written = 1;
            self.link(&links[0], indent, after_link(written));
        }
        // As in a chain of methods, what follows a line of closing brackets lines up with them.
        let ends_in_brackets = self.out[start..]
            .rsplit_once('\n')
            .is_some_and(|(_, line)| line.trim_start().chars().all(|c| ")]}".contains(c)));
        let indent = if ends_in_brackets { indent } else { indent + self.style.tab };
        for (index, link) in links.iter().enumerate().skip(written) {
            self.gap(&link.before, indent, false);
            self.new_line(indent, false);
            self.link(link, indent, after_link(index + 1));
        }
    }

    fn link(&mut self, link: &Link<'_>, indent: usize, after: usize) {
        let start = words([
            link.operator.to_owned(),
            self.flat_gap(&link.after_operator).unwrap_or_default(),
        ]);
        if !start.is_empty() {
            self.out += &(start + " ");
        }
        let flat = self.flat_term(&link.term);
        if self.try_write(flat, after) {
            return;
        }
        match &link.term {
            Term::Call(call) => self.rust(call, indent, after),
            Term::Combiner(combiner) => self.combiner(combiner, indent),
            Term::Parenthesized(inner) => self.enclosed(inner, ['(', ')'], indent),
            Term::Blocks(blocks) => self.blocks(blocks, indent),
        }
    }

    fn rust(&mut self, rust: &Rust, indent: usize, after: usize) {
        let flat = rust.flat(self.body, self.rustfmt);
        let escapes = flat.as_deref().map_or(0, |text| self.escapes(text));
        if !self.try_write(flat, after) {
            let offset = self.style.column(&self.out).saturating_sub(indent) + escapes;
            self.out += &rust.at(
                Position { indent, offset, is_followed: after > 0 },
                self.body,
                self.rustfmt,
            );
        }
    }

    fn combiner(&mut self, combiner: &Combiner<'_>, indent: usize) {
        let Combiner { name, streams, has_comma, after, arguments } = combiner;
        name.iter().for_each(|name| self.rust(name, indent, 1));
        self.out.push('(');
        if let [(before, only)] = &streams[..]
            && let [Link { term: Term::Blocks(blocks), .. }] = &only[..]
            && before.is_empty()
            && after.is_empty()
            && !has_comma
        {
            self.blocks(blocks, indent);
        } else {
            let inner = indent + self.style.tab;
            for (index, (before, stream)) in streams.iter().enumerate() {
                let comma = if *has_comma || index + 1 < streams.len() { "," } else { "" };
                self.gap(before, inner, false);
                self.new_line(inner, false);
                self.pipeline(stream, inner, comma.len());
                self.out += comma;
            }
            self.gap(after, inner, false);
            if let Some(arguments) = arguments {
                self.new_line(inner, false);
                self.out += &arguments.at(
                    Position { indent: inner, ..Position::default() },
                    self.body,
                    self.rustfmt,
                );
            }
            self.new_line(indent, false);
        }
        self.out.push(')');
    }

    fn blocks(&mut self, blocks: &[(Option<Rust>, Enclosed<'_>)], indent: usize) {
        for (index, (header, block)) in blocks.iter().enumerate() {
            if index > 0 {
                self.out += " else ";
            }
            if let Some(header) = header {
                self.rust(header, indent, " {".len());
                self.out.push(' ');
            }
            self.enclosed(block, ['{', '}'], indent);
        }
    }

    fn enclosed(&mut self, enclosed: &Enclosed<'_>, [open, close]: [char; 2], indent: usize) {
        let inner = indent + self.style.tab;
        self.out.push(open);
        self.gap(&enclosed.before, inner, false);
        self.new_line(inner, false);
        self.pipeline(&enclosed.pipeline, inner, 0);
        self.gap(&enclosed.after, inner, false);
        self.new_line(indent, false);
        self.out.push(close);
    }

    /// This and the next methods give a part as one line, unless a comment or rustfmt breaks it.
    fn flat(&mut self, links: &[Link<'_>]) -> Option<String> {
        let mut parts = Vec::new();
        for Link { before, operator, after_operator, term } in links {
            parts.extend([
                self.flat_gap(before)?,
                operator.to_string(),
                self.flat_gap(after_operator)?,
                self.flat_term(term)?,
            ]);
        }
        Some(words(parts))
    }

    fn flat_term(&mut self, term: &Term<'_>) -> Option<String> {
        match term {
            Term::Call(call) => call.flat(self.body, self.rustfmt),
            // A trailing comma keeps the streams on their own lines.
            Term::Combiner(Combiner { has_comma: true, arguments: None, .. }) => None,
            Term::Combiner(Combiner { name, streams, after, arguments, .. }) => {
                let mut parts = Vec::new();
                for (before, stream) in streams {
                    parts.push(words([self.flat_gap(before)?, self.flat(stream)?]));
                }
                let last = match arguments {
                    Some(arguments) => {
                        [self.flat_gap(after)?, arguments.flat(self.body, self.rustfmt)?]
                    }
                    None => [parts.pop()?, self.flat_gap(after)?],
                };
                parts.push(words(last));
                Some(format!("{}({})", self.flat_if_any(name)?, parts.join(", ")))
            }
            Term::Parenthesized(inner) => Some(format!("({})", self.flat_enclosed(inner)?)),
            Term::Blocks(blocks) => {
                let mut parts = Vec::new();
                for (header, block) in blocks {
                    let header = self.flat_if_any(header)?;
                    parts.push(words([header, format!("{{ {} }}", self.flat_enclosed(block)?)]));
                }
                Some(parts.join(" else "))
            }
        }
    }

    fn flat_if_any(&mut self, rust: &Option<Rust>) -> Option<String> {
        rust.as_ref().map_or(Some(String::new()), |rust| rust.flat(self.body, self.rustfmt))
    }

    fn flat_enclosed(
        &mut self,
        Enclosed { before, pipeline, after }: &Enclosed<'_>,
    ) -> Option<String> {
        Some(words([self.flat_gap(before)?, self.flat(pipeline)?, self.flat_gap(after)?]))
    }

    fn flat_gap(&self, gap: &Gap) -> Option<String> {
        let comments =
            gap.comments.iter().map(|comment| self.body[comment.range.clone()].to_owned());
        gap.is_inline().then(|| words(comments))
    }
}

/// The parts that are not empty, with spaces between them.
fn words(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
