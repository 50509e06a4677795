//! The sketch of a call's arguments: Rust expressions, options, and the words that those take.

use proc_macro2::{Group, Ident, Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};

use super::cursor::{Call, Cursor};
use super::{End, Sketcher, Value, unlinked};
use crate::duration;
use crate::steps::{Kind, Parameter, Presence, Section, Step};
use crate::syntax::identifiers;

/// A call's arguments, as they are gathered.
#[derive(Default)]
pub(super) struct Arguments {
    /// For the row's parameters.
    pub positional: Vec<TokenStream>,
    /// The options that are in the function's signature, by name.
    pub typed: Vec<(&'static str, TokenStream)>,
    /// The other options, and arguments that fit no parameter.
    pub others: Vec<TokenStream>,
    /// The stream that `late` names.
    pub late: Option<Ident>,
    pub is_session: bool,
}

impl Sketcher<'_> {
    pub(super) fn arguments(
        &mut self,
        section: Section,
        step: &'static Step,
        call: &Call<'_>,
    ) -> Arguments {
        let (mut all, step_name) = (Arguments::default(), format_ident!("{}", step.name()));
        let many = step.parameters.last().filter(|last| last.presence == Presence::Many);
        for mut argument in call.arguments.iter().copied() {
            let name = argument.option_name();
            let parameter = step.parameters.get(all.positional.len()).or(many);
            if let Some(parameter) = parameter.filter(|_| name.is_none()) {
                let value = self.value(parameter, argument, &mut all);
                all.positional.push(value);
                continue;
            }
            let option = name.as_ref().and_then(|name| step.option(&name.to_string()));
            let typed_so_far = name.clone().or_else(|| argument.lone_name());
            if typed_so_far.is_some() || argument.is_at_end() {
                let module = quote!(options::of::#section::#step_name);
                self.names.offer(module, typed_so_far.as_ref(), option.is_some());
            }
            match name.zip(option) {
                Some((name, option)) => self.option(&name, option, argument, &mut all),
                None if argument.is_at_end() || argument.lone_name().is_some() => {}
                None => all.others.push(self.expression(argument)),
            }
        }
        all
    }

    fn option(&mut self, name: &Ident, option: &Parameter, value: Cursor<'_>, all: &mut Arguments) {
        let (library, value) = (self.library, self.value(option, value, all));
        let function = quote!(#library::reference::options::#name);
        if option.is_in_signature() {
            all.typed.push((option.name, value));
            all.others.push(function);
        } else {
            all.others.push(quote!(#function(#value)));
        }
    }

    fn value(
        &mut self,
        parameter: &Parameter,
        mut value: Cursor<'_>,
        all: &mut Arguments,
    ) -> TokenStream {
        let option = format_ident!("{}", parameter.name);
        match parameter.kind {
            Kind::Window => {
                let Value { code, end } = self.one_of(Section::Windows, &value.call());
                all.is_session = end == End::SessionWindow;
                code
            }
            Kind::Choice(_) | Kind::Side => {
                let word = value.lone_name();
                let is_known = word
                    .as_ref()
                    .is_some_and(|word| parameter.kind.words().iter().any(|known| word == known));
                self.names.offer(quote!(options::words::#option), word.as_ref(), is_known);
                match word {
                    Some(word) if is_known => self.word(parameter, &word),
                    Some(name) if parameter.kind == Kind::Side => self.side(parameter, &name, all),
                    _ => self.placeholder(),
                }
            }
            kind => {
                let expression = self.expression(value);
                self.in_context(kind, &option, expression)
            }
        }
    }

    /// An expression, with what it sees as the value of this parameter.
    fn in_context(&self, kind: Kind, option: &Ident, expression: TokenStream) -> TokenStream {
        let library = self.library;
        match kind {
            Kind::DurationOrAny => {
                quote!({ use #library::reference::options::words::#option::*; #expression })
            }
            Kind::Borrowed => quote!(&(#expression)),
            kind if kind.is_closure() && !self.loop_variables.is_empty() => {
                let variables = &self.loop_variables;
                quote!({
                    #(let #variables = &#variables;
                    let #variables = #library::wiring::per_member!(#variables);)*
                    #expression
                })
            }
            _ => expression,
        }
    }

    /// The user's Rust as it is, but for its units. An editor's parser copes if it is unfinished.
    pub(super) fn expression(&mut self, rust: Cursor<'_>) -> TokenStream {
        let (library, mut tokens) = (self.library, split_tuple_indices(rust.tokens()));
        self.rust_names.extend(identifiers(tokens.clone()));
        // Without it, a cursor at the end would stand outside a closure, and miss its parameters.
        tokens.extend(rust.lacks_last_operand().then(|| self.placeholder()));
        duration::rewrite(
            crate::size::rewrite(tokens),
            &|ms, _| quote!(#library::wiring::Duration::from_millis(#ms)),
        )
    }

    /// One of the words that an option takes.
    pub(super) fn word(&self, option: &Parameter, word: &Ident) -> TokenStream {
        let (library, option) = (self.library, format_ident!("{}", option.name));
        quote!(#library::reference::options::words::#option::#word)
    }

    /// Defines the stream that `late` or `errors` names. It is declared before its statement, so
    /// that the step can settle its type, and named after it, where that type is final.
    fn side(&mut self, option: &Parameter, name: &Ident, all: &mut Arguments) -> TokenStream {
        let named = self.define(name, End::Other);
        let (helpers, declared) = (&self.helpers, unlinked(&named));
        let is_late = option.name == "late";
        // A new variable would hide the one that this statement reads.
        if self.statement.operands.insert(name.to_string()) {
            self.statement.before.extend(quote!(let #declared = #helpers::unknown_source();));
        }
        let stream = quote!(#declared);
        let mut records = stream.clone();
        if is_late && all.is_session {
            records = self.owned_records(records);
        }
        self.statement.after.extend(quote!(let #named = #records;));
        if is_late {
            all.late = Some(declared);
            return stream;
        }
        if option.name == "early" {
            self.statement.early = Some(declared);
            return stream;
        }
        quote!(#helpers::bad_records(#stream))
    }
}

/// In an unfinished `pair.1.` the end is one token, a float, and rust-analyzer completes only if the
/// expansion has a float at the cursor too. So it becomes the index, and then that float.
fn split_tuple_indices(tokens: TokenStream) -> TokenStream {
    let (mut split, mut dots) = (TokenStream::new(), 0);
    for mut tree in tokens {
        match &tree {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), split_tuple_indices(group.stream()));
                inner.set_span(group.span());
                tree = inner.into();
            }
            TokenTree::Literal(float) if dots == 1 => {
                let index = float.to_string().strip_suffix('.').and_then(|it| it.parse().ok());
                split.extend(index.map(Literal::usize_unsuffixed).map(TokenTree::from));
            }
            _ => {}
        }
        let is_dot = matches!(&tree, TokenTree::Punct(punct) if punct.as_char() == '.');
        dots = if is_dot { dots + 1 } else { 0 };
        split.extend([tree]);
    }
    split
}
