//! The sketch of one call: its function in the reference, given what its row of the table says.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use super::arguments::Arguments;
use super::cursor::{Call, Cursor};
use super::{End, Sketcher, Value, then};
use crate::steps::{Form, Helper, KeyRule, Kind, Presence, Role, Section, Step};

impl Call<'_> {
    /// The name of `step`, which is the user's own token if they have spelt it right.
    pub(super) fn name_for(&self, step: &Step) -> Ident {
        let written = self.name.clone().filter(|name| name == step.name());
        written.unwrap_or_else(|| Ident::new(step.name(), Span::mixed_site()))
    }
}

impl Sketcher<'_> {
    pub(super) fn call(
        &mut self,
        section: Section,
        step: &'static Step,
        call: &Call<'_>,
        inputs: Vec<Value>,
    ) -> Value {
        let early = self.statement.early.take_if(|_| matches!(step.form, Form::Aggregate { .. }));
        let mut value = match step.has_parts() {
            true => self.several(step, call, inputs),
            false => self.single(section, step, call, inputs),
        };
        if let Some(early) = early {
            let helpers = &self.helpers;
            value.code = then(value.code, quote!(#helpers::late), &[quote!(#early)]);
        }
        value
    }

    fn single(
        &mut self,
        section: Section,
        step: &'static Step,
        call: &Call<'_>,
        inputs: Vec<Value>,
    ) -> Value {
        let arguments = self.arguments(section, step, call);
        let (library, name) = (self.library, call.name_for(step));
        let function = quote!(#library::reference::#section::#name);
        let mut given = self.inputs(step, inputs, arguments.late.as_ref());
        let first = (!given.is_empty()).then(|| given.remove(0));
        given.extend(self.in_signature(step, &arguments));
        let mut code = match first {
            Some(input) => then(input, function, &given),
            None => quote!(#function(#(#given),*)),
        };

        let projects = step.parameters.iter().any(|parameter| parameter.kind == Kind::Projection);
        if step.key == KeyRule::Gives {
            code = self.owned_keys(code);
        } else if projects && step.role != Role::Sink {
            code = self.owned_records(code);
        }
        if step.type_argument != Presence::Never {
            code = self.declared(call.type_argument.clone(), code);
        }
        if let others @ [_, ..] = &arguments.others[..] {
            code = quote!((#code, #(#others),*).0);
        }
        let end = match (section, step.name()) {
            (Section::Sinks, "collect") => End::Collect,
            (Section::Sinks, _) => End::OtherSink,
            (Section::Windows, "session") => End::SessionWindow,
            _ if arguments.is_session => End::SessionWindow,
            _ => End::Other,
        };
        Value { code, end }
    }

    /// `aggregate(…)`. Each part is sketched as a step of its own, which gives the type of its value.
    fn several(&mut self, step: &'static Step, call: &Call<'_>, inputs: Vec<Value>) -> Value {
        let (library, helpers, name) = (self.library, self.helpers.clone(), call.name_for(step));
        let records = Ident::new("records", Span::mixed_site());
        let is_option = |argument: &Cursor<'_>| argument.clone().option_name().is_some();
        let (options, parts): (Vec<_>, Vec<_>) =
            call.arguments.iter().copied().partition(is_option);
        let values = Vec::from_iter(parts.into_iter().map(|mut part| {
            let input = Value { code: quote!(#helpers::bare(#records)), end: End::Other };
            let results = self.step(input, &part.call()).code;
            quote!(#helpers::record_of(#results))
        }));
        let options = Call { arguments: options, ..call.clone() };
        let others = self.arguments(Section::Steps, step, &options).others;
        let input = inputs.into_iter().map(|input| input.code);
        let code = quote!((match #(#input)* {
            #records => (#library::reference::steps::#name(#records, (#(#values,)*)), #(#others),*).0
        }));
        Value { code, end: End::Other }
    }

    /// The streams that a step takes, as it sees their records. They settle the type of `late`.
    fn inputs(&self, step: &Step, inputs: Vec<Value>, late: Option<&Ident>) -> Vec<TokenStream> {
        let sides = if inputs.len() == 2 { &["late_left", "late_right"][..] } else { &["late"] };
        let inputs = inputs.into_iter().zip(sides).map(|(Value { mut code, end }, side)| {
            if let Some(late) = late {
                let (helpers, side) = (&self.helpers, format_ident!("{side}"));
                code = then(code, quote!(#helpers::#side), &[quote!(#late)]);
            }
            let folds_later = end == End::SessionWindow && step.name() == "fold";
            if matches!(step.helper, Helper::Own | Helper::Copy) || folds_later {
                code = self.owned_records(code);
            }
            code
        });
        inputs.collect()
    }

    /// One argument for each parameter of the function, after its streams.
    fn in_signature(&self, step: &Step, arguments: &Arguments) -> Vec<TokenStream> {
        let mut positional = arguments.positional.iter();
        let all = step.signature().map(|parameter| {
            let typed = arguments.typed.iter().find(|(name, _)| *name == parameter.name);
            match (parameter.presence, parameter.kind) {
                (Presence::Many, _) => {
                    let values = positional.by_ref();
                    quote!([#(#values),*])
                }
                _ if let Some(value) = positional.next().or(typed.map(|it| &it.1)) => value.clone(),
                (Presence::Default(word), Kind::Choice(_)) => {
                    self.word(parameter, &Ident::new(word, Span::mixed_site()))
                }
                _ => self.placeholder(),
            }
        });
        all.collect()
    }
}
