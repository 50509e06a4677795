//! From the text of a body to its tree.
//!
//! The grammar is looser than the macro's and knows no step by name, so a job with a misspelled
//! or a newer step is still formatted.

use std::mem::take;

use super::tree::{
    Body, Combiner, Comment, Enclosed, Gap, Kind, Link, Pipeline, Rust, Statement, Term,
};
use crate::source::Mistake;
use crate::tokens::{self, Token};

/// The tree, and all the Rust in it, which has not been parsed.
pub fn body(text: &str) -> Result<(Body<'_>, Vec<Rust>), Mistake> {
    let tokens = tokens::tree(text)?;
    let mut parser = Parser::new(text, &tokens, 0, text.len());
    let mut statements = Vec::new();
    while !parser.rest.is_empty() {
        statements.push(parser.statement()?);
    }
    Ok((Body { statements, end: parser.gap() }, parser.rust))
}

struct Parser<'t, 'p> {
    text: &'t str,
    rest: &'p [Token<'t>],
    /// How far the text has been read.
    at: usize,
    /// Where the closing bracket is.
    end: usize,
    /// Comments that have been read and have no place yet. They go into the next gap.
    passed: Gap,
    rust: Vec<Rust>,
}

impl<'t, 'p> Parser<'t, 'p> {
    fn new(text: &'t str, rest: &'p [Token<'t>], at: usize, end: usize) -> Self {
        Self { text, rest, at, end, passed: Gap::default(), rust: Vec::new() }
    }

    fn inside(&self, group: &'p Token<'t>) -> Self {
        Self::new(self.text, &group.inner, group.start + 1, group.end() - 1)
    }

    fn read_comments(&mut self) {
        let (start, end) = (self.at, self.rest.first().map_or(self.end, |token| token.start));
        let line_ends = |from: usize, to: usize| self.text[from..to].matches('\n').count();
        for (offset, comment) in tokens::lexemes(&self.text[start..end]) {
            let range = start + offset..start + offset + comment.len();
            let above = line_ends(std::mem::replace(&mut self.at, range.end), range.start);
            self.passed.comments.push(Comment {
                range,
                starts_line: above > 0,
                follows_blank_line: above > 1,
                is_short: comment.starts_with("/*") && !comment.contains('\n'),
            });
        }
        self.passed.ends_with_blank_line = line_ends(self.at, end) > 1;
        self.at = end;
    }

    /// The comments up to the next token.
    fn gap(&mut self) -> Gap {
        self.read_comments();
        take(&mut self.passed)
    }

    /// Takes `count` tokens, which keep the comments between them.
    fn advance(&mut self, count: usize) -> &'p [Token<'t>] {
        self.read_comments();
        let taken;
        (taken, self.rest) = self.rest.split_at(count);
        self.at = taken[count - 1].end();
        taken
    }

    fn rust(&mut self, count: usize, kind: Kind) -> Rust {
        let start = self.advance(count)[0].start;
        self.rust.push_mut(Rust { range: start..self.at, kind }).clone()
    }

    fn sees(&self, ahead: usize, texts: &[&str]) -> bool {
        let mut tokens = self.rest.iter().skip(ahead);
        texts.iter().all(|&text| tokens.next().is_some_and(|token| token.text == text))
    }

    fn sees_group(&self, ahead: usize, bracket: char) -> bool {
        self.rest.get(ahead).is_some_and(|token| token.opens_with(bracket))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.sees(0, &[text]) && !self.advance(1).is_empty()
    }

    fn expected(&self, ahead: usize, what: &str) -> Mistake {
        let range = self.rest.get(ahead).map_or(self.end..self.end, Token::range);
        Mistake::new(range, format_args!("expected {what}"))
    }

