//! The names of streams.

use std::collections::HashSet;

use proc_macro2::Ident;
use quote::ToTokens;

use super::Value;
use crate::diagnostic::{Diagnostics, Place};
use crate::steps::{Step, is_other_name, nearest, recipe};
use crate::syntax::identifiers;
use crate::syntax::tree::{Call, Operand, Tree};

pub(super) struct Names {
    /// In order. A later one shadows an earlier one.
    defined: Vec<Name>,
    /// Those of every `let`, also the ones still to come.
    written: HashSet<String>,
}

struct Name {
    text: String,
    place: Place,
    /// `None` if its definition has a mistake.
    value: Option<Value>,
    is_side: bool,
    is_used: bool,
}

impl Names {
    pub fn new(tree: &Tree) -> Self {
        let bindings = tree.statements.iter().filter_map(|statement| statement.binding.as_ref());
        let names = bindings.flat_map(|binding| binding.others.iter().chain([&binding.name]));
        Self { defined: Vec::new(), written: names.map(Ident::to_string).collect() }
    }

    pub fn has(&self, text: &str) -> bool {
        self.defined.iter().any(|name| name.text == text)
    }

    pub fn define_parameter(&mut self, name: &Ident, place: Place, value: Value) {
        self.written.insert(name.to_string());
        self.define(name, place, Some(value));
    }

    pub fn define(&mut self, name: &Ident, place: Place, value: Option<Value>) {
        self.defined.push(Name {
            text: name.to_string(),
            place,
            value,
            is_side: false,
            is_used: false,
        });
    }

    pub fn define_side(&mut self, name: &Ident, place: Place, value: Option<Value>) {
        self.defined.push(Name {
            text: name.to_string(),
            place,
            value,
            is_side: true,
            is_used: false,
        });
    }

    /// Makes later uses of `name` no mistake of their own, if nothing else defines it.
    pub fn excuse(&mut self, name: &Ident, place: Place) {
        if self.find(&name.to_string()).is_none() {
            self.define(name, place, None);
        }
    }

    fn find(&mut self, text: &str) -> Option<&mut Name> {
        self.defined.iter_mut().rfind(|name| name.text == text)
    }

    /// What `text` names, if it is defined.
    pub fn use_name(&mut self, text: &str) -> Option<Option<Value>> {
        let name = self.find(text)?;
        name.is_used = true;
        Some(name.value.clone())
    }

    /// Counts the names in a mistaken call as used.
    pub fn use_all_in(&mut self, call: &Call) {
        let values = call.arguments.iter().flat_map(|argument| argument.value.to_token_stream());
        for name in identifiers(values.chain(call.name.to_token_stream()).collect()) {
            self.use_name(&name);
        }
        for operand in call.streams.iter().flat_map(|stream| &stream.operands) {
            if let Operand::Call(inner) = operand {
                self.use_all_in(inner);
            }
        }
    }

    /// The side output of this name that nothing uses yet: steps that share a name share a stream.
    pub fn take_unused_side(&mut self, name: &Ident) -> Option<usize> {
        let name = self.find(&name.to_string()).filter(|name| name.is_side && !name.is_used)?;
        name.is_used = true;
        match name.value {
            Some(Value::Stream(id)) => Some(id),
            _ => None,
        }
    }

    pub fn report_unknown(
        &mut self,
        call: &Call,
        starts: bool,
        step: Option<&Step>,
        errors: &mut Diagnostics,
    ) {
        let (name, place) = (call.name.to_string(), call.name_place());
        let is_name = starts && call.is_bare_name();
        let stream = nearest(&name, self.defined.iter().map(|name| &*name.text)).map(str::to_owned);
        let what = match (is_name, starts) {
            (true, _) => "stream",
            (_, true) => "source",
            _ => "step",
        };
        let unknown = format!("unknown {what} `{name}`");
        match (stream, step) {
            (Some(stream), _) if stream == name && !starts => {
                errors
                    .add(
                        place,
                        format_args!(
                            "expected a step or a sink after `->`, but `{name}` is a stream"
                        ),
                    )
                    .help("to merge two streams, write `a | b`");
            }
            _ if is_name && self.written.remove(&name) => {
                errors
                    .add(place, format_args!("`{name}` is used before its `let`"))
                    .help("define a stream before its uses; a job has no cycles");
            }
            (Some(stream), _) if is_name => {
                errors.add(place, format_args!("{unknown}; did you mean `{stream}`?"));
                self.use_name(&stream);
            }
            // A bare name at the start is more likely a Rust value, such as `first` or `batch`.
            _ if !is_name && let Some(recipe) = recipe(&name) => {
                errors.add(place, unknown).help(recipe);
            }
            (_, Some(step)) if !is_name || !is_other_name(&name) => {
                let error =
                    errors.add(place, format_args!("{unknown}; did you mean `{}`?", step.name()));
                if step.usage != step.name() {
                    error.help(format_args!("it is written `{}`", step.usage));
                }
            }
            _ if is_name => errors.add(place, unknown).help(format_args!(
                "name a stream with `let {name} = …;`, or read a Rust value with `iter({name})`"
            )),
            _ if starts => errors
                .add(place, unknown)
                .help("to read from your own code, use `iter`, `stream` or `channel`"),
            _ => errors.add(place, unknown).help(format_args!(
                "to call your own function, write `map({name})` or `for_each({name})`; \
                 to call a flow, give its path, as in `self::{name}`"
            )),
        }
    }

    pub fn report_unused(&self, errors: &mut Diagnostics) {
        // A name that has left `written` was used too early, and that is reported.
        let is_reportable = |name: &&Name| name.is_side || self.written.contains(&name.text);
        for name in self
            .defined
            .iter()
            .filter(|name| !name.is_used && name.value.is_some())
            .filter(is_reportable)
        {
            let text = &name.text;
            let otherwise = if name.is_side { "say `drop` in its place" } else { "remove it" };
            errors
                .add(name.place, format_args!("the stream `{text}` is never used"))
                .help(format_args!("end it in a sink, as in `{text} -> print`, or {otherwise}"));
        }
    }
}
