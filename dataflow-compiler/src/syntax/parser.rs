//! The grammar. After a mistake it goes on at the next statement.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parse as _;

use super::arguments::parse_arguments;
use super::cursor::Parser;
use super::tokens::Token;
use super::tree::{Binding, Call, Loop, Operand, Pipeline, Statement, Tree};
use crate::diagnostic::{Diagnostics, Place};
use crate::steps;

const UNION: &str = "a union is written `a | b`";
const RUST_VALUES: &str = "a job holds only streams: define Rust values before the macro, \
                           or make a stream of them with `elements(…)` or `iter(…)`";

pub(crate) fn parse(tokens: &[Token], is_flow: bool, errors: &mut Diagnostics) -> Tree {
    let errors_before = errors.count();
    let (mut settings, mut statements, mut results) = (Vec::new(), Vec::new(), Vec::new());
    let Some(first) = tokens.first() else {
        return Tree { settings, statements, results, is_whole: false };
    };
    let mut parser = Parser::new(tokens, first.place(), errors);
    while !parser.is_at_end() {
        if parser.eat('#') {
            settings.extend(parser.setting());
        } else if is_flow && let Some(tuple) = parser.results() {
            results = tuple;
        } else if !parser.eat(';') {
            statements.push(parser.statement());
        }
    }
    if statements.is_empty() && results.is_empty() && parser.errors.count() == errors_before {
        parser.expected("a pipeline, such as `stdin -> print`");
    }
    Tree { settings, statements, results, is_whole: errors.count() == errors_before }
}

/// Parses an argument that is itself written as a call, as the kind of a window is.
pub(crate) fn parse_call(tokens: TokenStream, place: Place) -> Option<Call> {
    let tokens = Token::list(tokens, &mut |_| place.line);
    let mut ignored = Diagnostics::default();
    let mut parser = Parser::new(&tokens, place, &mut ignored);
    parser.call("").filter(|_| parser.is_at_end())
}

/// The patterns of the `let`s in a condition.
fn let_patterns(condition: &syn::Expr) -> Vec<&syn::Pat> {
    match condition {
        syn::Expr::Let(binding) => vec![&binding.pat],
        syn::Expr::Binary(both) => [let_patterns(&both.left), let_patterns(&both.right)].concat(),
        _ => Vec::new(),
    }
}

/// The parts of a group between its commas. Those inside `::<…>` do not count.
fn arguments_in(group: &Token) -> impl Iterator<Item = &[Token]> {
    let (mut depth, mut follows_colon) = (0, false);
    let parts = group.inner.split(move |token| {
        depth += i32::from(token.is_punct('<') && (follows_colon || depth > 0));
        depth -= i32::from(token.is_punct('>') && depth > 0);
        follows_colon = token.is_punct(':');
        depth == 0 && token.is_punct(',')
    });
    parts.filter(|tokens| !tokens.is_empty())
}

/// The name that a `let` binds, or those in its brackets.
fn names_in(pattern: &Token) -> Option<Vec<proc_macro2::Ident>> {
    let name = |tokens: &[Token]| match tokens {
        [Token { tree: TokenTree::Ident(name), .. }] => Some(name.clone()),
        _ => None,
    };
    match pattern.is_group(Delimiter::Parenthesis) {
        true => arguments_in(pattern).map(name).collect(),
        false => name(std::slice::from_ref(pattern)).map(|name| vec![name]),
    }
}

/// Whether an argument of a flow has a `->`, or else is a union of names, sources and combiners.
fn may_be_pipeline(tokens: &[Token]) -> bool {
    let is_operand = |tokens: &[Token]| match tokens {
        [only] if only.is_group(Delimiter::Parenthesis) => {
            arguments_in(only).count() == 1 && may_be_pipeline(&only.inner)
        }
        [Token { tree: TokenTree::Ident(name), .. }, rest @ ..] => match rest {
            [] => !["true", "false", "move"].iter().any(|word| name == word),
            [.., last] => {
                steps::find(&name.to_string()).is_some_and(|step| step.starts_pipeline())
                    && last.is_group(Delimiter::Parenthesis)
                    && (rest.len() == 1 || rest.get(2).is_some_and(|token| token.is_punct('<')))
            }
        },
        _ => false,
    };
    let is_closure =
        tokens.first().is_some_and(|first| first.is_punct('|') || first.is_word("move"));
    let has_arrow = tokens.windows(2).any(|pair| pair[0].is_punct('-') && pair[1].is_punct('>'));
    !is_closure && (has_arrow || tokens.split(|token| token.is_punct('|')).all(is_operand))
}

impl Parser<'_, '_> {
    fn setting(&mut self) -> Option<Call> {
        let has_bang = self.eat('!');
        let group = self.next_if(|token| token.is_group(Delimiter::Bracket));
        let Some(group) = group.filter(|_| has_bang) else {
            self.errors.add(self.previous, "expected a setting, written `#![name]`");
            return None;
        };
        self.inside(group).call("a setting")
    }

