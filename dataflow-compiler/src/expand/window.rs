//! Aggregates, and the choice of operator for the window before each.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::{Expander, code, generated};
use crate::job::{Bound, BoundCall, Side};
use crate::steps::{Form, Helper, Role, Step};

impl Expander<'_> {
    /// The name of the runtime's operator for an aggregate or a window join, and of its state.
    fn window_operator(&self, id: usize) -> Option<&'static str> {
        let call = &self.node(id).call;
        let Some(window) = &call.window else {
            let operator = if call.given("ttl").is_some() { "expiring" } else { "running" };
            return matches!(call.step.form, Form::Aggregate { .. }).then_some(operator);
        };
        Some(match window.step.name() {
            "all" if call.step.form == Form::Combine => "combine_all",
            _ if call.step.form == Form::Combine => "combine",
            _ if call.step.role == Role::Pair => "window_join",
            "sliding" if call.early.is_some() => "time_windows",
            "sliding" if call.step.form == (Form::Aggregate { commutes: true }) => "sliding_panes",
            "tumbling" | "sliding" | "calendar" => "time_windows",
            "session" => "sessions",
            "count" => "count_windows",
            _ => "all",
        })
    }

    /// The state of an aggregate or a window join.
    pub(super) fn window_state(&self, id: usize) -> Option<TokenStream> {
        let (rt, span, setup) = (self.at(&self.rt, id), self.span(id), self.setup_of(id));
        let operator = self.window_operator(id)?;
        let window = self.node(id).call.window.as_deref();
        let value =
            |position: usize| window?.arguments.get(position).map(|bound| self.value(id, bound));
        let (first, second) = (value(0), value(1));
        let arguments = match (operator, window) {
            ("time_windows" | "sliding_panes" | "combine" | "window_join", Some(window)) => {
                let grid = self.constructor(id, window, Some(setup.clone()));
                quote!(#grid, #setup)
            }
            ("sessions", _) => quote!(#setup, #first),
            ("count_windows", _) if second.is_some() => quote!(#setup, #first, #rt::Some(#second)),
            ("count_windows", _) => quote!(#setup, #first, #rt::None),
            _ => setup,
        };
        let operator = Ident::new(operator, span);
        let own = self.node(id).call.arguments.iter().filter(|it| it.parameter.kind.is_for_state());
        let own = own.map(|bound| self.value(id, bound));
        Some(match self.node(id).call.early {
            Some(_) => code!(span=> #rt::early(#rt::#operator(#arguments) #(, #own)*)),
            None => code!(span=> #rt::#operator(#arguments #(, #own)*)),
        })
    }

    /// Says whether a record may fall in several of these windows.
    pub(super) fn overlap(&self, id: usize, window: &BoundCall) -> TokenStream {
        let (rt, span) = (self.at(&self.rt, id), self.span(id));
        if window.given("every").is_some() {
            code!(span=> #rt::Sliding)
        } else {
            code!(span=> #rt::Tumbling)
        }
    }

    /// `stream.operator(batch.step(id), state, …, stream.aggregate(batch.step(id), …))`.
    pub(super) fn declare_aggregate(&self, id: usize) -> TokenStream {
        let (call, span) = (&self.node(id).call, self.span(id));
        let operator = self.window_operator(id).unwrap_or_default();
        let extra = match (operator, &call.window, &call.side) {
            ("time_windows" | "count_windows", Some(window), _) => Some(self.overlap(id, window)),
            ("sessions", _, Side::Named(_)) => Some(self.copier(id)),
            ("sessions", _, _) => Some(code!(span=> |_| ())),
            _ => None,
        };
        let (input, step, state) = (self.input(id), self.step(id), self.state(id));
        let aggregate = match self.node(id).combiner {
            // The combiner has the arguments. Declared again, its aggregate merges and finishes.
            Some(combiner) => {
                let (records, aggregate) = (self.input(combiner), self.aggregate(combiner, &step));
                code!(span=> #records.merged(#aggregate))
            }
            None if operator == "sessions" && self.node(id).kind == "fold" => {
                let (owner, arguments) = (self.owner(id), self.operator_arguments(id));
                code!(span=> #input.fold_later(#step, #owner #(, #arguments)*))
            }
            None => self.aggregate(id, &step),
        };
        let early = if call.early.is_some() { "early_" } else { "" };
        let (operator, extra) =
            (Ident::new(&format!("{early}{operator}"), span), extra.into_iter());
        code!(span=> #input.#operator(#step, #state, #(#extra,)* #aggregate))
    }

    /// The aggregate whose arguments node `id` has. It reports its failures to `step`.
    fn aggregate(&self, id: usize, step: &TokenStream) -> TokenStream {
        let (node, span, input) = (self.node(id), self.span(id), self.input(id));
        let declare = |row: &Step, span: Span, arguments: &[Bound]| {
            let helper = match row.helper {
                Helper::Own => Some(self.owner(id)),
                Helper::Copy => Some(self.copier(id)),
                _ => None,
            };
            let given = arguments.iter().filter_map(|bound| self.operator_argument(id, bound));
            let (name, arguments) = (Ident::new(row.name(), span), helper.into_iter().chain(given));
            code!(span=> #input.#name(#step #(, #arguments)*))
        };
        let mut rest = &node.call.arguments[..];
        if node.call.parts.is_empty() {
            return declare(node.written_step(), span, rest);
        }
        let parts = node.call.parts.iter().map(|(row, place)| {
            let own = rest.split_off(..row.parameters.len()).unwrap_or_default();
            declare(row, generated(place.start), own)
        });
        code!(span=> #input.aggregate(#step, (#(#parts,)*)))
    }

    /// A closure that makes an owned copy of a record.
    pub(super) fn copier(&self, id: usize) -> TokenStream {
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        code!(self.span(id)=> |#record| #rt::owned!(#rt::copy(#record)))
    }
}
