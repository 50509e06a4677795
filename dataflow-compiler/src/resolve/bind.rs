//! Matches a call's arguments to its row of the table.

use quote::{ToTokens, quote};
use syn::Expr;

use super::values::{
    check_value, completed, first_word, is_foreign_lambda, plain_name, step_inside,
};
use crate::Context;
use crate::diagnostic::{Diagnostics, Place};
use crate::job::{Bound, BoundCall, Side};
use crate::steps::{Kind, Parameter, Presence, Role, STEPS, Step, WINDOWS, find, nearest};
use crate::syntax::parse_call;
use crate::syntax::tree::{Argument, Call};

/// The most aggregates in one `aggregate(…)`. Longer tuples lack the standard traits.
const MAX_PARTS: usize = 12;

pub(super) fn bind(
    call: &Call,
    step: &'static Step,
    context: &Context,
    errors: &mut Diagnostics,
) -> Option<BoundCall> {
    let before = errors.count();
    let bound = BoundCall {
        type_argument: call.type_argument.clone(),
        ..BoundCall::bare(step, call.place)
    };
    let mut binder = Binder { call, step, context, errors, bound };
    binder.check_feature()?;
    binder.check_syntax()?;
    binder.check_shape()?;
    binder.check_order()?;
    binder.bind_parameters();
    binder.bind_options();
    binder.check_window();
    (binder.errors.count() == before).then_some(binder.bound)
}

struct Binder<'c> {
    call: &'c Call,
    step: &'static Step,
    context: &'c Context,
    errors: &'c mut Diagnostics,
    bound: BoundCall,
}

impl<'c> Binder<'c> {
    fn positional(&self) -> impl Iterator<Item = &'c Argument> + use<'c> {
        self.call.arguments.iter().filter(|argument| argument.name.is_none())
    }

    /// Reports a mistake whose help is the way the step is written.
    fn misused(&mut self, place: Place, message: impl std::fmt::Display) -> Option<()> {
        self.errors.add(place, message).help(format_args!("it is written `{}`", self.step.usage));
        None
    }

    fn check_feature(&mut self) -> Option<()> {
        let Some(feature) =
            self.step.feature.filter(|feature| !self.context.features.contains(feature))
        else {
            return Some(());
        };
        self.errors
            .add(
                self.call.name_place(),
                format_args!("`{}` needs the feature `{feature}`", self.call.name),
            )
            .help(format_args!("add `features = [\"{feature}\"]` to `dataflow-dsl` in Cargo.toml"));
        None
    }

    fn check_syntax(&mut self) -> Option<()> {
        let is_complete = self.positional().count() == self.step.parameters.len();
        for Argument { value, syntax_error, .. } in &self.call.arguments {
            let Some(error) = syntax_error else { continue };
            if let Some(next) = step_inside(value) {
                let name = &self.call.name;
                self.errors
                    .add(
                        self.call.place.narrow(&next),
                        format_args!("expected `)` before `-> {next}`"),
                    )
                    .help(format_args!("close the brackets of `{name}` before the next step"));
                return None;
            }
            let text = value.to_token_stream().to_string();
            let is_closure = text.starts_with('|') || text.starts_with("move ");
            let takes_closure = self.step.parameters.iter().any(|each| each.kind.is_closure());
            if takes_closure && is_foreign_lambda(value) {
                let message = "a closure has its parameters between bars, and no arrow";
                return self.misused(self.call.place.narrow(value), message);
            }
            if self.step.parameters.is_empty() && !self.step.takes_options() {
                let message = format_args!("expected no arguments for `{}`", self.call.name);
                return self.misused(self.call.place.narrow(value), message);
            }
            if !(is_closure && takes_closure && is_complete && self.context.inside_rustc) {
                return self.misused(
                    self.call.place.narrow(value),
                    format_args!("cannot read this argument: {error}"),
                );
            }
        }
        Some(())
    }

    /// Checks the type argument, and the number of arguments.
    fn check_shape(&mut self) -> Option<()> {
        let (call, step, name) = (self.call, self.step, &self.call.name);
        match (&call.type_argument, step.type_argument) {
            (Some(ty), Presence::Never) => self
                .misused(call.place.narrow(ty), format_args!("expected no type after `{name}`"))?,
            (None, Presence::Required) => {
                self.misused(call.place, format_args!("expected a type after `{name}`"))?
            }
            _ => {}
        }
        let streams = match step.role {
            Role::Union => 1,
            role => role.streams(),
        };
        let with = |presence: Presence| {
            step.parameters.iter().filter(|parameter| parameter.presence == presence).count()
        };
        let found = call.streams.len() + self.positional().count();
        let least = streams + with(Presence::Required);
        let (bound, expected) = match (
            with(Presence::Many) > 0 || step.role == Role::Union,
            least + with(Presence::Optional),
        ) {
            (true, _) if found == 0 && call.type_argument.is_none() => ("at least ", 1),
            (true, _) => return Some(()),
            (false, most) if (least..=most).contains(&found) => return Some(()),
            (false, most) => (if most > least { "at most " } else { "" }, most),
        };
        let plural = if expected == 1 { "" } else { "s" };
        self.misused(
            call.place,
            format_args!("expected {bound}{expected} argument{plural} for `{name}`, found {found}"),
        )
    }

