//! Aggregates, and the choice of operator for the window before each.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Expander, code};
use crate::job::{BoundCall, Side};
use crate::steps::Form;

impl Expander<'_> {
    /// The name of the runtime's operator for an aggregate or a window join, and of its state.
    fn window_operator(&self, id: usize) -> Option<&'static str> {
        let call = &self.node(id).call;
        let Some(window) = &call.window else {
            return matches!(call.step.form, Form::Aggregate { .. }).then_some("running");
        };
        Some(match window.step.name() {
            "all" if call.step.form == Form::Combine => "combine_all",
            _ if call.step.form == Form::Combine => "combine",
            "sliding" if call.step.form == (Form::Aggregate { commutes: true }) => "sliding_panes",
            "tumbling" | "sliding" => "time_windows",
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
            ("time_windows" | "sliding_panes" | "combine", Some(window)) => {
                let grid = self.constructor(id, window, Some(setup.clone()));
                quote!(#grid, #setup)
            }
            ("sessions", _) => quote!(#setup, #first),
            ("count_windows", _) if second.is_some() => quote!(#setup, #first, #rt::Some(#second)),
            ("count_windows", _) => quote!(#setup, #first, #rt::None),
            _ => setup,
        };
        let operator = Ident::new(operator, span);
        Some(code!(span=> #rt::#operator(#arguments)))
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
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        let operator = self.window_operator(id).unwrap_or_default();
        let extra = match (operator, &call.window, &call.side) {
            ("time_windows" | "count_windows", Some(window), _) => Some(self.overlap(id, window)),
            ("sessions", _, Side::Named(_)) => {
                Some(code!(span=> |#record| #rt::owned!(#rt::copy(#record))))
            }
            ("sessions", _, _) => Some(code!(span=> |_| ())),
            _ => None,
        };
        let node = self.node(id);
        let (aggregate, mut arguments) = match (operator, node.combines.unwrap_or(node.kind)) {
            (_, name) if node.combiner.is_some() => (format!("merged_{name}"), Vec::new()),
            ("sessions", "fold") => ("fold_later".to_owned(), vec![self.owner(id)]),
            (_, name) => (name.to_owned(), self.helpers(id)),
        };
        arguments.extend(self.operator_arguments(id));
        let (operator, aggregate, extra) =
            (Ident::new(operator, span), Ident::new(&aggregate, span), extra.into_iter());
        let (input, step, state) = (self.input(id), self.step(id), self.state(id));
        code!(span=> #input.#operator(#step, #state, #(#extra,)* #input.#aggregate(#step #(, #arguments)*)))
    }
}
