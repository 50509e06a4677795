//! Reads a body that is still being typed. Unlike the parser, it refuses nothing and drops nothing
//! that the user may want completed.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

use crate::syntax::Token;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    rest: &'t [Token],
}

/// `name::<Type>(arguments)`, of which any part may be missing.
#[derive(Clone)]
pub(super) struct Call<'t> {
    pub name: Option<Ident>,
    /// All of a flow's path, which may end in `::`.
    pub path: Option<TokenStream>,
    pub type_argument: Option<TokenStream>,
    /// With parentheses there is at least one, and after a last comma there is an empty one.
    pub arguments: Vec<Cursor<'t>>,
}

impl<'t> Cursor<'t> {
    pub fn new(tokens: &'t [Token]) -> Self {
        Self { rest: tokens }
    }

    pub fn is_at_end(self) -> bool {
        self.rest.is_empty()
    }

    pub fn tokens(self) -> TokenStream {
        self.rest.iter().map(|token| token.tree.clone()).collect()
    }

    pub fn skip(&mut self) {
        self.rest.split_off_first();
    }

    fn next_if(&mut self, accept: impl FnOnce(&Token) -> bool) -> Option<&'t Token> {
        self.rest.first().filter(|token| accept(token))?;
        self.rest.split_off_first()
    }

    /// Whether the tokens ahead are these punctuation marks.
    fn sees(self, marks: &str) -> bool {
        let mut ahead = self.rest.iter();
        marks.chars().all(|mark| ahead.next().is_some_and(|token| token.is_punct(mark)))
    }

    pub fn eat(&mut self, marks: &str) -> bool {
        self.sees(marks) && self.rest.split_off(..marks.len()).is_some()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.next_if(|token| token.is_word(word)).is_some()
    }

    pub fn group(&mut self, delimiter: Delimiter) -> Option<Self> {
        self.next_if(|token| token.is_group(delimiter)).map(|group| Self::new(&group.inner))
    }

    /// Takes the invisible group that `macro_rules!` puts around a `$fragment`, unless it is only
    /// the name in a call.
    pub fn fragment(&mut self) -> Option<Self> {
        let mut ahead = *self;
        let fragment =
            ahead.group(Delimiter::None).filter(|inside| inside.lone_name().is_none())?;
        *self = ahead;
        Some(fragment)
    }

    fn take_until(&mut self, mut stop: impl FnMut(Self) -> bool) -> Self {
        let start = self.rest;
        while !self.is_at_end() && !stop(*self) {
            self.skip();
        }
        Self::new(&start[..start.len() - self.rest.len()])
    }

    /// A `let` is no name: it starts the next statement, after one that is not finished.
    fn name(&mut self) -> Option<Ident> {
        let TokenTree::Ident(name) = &self.rest.first()?.tree else { return None };
        self.next_if(|_| name != "let").map(|_| name.clone())
    }

    /// The name that is all of these tokens.
    pub fn lone_name(mut self) -> Option<Ident> {
        self.name().filter(|_| self.is_at_end())
    }

    /// Whether an expression is empty, or ends in an operator or in a closure's parameters.
    pub fn lacks_last_operand(self) -> bool {
        let Some(last) = self.rest.last() else { return true };
        let may_be_generic = self.rest.iter().any(|token| token.is_punct('<'));
        "|&=<+-*/%^!".chars().any(|mark| last.is_punct(mark))
            || last.is_punct('>') && !may_be_generic
    }

    /// Takes `name =`.
    pub fn option_name(&mut self) -> Option<Ident> {
        let mut ahead = *self;
        let name = ahead.name().filter(|_| !ahead.sees("==") && ahead.eat("="))?;
        *self = ahead;
        Some(name)
    }

    /// Whether reading a statement from here would take any token.
    pub fn starts_operand(self) -> bool {
        let starts = |token: &Token| {
            matches!(token.tree, TokenTree::Ident(_))
                || token.is_group(Delimiter::Parenthesis)
                || token.is_group(Delimiter::None)
        };
        self.sees("->") || self.rest.first().is_some_and(starts)
    }

    /// Takes `let (a, b) =`, and returns the names.
    pub fn tuple_binding(&mut self) -> Option<Vec<Ident>> {
        let mut ahead = *self;
        let mut inside = ahead.eat_word("let").then(|| ahead.group(Delimiter::Parenthesis))??;
        ahead.eat("=");
        *self = ahead;
        Some(std::iter::from_fn(|| inside.name().inspect(|_| _ = inside.eat(","))).collect())
    }

    /// Takes `let name: Type =`, and returns the name and the type.
    pub fn binding(&mut self) -> Option<(Ident, Option<TokenStream>)> {
        if !self.eat_word("let") {
            return self.option_name().map(|name| (name, None));
        }
        self.eat_word("mut");
        let name = self.name()?;
        let ty = self.eat(":").then(|| self.take_until(|at| at.sees("=") || at.sees(";")));
        self.eat("=");
        Some((name, ty.map(Self::tokens)))
    }

    /// Takes `for pattern in items { body }`, and returns the three.
    pub fn for_loop(&mut self) -> Option<(Self, Self, Self)> {
        self.eat_word("for").then_some(())?;
        let pattern = self.take_until(|at| at.rest[0].is_word("in") || at.sees(";"));
        self.eat_word("in");
        let items = self.take_until(|at| match at.rest {
            [last] => last.is_group(Delimiter::Brace),
            _ => at.sees(";"),
        });
        Some((pattern, items, self.group(Delimiter::Brace).unwrap_or(Self::new(&[]))))
    }

    /// Takes `if condition { body }`, or `{ body }`, and returns the two.
    pub fn branch(&mut self) -> Option<(Option<Self>, Self)> {
        let ends =
            |after: &Token| after.is_word("else") || "-|,;".chars().any(|it| after.is_punct(it));
        let condition = self.eat_word("if").then(|| {
            self.take_until(|at| {
                at.sees(";")
                    || at.rest[0].is_group(Delimiter::Brace) && at.rest.get(1).is_none_or(ends)
            })
        });
        let body = self.group(Delimiter::Brace).or(condition.map(|_| Self::new(&[])))?;
        Some((condition, body))
    }

    /// Whether this is a pipeline, and could not be Rust.
    pub fn has_arrow(self) -> bool {
        let mut ahead = self;
        ahead.take_until(|at| at.sees("->"));
        !ahead.is_at_end() && !self.sees("|")
    }

    /// Takes a path of several names but for its last, and returns all of it.
    fn path(&mut self) -> Option<TokenStream> {
        let start = self.rest;
        while let mut ahead = *self
            && ahead.name().is_some()
            && !ahead.sees("::<")
            && ahead.eat("::")
        {
            *self = ahead;
        }
        let (taken, has_last) = (start.len() - self.rest.len(), { *self }.name().is_some());
        (taken > 0).then(|| Self::new(&start[..taken + usize::from(has_last)]).tokens())
    }

    pub fn call(&mut self) -> Call<'t> {
        let mut call = match self.group(Delimiter::None) {
            Some(mut fragment) => fragment.call(),
            None => Call {
                path: self.path(),
                name: self.name(),
                type_argument: None,
                arguments: Vec::new(),
            },
        };
        if self.eat("::<") || self.eat("<") {
            let (mut depth, mut in_arrow) = (1, false);
            let ty = self.take_until(|at| {
                depth += i32::from(at.sees("<")) - i32::from(at.sees(">") && !in_arrow);
                in_arrow = at.sees("->");
                depth == 0 || at.sees(";")
            });
            self.eat(">");
            call.type_argument = Some(ty.tokens());
        }
        if let Some(mut inside) = self.group(Delimiter::Parenthesis) {
            call.arguments = vec![inside.argument()];
            while inside.eat(",") {
                call.arguments.push(inside.argument());
            }
        }
        call
    }

    /// Takes tokens up to a comma that is not among a closure's parameters or a type's arguments.
    fn argument(&mut self) -> Self {
        let (mut starts_expression, mut in_parameters) = (true, false);
        let (mut in_type, mut in_arrow, mut angles) = (false, false, 0);
        self.take_until(|at| {
            let token = &at.rest[0];
            let was_start = std::mem::take(&mut starts_expression);
            if in_parameters {
                in_parameters = !at.sees("|");
                starts_expression = !in_parameters;
            } else if at.sees("|") {
                in_parameters = was_start;
            } else if at.sees("<") && (was_start || in_type || angles > 0) {
                angles += 1;
            } else if at.sees(">") && !in_arrow && angles > 0 {
                angles -= 1;
                in_type = false;
            } else if at.sees("::<") || at.sees("->") || token.is_word("as") {
                in_type = true;
            } else if at.sees("=") || token.is_word("move") || token.is_word("async") {
                (starts_expression, in_type) = (true, false);
            } else if !at.sees(":") && !at.sees("&") && !in_arrow {
                in_type &= matches!(token.tree, TokenTree::Ident(_));
            }
            in_arrow = at.sees("->");
            at.sees(",") && !in_parameters && angles == 0
        })
    }
}