    fn statement(&mut self) -> Result<Statement<'t>, Mistake> {
        let mut before = self.gap();
        let is_setting = self.sees(0, &["#", "!"]) && self.sees_group(2, '[');
        let mut binding = None;
        let mut pipeline = if is_setting {
            self.setting()?
        } else if self.sees(0, &[";"]) {
            Vec::new()
        } else if self.sees_tuple() {
            vec![self.results()]
        } else {
            if self.sees(0, &["let"]) {
                let length =
                    self.rest.iter().take_while(|next| !matches!(next.text, "=" | ";")).count();
                if !self.sees(length, &["="]) {
                    return Err(self.expected(length, "`=`"));
                }
                binding = Some(self.rust(length + 1, Kind::Binding));
            }
            self.pipeline()?
        };
        let mut after_binding =
            pipeline.first_mut().map(|link| take(&mut link.before)).unwrap_or_default();
        if is_setting {
            // No line ends after `#![`, so a comment that would end one goes above.
            for comment in take(&mut after_binding).comments {
                let follows_blank_line = take(&mut before.ends_with_blank_line);
                before.comments.push(Comment { starts_line: true, follows_blank_line, ..comment });
            }
        }
        let semicolons = std::iter::from_fn(|| self.eat(";").then_some(())).count();
        if semicolons == 0 && !is_setting && !self.rest.is_empty() {
            return Err(self.expected(0, "`->`, `|` or `;`"));
        }
        Ok(Statement { before, binding, after_binding, is_setting, pipeline, semicolons })
    }

    fn setting(&mut self) -> Result<Pipeline<'t>, Mistake> {
        self.eat("#");
        self.eat("!");
        let brackets = &self.advance(1)[0];
        let mut inside = Self { passed: take(&mut self.passed), ..self.inside(brackets) };
        let call = inside.link(Gap::default(), "")?;
        if !inside.rest.is_empty() {
            return Err(inside.expected(0, "`]`"));
        }
        self.passed = inside.gap();
        self.rust.append(&mut inside.rust);
        Ok(vec![call])
    }

    fn pipeline(&mut self) -> Result<Pipeline<'t>, Mistake> {
        let mut links = vec![self.link(Gap::default(), "")?];
        while let Some(operator) = self.operator_at(0) {
            let before = self.gap();
            for _ in operator.chars() {
                self.advance(1);
            }
            links.push(self.link(before, operator)?);
        }
        Ok(links)
    }

    fn operator_at(&self, ahead: usize) -> Option<&'t str> {
        match self.rest.get(ahead)?.text {
            union @ ("|" | "∪") => Some(union),
            _ => self.sees(ahead, &["-", ">"]).then_some("->"),
        }
    }

    fn link(&mut self, mut before: Gap, operator: &'t str) -> Result<Link<'t>, Mistake> {
        let mut after_operator = self.gap();
        if !after_operator.is_inline() {
            before.comments.append(&mut after_operator.comments);
        }
        Ok(Link { before, operator, after_operator, term: self.term()? })
    }

    fn term(&mut self) -> Result<Term<'t>, Mistake> {
        if self.sees_group(0, '(') {
            self.enclosed().map(Term::Parenthesized)
        } else if self.sees(0, &["for"]) || self.sees(0, &["if"]) {
            self.blocks().map(Term::Blocks)
        } else {
            self.call()
        }
    }

    /// The `(a, b)` that ends a flow.
    fn results(&mut self) -> Link<'t> {
        let mut inside = self.inside(&self.rest[0]);
        let streams = inside.streams(|_| true);
        let term = self.combiner(None, streams, inside);
        Link { before: Gap::default(), operator: "", after_operator: Gap::default(), term }
    }

    fn sees_tuple(&self) -> bool {
        self.sees_group(0, '(') && {
            let mut inside = self.inside(&self.rest[0]);
            inside.pipeline().is_ok() && inside.sees(0, &[","])
        }
    }

    fn enclosed(&mut self) -> Result<Enclosed<'t>, Mistake> {
        let brackets = &self.advance(1)[0];
        let mut inside = Self { passed: take(&mut self.passed), ..self.inside(brackets) };
        let (before, pipeline, after) = (inside.gap(), inside.pipeline()?, inside.gap());
        if !inside.rest.is_empty() {
            return Err(inside.expected(0, "`->` or `|`"));
        }
        self.rust.append(&mut inside.rust);
        Ok(Enclosed { before, pipeline, after })
    }

    fn blocks(&mut self) -> Result<Vec<(Option<Rust>, Enclosed<'t>)>, Mistake> {
        let mut blocks = Vec::new();
        loop {
            // A pattern or an expression may have braces too, but no term ends after those.
            let ends_term = |at: usize| {
                self.rest.get(at).is_none_or(|next| matches!(next.text, "," | ";" | "else"))
                    || self.operator_at(at).is_some()
            };
            let length = (0..self.rest.len())
                .find(|&at| self.sees_group(at, '{') && ends_term(at + 1))
                .ok_or_else(|| self.expected(0, "a pipeline in braces after this"))?;
            let header = (length > 0).then(|| self.rust(length, Kind::Header));
            let (_, block) = blocks.push_mut((header, self.enclosed()?));
            if !self.eat("else") {
                return Ok(blocks);
            }
            block.after.comments.append(&mut self.gap().comments);
        }
    }

    fn call(&mut self) -> Result<Term<'t>, Mistake> {
        let length = self.path_length()?;
        if !self.sees_group(length, '(') {
            return Ok(Term::Call(self.rust(length, Kind::Call)));
        }
        let mut inside = self.inside(&self.rest[length]);
        let streams = inside.streams(|pipeline| !could_be_rust(pipeline));
        if streams.is_empty() {
            return Ok(Term::Call(self.rust(length + 1, Kind::Call)));
        }
        let name = self.rust(length, Kind::Call);
        Ok(self.combiner(Some(name), streams, inside))
    }

    /// Takes the brackets ahead, of which `inside` has read the `streams`.
    fn combiner(
        &mut self,
        name: Option<Rust>,
        mut streams: Vec<(Gap, Pipeline<'t>)>,
        mut inside: Self,
    ) -> Term<'t> {
        self.advance(1);
        streams[0].0.comments.splice(..0, take(&mut self.passed).comments);
        let (has_comma, after) = (inside.eat(","), inside.gap());
        let arguments = (!inside.rest.is_empty())
            .then_some(Rust { range: inside.at..inside.end, kind: Kind::Arguments });
        self.rust.extend(inside.rust.into_iter().chain(arguments.clone()));
        Term::Combiner(Combiner { name, streams, has_comma, after, arguments })
    }

    /// How many tokens a name has, with its path and its types.
    fn path_length(&self) -> Result<usize, Mistake> {
        let is_name = |at: usize| self.rest.get(at).is_some_and(Token::is_name);
        // `move |x| y` is no union.
        if !is_name(0) || self.sees(0, &["move"]) || self.sees(0, &["async"]) {
            return Err(self.expected(0, "the name of a source, a step or a stream"));
        }
        let mut length = 1;
        while self.sees(length, &[":", ":"]) {
            length += 2;
            let mut depth = usize::from(self.sees(length, &["<"]));
            if depth == 0 && !is_name(length) {
                return Err(self.expected(length, "a name or `<`"));
            }
            length += 1;
            while depth > 0 {
                match self.rest.get(length).map(|token| token.text) {
                    None | Some(";") => return Err(self.expected(length, "`>`")),
                    Some("<") => depth += 1,
                    Some(">") if !self.sees(length - 1, &["-"]) => depth -= 1,
                    _ => {}
                }
                length += 1;
            }
        }
        Ok(length)
    }

    /// Takes the leading arguments, up to the last that is a pipeline and `is_stream`.
    fn streams(&mut self, is_stream: fn(&Pipeline<'_>) -> bool) -> Vec<(Gap, Pipeline<'t>)> {
        let mut ahead = Self::new(self.text, self.rest, self.at, self.end);
        let (mut streams, mut count) = (Vec::new(), 0);
        while let before = ahead.gap()
            && let Ok(pipeline) = ahead.pipeline()
        {
            let (rest, at) = (ahead.rest, ahead.at);
            if !ahead.eat(",") && !rest.is_empty() {
                break;
            }
            if is_stream(&pipeline) {
                count = streams.len() + 1;
                (self.rest, self.at) = (rest, at);
                self.rust.append(&mut ahead.rust);
            }
            streams.push((before, pipeline));
        }
        streams.truncate(count);
        streams
    }
}

fn could_be_rust(pipeline: &Pipeline<'_>) -> bool {
    pipeline.iter().all(|link| {
        matches!(link.operator, "" | "|")
            && match &link.term {
                Term::Call(_) => true,
                Term::Combiner(_) => false,
                Term::Parenthesized(inner) => could_be_rust(&inner.pipeline),
                // Without an `else` it would be `()`, which is no argument.
                Term::Blocks(blocks) => {
                    blocks.last().is_some_and(|(header, _)| header.is_none())
                        && blocks.iter().all(|(_, block)| could_be_rust(&block.pipeline))
                }
            }
    })
}