    /// Takes the `(a, b)` that ends a flow.
    fn results(&mut self) -> Option<Vec<Pipeline>> {
        let (&group, after) = self.rest.split_last()?;
        let is_tuple = group.is_group(Delimiter::Parenthesis) && arguments_in(group).count() > 1;
        if !is_tuple || !after.iter().all(|token| token.is_punct(';')) {
            return None;
        }
        self.rest.clear();
        let results = arguments_in(group)
            .filter_map(|tokens| Parser::new(tokens, group.place(), self.errors).whole_pipeline());
        Some(results.collect())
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
        let mut names =
            self.rest.last().and_then(|token| names_in(token)).unwrap_or_default().into_iter();
        let Some(name) = names.next() else {
            self.expected("a name for the stream");
            return None;
        };
        let (place, others) = (self.next_if(|_| true)?.place(), names.collect());
        let binding = binding.insert(Binding { name, place, others, element_type: None });
        if binding.others.is_empty() && self.eat(':') {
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
        if let Some(keyword) = self.next_if(|token| token.is_word("if")) {
            return self.conditional(keyword.place());
        }
        match self.next_if(|token| token.is_word("for")) {
            Some(keyword) => self.for_loop(keyword.place()),
            None => self.call(WHAT).map(Box::new).map(Operand::Call),
        }
    }

    /// What follows `if`, as the union of its branches.
    fn conditional(&mut self, keyword: Place) -> Option<Operand> {
        let (mut operands, mut has_condition) = (Vec::new(), true);
        loop {
            let start = self.previous;
            // A pattern may have braces too, but no operand ends after those.
            let condition = self.take_until(|parser| match parser.rest[..] {
                [.., after, body] if body.is_group(Delimiter::Brace) => {
                    !has_condition
                        || after.is_word("else")
                        || "-|,;".chars().any(|it| after.is_punct(it))
                }
                [_, _, ..] => !has_condition || parser.sees(";"),
                _ => true,
            });
            let Some(body) = self.next_if(|token| token.is_group(Delimiter::Brace)) else {
                self.expected("a pipeline in braces");
                return None;
            };
            let condition = if has_condition { condition } else { quote::quote!(true) };
            let items = self.rust(syn::Expr::parse, condition)?;
            let patterns = let_patterns(&items);
            let pattern = self.rust(syn::Pat::parse_single, quote::quote!((#(#patterns,)*)))?;
            let (branch, place) = (Some(operands.len()), start.to(body.place()));
            let body = self.inside(body).whole_pipeline()?;
            operands.push(Operand::Loop(Box::new(Loop { branch, pattern, items, body, place })));
            if !has_condition || self.next_if(|token| token.is_word("else")).is_none() {
                let place = keyword.to(place);
                return Some(Operand::Parenthesized(Pipeline {
                    operands,
                    steps: Vec::new(),
                    place,
                }));
            }
            has_condition = self.next_if(|token| token.is_word("if")).is_some();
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
            branch: None,
            pattern: self.rust(syn::Pat::parse_single, pattern)?,
            items: self.rust(syn::Expr::parse, items)?,
            body: self.inside(body).whole_pipeline()?,
            place: keyword.to(body.place()),
        })))
    }

    fn call(&mut self, what: &str) -> Option<Call> {
        self.open_fragments();
        if self.sees_path() {
            return self.flow_call();
        }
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
        Some(Call { name, path: None, type_argument, streams, arguments, has_parentheses, place })
    }

    /// Whether a path of several names is next, and not a name with `::<Type>`.
    fn sees_path(&self) -> bool {
        let is_name = |token: &Token| matches!(token.tree, TokenTree::Ident(_));
        let start = usize::from(self.rest.last().is_some_and(|token| is_name(token)));
        matches!(self.rest[..self.rest.len() - start], [.., name, b, a] if a.is_punct(':') && b.is_punct(':') && is_name(name))
    }

    fn flow_call(&mut self) -> Option<Call> {
        let start = self.rest.last()?.place();
        let (mut depth, mut follows_name) = (0, false);
        let path = self.take_until(|parser| {
            let Some(token) = parser.rest.last() else { return true };
            let is_name = matches!(token.tree, TokenTree::Ident(_));
            let goes_on =
                depth > 0 || token.is_punct(':') || token.is_punct('<') || is_name && !follows_name;
            depth += i32::from(token.is_punct('<')) - i32::from(token.is_punct('>'));
            follows_name = is_name || token.is_punct('>');
            !goes_on || token.is_punct(';')
        });
        let path = self.rust(syn::ExprPath::parse, path)?.path;
        let (mut streams, mut arguments) = (Vec::new(), Vec::new());
        let parentheses = self.next_if(|token| token.is_group(Delimiter::Parenthesis));
        if let Some(group) = parentheses {
            let mut taken = 0;
            for tokens in arguments_in(group).take_while(|tokens| may_be_pipeline(tokens)) {
                streams.push(Parser::new(tokens, group.place(), self.errors).whole_pipeline()?);
                taken += tokens.len() + 1;
            }
            let rest = group.inner.iter().skip(taken).map(|token| token.tree.clone()).collect();
            arguments = parse_arguments(self.within_limit(rest)?);
        }
        let (name, has_parentheses) = (path.segments.last()?.ident.clone(), parentheses.is_some());
        let (path, place) = (Some(path), start.to(self.previous));
        Some(Call { name, path, type_argument: None, streams, arguments, has_parentheses, place })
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
