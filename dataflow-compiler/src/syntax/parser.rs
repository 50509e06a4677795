//! The grammar. After a mistake it goes on at the next statement.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parse as _;

use super::arguments::parse_arguments;
use super::tokens::{MAX_RUN, Token, runs_too_long};
use super::tree::{Binding, Call, Loop, Operand, Pipeline, Statement, Tree};
use crate::diagnostic::{Diagnostic, Diagnostics, Place};
use crate::steps;

const UNION: &str = "a union is written `a | b`";
const RUST_VALUES: &str = "a job holds only streams: define Rust values before the macro, \
                           or make a stream of them with `elements(…)` or `iter(…)`";

pub(crate) fn parse(tokens: &[Token], errors: &mut Diagnostics) -> Tree {
    let errors_before = errors.count();
    let (mut settings, mut statements) = (Vec::new(), Vec::new());
    let Some(first) = tokens.first() else { return Tree { settings, statements, is_whole: false } };
    let mut parser = Parser::new(tokens, first.place(), errors);
    while !parser.is_at_end() {
        if parser.eat('#') {
            settings.extend(parser.setting());
        } else if !parser.eat(';') {
            statements.push(parser.statement());
        }
    }
    if statements.is_empty() && parser.errors.count() == errors_before {
        parser.expected("a pipeline, such as `stdin -> print`");
    }
    Tree { settings, statements, is_whole: errors.count() == errors_before }
}

/// Parses an argument that is itself written as a call, as the kind of a window is.
pub(crate) fn parse_call(tokens: TokenStream, place: Place) -> Option<Call> {
    let tokens = Token::list(tokens, &mut |_| place.line);
    let mut ignored = Diagnostics::default();
    let mut parser = Parser::new(&tokens, place, &mut ignored);
    parser.call("").filter(|_| parser.is_at_end())
}

struct Parser<'t, 'e> {
    /// Reversed, so that the next token is the last.
    rest: Vec<&'t Token>,
    previous: Place,
    errors: &'e mut Diagnostics,
}

impl<'t, 'e> Parser<'t, 'e> {
    fn new(tokens: &'t [Token], before: Place, errors: &'e mut Diagnostics) -> Self {
        Self { rest: tokens.iter().rev().collect(), previous: before, errors }
    }

    fn inside(&mut self, group: &'t Token) -> Parser<'t, '_> {
        Parser::new(&group.inner, group.place(), self.errors)
    }

    fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// Whether the tokens ahead are these punctuation marks.
    fn sees(&self, marks: &str) -> bool {
        let mut ahead = self.rest.iter().rev();
        marks.chars().all(|mark| ahead.next().is_some_and(|token| token.is_punct(mark)))
    }

