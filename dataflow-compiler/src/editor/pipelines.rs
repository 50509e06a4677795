//! The sketch of a pipeline: its operands, its steps, and what stands in for a name that is unknown.

use proc_macro2::{Delimiter, Ident, TokenStream};
use quote::quote;
use syn::parse::Parser as _;

use super::cursor::{Call, Cursor};
use super::{End, Sketcher, Value, then};
use crate::steps::{self, Role, Section, Step};
use crate::syntax::bindings;

impl Sketcher<'_> {
    pub(super) fn pipeline(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let mut value = self.operand(cursor);
        while cursor.eat("|") {
            let other = self.operand(cursor);
            value = self.union(quote!(union), value, other);
        }
        while cursor.eat("->") {
            value = self.step(value, &cursor.call());
        }
        value
    }

    fn operand(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let group = cursor.group(Delimiter::Parenthesis);
        if let Some(mut inside) = group.or_else(|| cursor.fragment()) {
            let first = self.pipeline(&mut inside);
            // The results of a flow are a tuple.
            let others =
                std::iter::from_fn(|| inside.eat(",").then(|| self.pipeline(&mut inside).code));
            let (others, code) = (Vec::from_iter(others), &first.code);
            if others.is_empty() {
                return first;
            }
            return Value { code: quote!((#code, #(#others),*).0), end: End::Other };
        }
        if let Some((pattern, items, body)) = cursor.for_loop() {
            return self.each(pattern, items, body);
        }
        if let Some(branches) = self.branches(cursor) {
            return branches;
        }
        let mut call = cursor.call();
        if let Some(path) = &call.path {
            return self.flow(path, &call, None);
        }
        if let Some(name) = call.name.as_ref().filter(|_| call.arguments.is_empty())
            && let Some(stream) = self.names.stream(name)
        {
            self.names.operand(Some((name, true)));
            self.statement.operands.insert(name.to_string());
            return stream;
        }
        let step = look_up(&call, Step::starts_pipeline);
        self.names.operand(call.name.as_ref().map(|name| (name, is_named(step, name))));
        let Some(step) = step else {
            let arguments: Vec<_> = call.arguments.iter().map(|it| self.expression(*it)).collect();
            return self.unknown_stream(&arguments);
        };
        let streams = call.arguments.drain(..step.role.streams().min(call.arguments.len()));
        let mut inputs: Vec<_> = streams.map(|mut stream| self.pipeline(&mut stream)).collect();
        if step.role != Role::Source && inputs.len() < 2 {
            inputs.resize(2, self.unknown_stream(&[]));
        }
        if step.role != Role::Union {
            return self.call(Section::of(step), step, &call, inputs);
        }
        let (name, first) = (call.name_for(step), inputs.remove(0));
        inputs.into_iter().fold(first, |all, next| self.union(quote!(#name), all, next))
    }

    fn branches(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        let (condition, mut body) = cursor.branch()?;
        let condition = condition.map(|condition| self.expression(condition));
        let body = self.pipeline(&mut body);
        let Some(condition) = condition else { return Some(body) };
        let otherwise = cursor.eat_word("else").then(|| self.branches(cursor)).flatten();
        let (body, otherwise) = (body.code, otherwise.map_or(self.placeholder(), |it| it.code));
        Some(Value { code: quote!((if #condition { #body } else { #otherwise })), end: End::Other })
    }

    /// A call of a flow, as the stream of its first result.
    fn flow(&mut self, path: &TokenStream, call: &Call<'_>, input: Option<Value>) -> Value {
        let (mut streams, mut values) = (Vec::from_iter(input.map(|it| it.code)), Vec::new());
        for mut argument in call.arguments.iter().copied().filter(|it| !it.is_at_end()) {
            let first = { argument }.call();
            let is_stream = first.name.filter(|_| first.path.is_none()).is_some_and(|name| {
                let is_source = steps::find(&name.to_string()).is_some_and(Step::starts_pipeline);
                if first.arguments.is_empty() {
                    name == "stdin" || self.names.is_stream(&name.to_string())
                } else {
                    is_source
                }
            });
            if is_stream || argument.has_arrow() {
                streams.push(self.pipeline(&mut argument).code);
            } else if { argument }.option_name().is_none() {
                values.push(self.expression(argument));
            }
        }
        let helpers = &self.helpers;
        let values = crate::duration::rewrite(quote!(#(#values),*), &|_, _| self.placeholder());
        let lanes = streams.iter().rev().fold(
            quote!(#helpers::no_lane()),
            |rest, stream| quote!(#helpers::lane(#stream, #rest)),
        );
        let call = self.statement.call.insert(quote!(#helpers::flow(#lanes, #path(#values))));
        Value { code: quote!(#call.0), end: End::Flow }
    }

    fn union(&self, name: TokenStream, first: Value, second: Value) -> Value {
        let library = self.library;
        let union = quote!(#library::reference::combiners::#name);
        Value { code: then(first.code, union, &[second.code]), end: End::Other }
    }

    fn each(&mut self, pattern: Cursor<'_>, items: Cursor<'_>, mut body: Cursor<'_>) -> Value {
        let (pattern, items) = (pattern.tokens(), self.expression(items));
        let variables = syn::Pat::parse_single.parse2(pattern.clone()).map(|it| bindings(&it));
        let outer = std::mem::replace(&mut self.loop_variables, variables.unwrap_or_default());
        let body = self.pipeline(&mut body).code;
        self.loop_variables = outer;
        let helpers = &self.helpers;
        Value {
            code: quote!((match #helpers::item(#items) { #pattern => #body })),
            end: End::Other,
        }
    }

    pub(super) fn step(&mut self, mut input: Value, call: &Call<'_>) -> Value {
        if matches!(input.end, End::Collect | End::OtherSink) {
            input = self.unknown_stream(&[input.code]);
        }
        if let Some(path) = &call.path {
            return self.flow(path, call, Some(input));
        }
        let step = look_up(call, |step| !step.starts_pipeline());
        let is_known = call.name.as_ref().is_some_and(|name| is_named(step, name));
        self.names.offer(quote!(sketch::after_arrow), call.name.as_ref(), is_known);
        if let Some(step) = step {
            return self.call(Section::of(step), step, call, vec![input]);
        }
        // The best guess is that it keeps its records, and shows them to its closures.
        let code = call.arguments.iter().fold(input.code, |input, &argument| {
            let (argument, helpers) = (self.expression(argument), &self.helpers);
            then(input, quote!(#helpers::unknown_step), &[argument])
        });
        Value { code, end: if input.end == End::Flow { End::Other } else { input.end } }
    }

    pub(super) fn setting(&mut self, mut setting: Cursor<'_>) -> TokenStream {
        self.one_of(Section::Settings, &setting.call()).code
    }

    /// A setting, or a kind of window.
    pub(super) fn one_of(&mut self, section: Section, call: &Call<'_>) -> Value {
        let name = call.name.as_ref();
        let row = name.and_then(|name| section.rows().find(|row| name == row.name()));
        self.names.offer(quote!(#section), name, row.is_some());
        match row {
            Some(row) => self.call(section, row, call, Vec::new()),
            None => Value { code: self.placeholder(), end: End::Other },
        }
    }
}

/// The row that a call names, or that its name is a slip for.
fn look_up(call: &Call<'_>, fits: impl Fn(&Step) -> bool) -> Option<&'static Step> {
    let name = call.name.as_ref()?.to_string();
    steps::find(&name).filter(|step| fits(step)).or_else(|| steps::suggest_step(&name, fits))
}

fn is_named(step: Option<&Step>, name: &Ident) -> bool {
    step.is_some_and(|step| name == step.name())
}