    /// Catches `fold(|…| …, 0)`.
    fn check_order(&mut self) -> Option<()> {
        let values: Vec<_> = self.positional().map(|argument| &argument.value).collect();
        match (self.step.parameters, &values[..]) {
            ([_, second], [Expr::Closure(_), last])
                if second.kind.is_closure() && matches!(last, Expr::Lit(_) | Expr::Tuple(_)) =>
            {
                let message = format_args!("the closure of `{}` comes last", self.call.name);
                self.misused(self.call.place, message)
            }
            _ => Some(()),
        }
    }

    fn bind_parameters(&mut self) {
        let mut values = self.positional().map(|argument| &argument.value);
        for parameter in self.step.parameters {
            if parameter.kind == Kind::Aggregates {
                values.by_ref().for_each(|value| _ = self.bind_part(value));
            } else if parameter.presence == Presence::Many {
                let values = values.by_ref();
                self.bind_value(parameter, &Expr::Verbatim(quote!([#(#values),*])));
            } else if let Some(value) = values.next() {
                self.bind_value(parameter, value);
            }
        }
    }

    /// Binds one of the aggregates inside `aggregate(…)`.
    fn bind_part(&mut self, value: &Expr) -> Option<()> {
        let (place, name) = (self.call.place.narrow(value), first_word(value));
        let row = find(&name).filter(|row| row.is_part());
        let Some((call, row)) = parse_call(value.to_token_stream(), place).zip(row) else {
            let parts = || STEPS.iter().filter(|row| row.is_part()).map(Step::name);
            let message = match nearest(&name, parts()).filter(|near| *near != name) {
                _ if matches!(&*name, "fold" | "reduce") => {
                    format!("`{name}` depends on the order of records, so it must stand alone")
                }
                Some(near) => format!("unknown aggregate `{name}`; did you mean `{near}`?"),
                None => "expected an aggregate".to_owned(),
            };
            let parts = Vec::from_iter(parts()).join("`, `");
            self.errors.add(place, message).help(format_args!("`aggregate` takes `{parts}`"));
            return None;
        };
        if let Some(option) = call.arguments.iter().find_map(|argument| argument.name.as_ref()) {
            let message = format_args!("`{name}` takes no options inside `aggregate`");
            self.errors.add(place.narrow(option), message).help("give them to `aggregate` itself");
            return None;
        }
        if self.bound.parts.len() == MAX_PARTS {
            self.errors
                .add(place, format_args!("`aggregate` takes at most {MAX_PARTS} aggregates"))
                .help("put the rest in an `Aggregate` of your own, and add `using(…)`");
        }
        self.bound.arguments.extend(bind(&call, row, self.context, self.errors)?.arguments);
        self.bound.parts.push((row, place));
        Some(())
    }

    fn bind_options(&mut self) {
        let options = self.step.options;
        let given = self
            .call
            .arguments
            .iter()
            .filter_map(|argument| Some((argument.name.as_ref()?, &argument.value)));
        for (name, _) in
            given.clone().filter(|(name, _)| options.iter().all(|option| *name != option.name))
        {
            let unknown = format!("unknown option `{name}` for `{}`", self.call.name);
            let names = || options.iter().map(|option| option.name);
            let place = self.call.place.narrow(name);
            match nearest(&name.to_string(), names()) {
                Some(near) => {
                    _ = self.errors.add(place, format_args!("{unknown}; did you mean `{near}`?"))
                }
                None if name == "late"
                    && WINDOWS.iter().any(|kind| kind.usage == self.step.usage) =>
                {
                    self.errors.add(place, unknown).help(format_args!(
                        "it goes after the kind of window, as in `window({}, late = drop)`",
                        self.step.usage
                    ));
                }
                None if !self.step.takes_options() => _ = self.misused(place, unknown),
                None => self.errors.add(place, unknown).help(format_args!(
                    "its options are `{}`",
                    names().collect::<Vec<_>>().join("`, `")
                )),
            }
        }
        for parameter in options {
            let mut values = given.clone().filter(|(name, _)| *name == parameter.name);
            match (values.next(), parameter.presence) {
                (Some((_, value)), _) => self.bind_value(parameter, value),
                (None, Presence::Default(tokens)) => {
                    let value =
                        syn::parse_str(tokens).expect("the table's defaults are expressions");
                    self.bound.arguments.push(Bound { parameter, value, is_default: true });
                }
                (None, Presence::Required) => {
                    let (step, option) = (self.step.name(), parameter.name);
                    self.misused(
                        self.call.place,
                        format_args!("expected the option `{option}` for `{step}`"),
                    );
                }
                (None, _) => {}
            }
            if let Some((name, _)) = values.next() {
                self.errors.add(
                    self.call.place.narrow(name),
                    format_args!("the option `{name}` is given twice"),
                );
            }
        }
    }

    fn bind_value(&mut self, parameter: &'static Parameter, value: &Expr) {
        let place = self.call.place.narrow(value);
        match parameter.kind {
            Kind::Window => self.bound.window = self.window(value, place).map(Box::new),
            Kind::Replay if value.to_token_stream().to_string() == "false" => {
                self.bound.is_fleeting = true
            }
            Kind::Replay => self
                .errors
                .add(place, "expected `false` after `replay =`")
                .help("a source that can replay does so unasked"),
            Kind::Id => match syn::parse2::<syn::LitStr>(value.to_token_stream()) {
                Ok(id) if !id.value().is_empty() => self.bound.id = Some(id),
                _ => self
                    .errors
                    .add(place, "expected a name in quotes after `id =`")
                    .help("checkpoints know the step by it, as in `id = \"totals\"`"),
            },
            Kind::Migration => {
                check_value(parameter, value, place, self.errors);
                self.bound.migration = Some(value.clone());
            }
            Kind::Side if parameter.name == "early" => match plain_name(value) {
                Some(name) if name != "drop" => self.bound.early = Some(name.clone()),
                _ => _ = self.errors.add(place, "expected a name for a new stream after `early =`"),
            },
            Kind::Side => match plain_name(value) {
                Some(name) if name == "drop" => self.bound.side = Side::Drop,
                Some(name) => self.bound.side = Side::Named(name.clone()),
                None => {
                    _ = self.errors.add(
                        place,
                        format_args!(
                            "expected `drop`, or a name for a new stream, after `{} =`",
                            parameter.name
                        ),
                    )
                }
            },
            _ => {
                check_value(parameter, value, place, self.errors);
                let value = completed(value).unwrap_or_else(|| value.clone());
                self.bound.arguments.push(Bound { parameter, value, is_default: false });
            }
        }
    }

    fn window(&mut self, value: &Expr, place: Place) -> Option<BoundCall> {
        let call = parse_call(value.to_token_stream(), place);
        let name = first_word(value);
        if let Some((call, kind)) = call.zip(WINDOWS.iter().find(|kind| kind.name() == name)) {
            return bind(&call, kind, self.context, self.errors);
        }
        let message = match nearest(&name, WINDOWS.iter().map(Step::name)) {
            Some(near) => format!("unknown kind of window `{name}`; did you mean `{near}`?"),
            None => "expected a kind of window".to_owned(),
        };
        let kinds: Vec<_> = WINDOWS.iter().map(|kind| kind.usage).collect();
        self.errors
            .add(place, message)
            .help(format_args!("the kinds are `{}`", kinds.join("`, `")));
        None
    }

    fn check_window(&mut self) {
        let Some(window) = &self.bound.window else { return };
        let (kind, place) = (window.step.name(), window.place);
        if self.step.role == Role::Pair && !matches!(kind, "tumbling" | "sliding" | "calendar") {
            self.misused(place, "expected `tumbling`, `sliding` or `calendar` windows for a join");
        } else if self.bound.early.is_some() && kind == "count" {
            self.errors.add(place, "`count` windows have no `early` results").help(
                "`count(n, every = m)` yields the result of the last `n` records on every `m`th",
            );
        } else if let Some(every) = self.bound.given("every").filter(|_| self.bound.early.is_none())
        {
            self.errors
                .add(self.call.place.narrow(every), "this `every` says how often `early` results come, but there are none")
                .help("add `early = name`; windows that overlap are `sliding(1min, 10s)` or `count(n, every = m)`");
        } else if !window.needs_time() && !matches!(self.bound.side, Side::Unsaid) {
            self.errors
                .add(
                    place,
                    format_args!("`{kind}` windows do not go by time, so no record is late"),
                )
                .help("remove `late = …`");
        }
    }
}