    fn next_if(&mut self, accept: impl FnOnce(&Token) -> bool) -> Option<&'t Token> {
        let token = self.rest.pop_if(|token| accept(token))?;
        self.previous = token.place();
        Some(token)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.next_if(|token| token.is_punct(mark)).is_some()
    }

    fn eat_all(&mut self, marks: &str) -> bool {
        self.sees(marks) && marks.chars().all(|mark| self.eat(mark))
    }

    fn take_until(&mut self, mut stop: impl FnMut(&Self) -> bool) -> TokenStream {
        let mut tokens = TokenStream::new();
        while !stop(self)
            && let Some(token) = self.next_if(|_| true)
        {
            tokens.extend([token.tree.clone()]);
        }
        tokens
    }

    /// Opens the invisible groups that `macro_rules!` puts around a `$fragment`.
    fn open_fragments(&mut self) {
        while let Some(group) = self.next_if(|token| token.is_group(Delimiter::None)) {
            self.rest.extend(group.inner.iter().rev());
        }
    }

    fn expected(&mut self, what: &str) -> &mut Diagnostic {
        match self.rest.last() {
            Some(token) => {
                let found = super::shorten(&token.tree.to_string());
                self.errors.add(token.place(), format_args!("expected {what}, found `{found}`"))
            }
            None => self.errors.add(self.previous, format_args!("expected {what} after this")),
        }
    }

    fn rust<P: syn::parse::Parser>(&mut self, parser: P, tokens: TokenStream) -> Option<P::Output> {
        let (tokens, place) = (self.within_limit(tokens)?, self.previous);
        parser.parse2(tokens).map_err(|error| self.errors.add(place, error)).ok()
    }

    fn within_limit(&mut self, rust: TokenStream) -> Option<TokenStream> {
        if runs_too_long(rust.clone(), 0) {
            let message = format!("an expression here is more than {MAX_RUN} tokens long");
            self.errors
                .add(self.previous.narrow(&rust), message)
                .help("split it into statements, or move it into a function");
            return None;
        }
        Some(rust)
    }

    fn setting(&mut self) -> Option<Call> {
        let has_bang = self.eat('!');
        let group = self.next_if(|token| token.is_group(Delimiter::Bracket));
        let Some(group) = group.filter(|_| has_bang) else {
            self.errors.add(self.previous, "expected a setting, written `#![name]`");
            return None;
        };
        self.inside(group).call("a setting")
    }

    fn statement(&mut self) -> Statement {
        let mut statement = Statement { binding: None, pipeline: None };
        if !self.starts_binding() || self.binding(&mut statement.binding).is_some() {
            statement.pipeline = self.pipeline();
        }
        if statement.pipeline.is_some() && !self.is_at_end() && !self.sees(";") {
            let starts_statement = |token: &&Token| matches!(token.tree, TokenTree::Ident(_));
            if self
                .rest
                .last()
                .is_some_and(|token| starts_statement(token) && token.line > self.previous.line)
            {
                self.errors.add(self.previous, "expected `;` or `->` after this");
                return statement;
            }
            self.unexpected_continuation("`->`, `|` or `;`");
            statement.pipeline = None;
        }
        self.take_until(|parser| parser.sees(";"));
        statement
    }

    /// Takes a `let`. If `name =` comes without one, it goes on as if it were there.
    fn starts_binding(&mut self) -> bool {
        if let [.., after, equals, name] = self.rest[..]
            && matches!(name.tree, TokenTree::Ident(_))
            && !name.is_word("let")
            && equals.is_punct('=')
            && !after.is_punct('>')
        {
            self.errors
                .add(name.place(), "expected `let` before the name of a new stream")
                .help(format_args!("write `let {} = …`", name.tree));
            return true;
        }
        self.next_if(|token| token.is_word("let")).is_some()
    }

    fn unexpected_continuation(&mut self, expected: &str) {
        let is_iter = |name: &Token| name.is_word("iter") || name.is_word("into_iter");
        let help = match () {
            () if matches!(self.rest[..], [.., name, dot] if dot.is_punct('.') && is_iter(name)) => {
                Some("a collection or an iterator is read with `iter(…)`, as in `iter(&orders)`")
            }
            () if self.sees(".") || self.sees("=>") => {
                Some("steps are joined by `->`, as in `stdin -> words -> print`")
            }
            () if self.sees("+") || self.sees("&") => Some(UNION),
            () if self.sees("::") || self.sees("!") => Some(RUST_VALUES),
            () => None,
        };
        self.expected(expected).help = help.map(str::to_owned);
    }

    /// Fills in `binding` as soon as it has a name, so that its uses are not reported too.
    fn binding(&mut self, binding: &mut Option<Binding>) -> Option<()> {
        if let Some(keyword) = self.next_if(|token| token.is_word("mut")) {
            self.errors
                .add(keyword.place(), "a stream cannot be `mut`")
                .help("remove `mut`; a variable that closures change is defined before the macro");
        }
        let Some(TokenTree::Ident(name)) = self.rest.last().map(|token| &token.tree) else {
            self.expected("a name for the stream");
            return None;
        };
        let place = self.next_if(|_| true)?.place();
        let binding = binding.insert(Binding { name: name.clone(), place, element_type: None });
        if self.eat(':') {
            let tokens = self.take_until(|parser| parser.sees("=") || parser.sees(";"));
            binding.element_type = Some(self.rust(syn::Type::parse, tokens)?);
        }
        if !self.eat('=') {
            self.expected("`=`");
            return None;
        }
        Some(())
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        let mut operands = vec![self.operand()?];
        while self.eat('|') {
            let bar = self.previous;
            if self.eat('|') {
                self.errors.add(bar.to(self.previous), "expected `|`, found `||`").help(UNION);
            }
            operands.push(self.operand()?);
        }
        let mut steps = Vec::new();
        while self.eat_all("->") {
            if self.sees("|") || self.rest.last().is_some_and(|token| token.is_word("move")) {
                self.expected("a step or a sink")
                    .help("a closure goes inside a step, as in `map(|record| …)`");
                return None;
            }
            steps.push(self.call("a step or a sink")?);
        }
        if self.eat('|') {
            self.errors.add(self.previous, "expected `->` or `;`, found `|`")
                .help("union binds tighter than `->`, so bracket each side: `(a -> map(f)) | (b -> map(g))`");
            return None;
        }
        Some(Pipeline { place: operands[0].place().to(self.previous), operands, steps })
    }

    /// A pipeline that fills its brackets.
    fn whole_pipeline(&mut self) -> Option<Pipeline> {
        let pipeline = self.pipeline()?;
        if !self.is_at_end() {
            self.unexpected_continuation("`->` or `|`");
            return None;
        }
        Some(pipeline)
    }

    fn operand(&mut self) -> Option<Operand> {
        self.open_fragments();
        if let Some(group) = self.next_if(|token| token.is_group(Delimiter::Parenthesis)) {
            let pipeline = self.inside(group).whole_pipeline()?;
            return Some(Operand::Parenthesized(Pipeline { place: group.place(), ..pipeline }));
        }
        const WHAT: &str = "a source or the name of a stream";
        let is_value = |token: &&Token| {
            matches!(token.tree, TokenTree::Literal(_)) || token.is_group(Delimiter::Bracket)
        };
        if self.rest.last().is_some_and(is_value) {
            self.expected(WHAT).help(RUST_VALUES);
            return None;
        }
        match self.next_if(|token| token.is_word("for")) {
            Some(keyword) => self.for_loop(keyword.place()),
            None => self.call(WHAT).map(Box::new).map(Operand::Call),
        }
    }

    fn for_loop(&mut self, keyword: Place) -> Option<Operand> {
        let pattern =
            self.take_until(|parser| parser.rest.last().is_some_and(|token| token.is_word("in")));
        self.next_if(|_| true);
        let items = self.take_until(|parser| match parser.rest[..] {
            [.., after, body] => body.is_group(Delimiter::Brace) && after.is_punct(','),
            _ => true,
        });
        let Some(body) = self.next_if(|token| token.is_group(Delimiter::Brace)) else {
            self.errors.add(keyword, "expected `union(for name in items { source })`");
            return None;
        };
        Some(Operand::Loop(Box::new(Loop {
            pattern: self.rust(syn::Pat::parse_single, pattern)?,
            items: self.rust(syn::Expr::parse, items)?,
            body: self.inside(body).whole_pipeline()?,
            place: keyword.to(body.place()),
        })))
    }

    fn call(&mut self, what: &str) -> Option<Call> {
        self.open_fragments();
        let Some(TokenTree::Ident(name)) = self.rest.last().map(|token| &token.tree) else {
            self.expected(what);
            return None;
        };
        let start = self.next_if(|_| true)?.place();
        if self.sees("<") {
            self.errors
                .add(start, "expected `::` before a type")
                .help(format_args!("write `{name}::<…>`"));
            return None;
        }
        let type_argument = if self.eat_all("::<") { Some(self.type_argument()?) } else { None };
        let (mut streams, mut arguments) = (Vec::new(), Vec::new());
        let parentheses = self.next_if(|token| token.is_group(Delimiter::Parenthesis));
        if let Some(group) = parentheses {
            let mut inside = self.inside(group);
            let stream_count = steps::find(&name.to_string()).map_or(0, |step| step.role.streams());
            while streams.len() < stream_count && !inside.is_at_end() {
                streams.push(inside.pipeline()?);
                if !inside.eat(',') && !inside.is_at_end() {
                    inside.unexpected_continuation("`,`");
                    return None;
                }
            }
            let rest = inside.take_until(|_| false);
            arguments = parse_arguments(inside.within_limit(rest)?);
        }
        let (name, has_parentheses, place) =
            (name.clone(), parentheses.is_some(), start.to(self.previous));
        Some(Call { name, type_argument, streams, arguments, has_parentheses, place })
    }

    /// The type after `::<`, and its `>`.
    fn type_argument(&mut self) -> Option<syn::Type> {
        let (mut depth, mut in_arrow) = (1, false);
        let tokens = self.take_until(|parser| {
            depth += i32::from(parser.sees("<")) - i32::from(parser.sees(">") && !in_arrow);
            in_arrow = parser.sees("->");
            depth == 0 || parser.sees(";")
        });
        if !self.eat('>') {
            self.expected("`>`");
            return None;
        }
        self.rust(syn::Type::parse, tokens)
    }
}
