//! The code that runs once: the graph, and the state of each step.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::{Expander, Scope, code};
use crate::job::{Bound, BoundCall, Site};
use crate::steps::{Form, Presence, Role, Setup};

impl Expander<'_> {
    /// Adds a node to the graph.
    pub(super) fn transformation(&self, id: usize) -> TokenStream {
        let (node, plan) = (self.node(id), &self.plan);
        let (kind, text, line) =
            (node.kind, &node.text, Literal::u32_unsuffixed(node.call.place.line));
        let inputs = node.inputs.iter().map(|edge| self.operator(edge.from));
        let call = match node.role() {
            Role::Source => quote!(source(#kind, #text, #line)),
            Role::Union => quote!(union(&[#(#inputs),*], #text, #line)),
            Role::Pair => quote!(combiner(&[#(#inputs),*], #kind, #text, #line)),
            Role::Step if node.target.is_some() => quote!(exchange(#(#inputs)*, #text, #line)),
            Role::Step if node.is_added => quote!(added_step(#(#inputs)*, #kind, #text, #line)),
            Role::Step => quote!(step(#(#inputs)*, #kind, #text, #line)),
            // Unlike late records, early results are the window's own.
            Role::SideOutput if kind == "early" => quote!(step(#(#inputs)*, #kind, #text, #line)),
            Role::SideOutput => quote!(side(#(#inputs)*, #kind, #text, #line)),
            Role::Sink => quote!(sink(#(#inputs)*, #kind, #text, #line)),
        };
        if node.role() == Role::Sink && !node.call.step.has_state {
            return quote!(#plan.#call;);
        }
        let handle = self.operator(id);
        let hides = node.call.parts.iter().any(|part| part.hides_arguments);
        let hiding = (hides || node.call.step.hides_arguments)
            .then(|| quote!(#plan.hide_arguments(#handle);));
        let name = node.call.id.iter();
        quote!(let #handle = #plan.#call; #hiding #(#plan.identify(#handle, #name);)*)
    }

    /// The statements that make a scope's state, and the names of its parts.
    pub(super) fn setup(&self, scope: &Scope) -> (TokenStream, Vec<Ident>) {
        let (mut statements, mut state) = (TokenStream::new(), Vec::new());
        for &id in scope {
            let ((made, has_state), (hoisted, names)) =
                (self.setup_state(id), self.setup_hoisted(id));
            statements.extend([made, hoisted]);
            state.extend(has_state.then(|| self.state(id)).into_iter().chain(names));
        }
        (statements, state)
    }

    /// The statements that set a node up, and whether they bind its state.
    pub(super) fn setup_state(&self, id: usize) -> (TokenStream, bool) {
        let (node, span, name) = (self.node(id), self.span(id), self.state(id));
        if let Some(each) = &node.each {
            (self.setup_loop(id, each), true)
        } else if node.form() == Form::Call {
            let (plan, layout, call) = (&self.plan, &self.layout, self.operator(id));
            let instances = code!(span=> #plan.build_flow(#call, &#layout));
            match self.job.has_many_tasks() {
                true => (code!(span=> let mut #name = #instances;), true),
                false => (code!(span=> let #name = #instances.take_one();), true),
            }
        } else if node.form() == Form::Lines {
            let reading = self.state_value(id);
            (code!(span=> #reading;), false)
        } else if node.call.step.has_state || node.form() == Form::Values {
            let value = self.state_value(id);
            (code!(span=> let #name = #value;), true)
        } else {
            (TokenStream::new(), false)
        }
    }

    /// The expression that makes a node's state, or adds its connector to the plan.
    fn state_value(&self, id: usize) -> TokenStream {
        let (node, span, rt) = (self.node(id), self.span(id), self.at(&self.rt, id));
        let (plan, handle) = (self.at(&self.plan, id), self.operator(id));
        let connector = || self.constructor(id, &node.call, None);
        let (method, connector) = match node.call.step.setup {
            Setup::Operator => {
                let constructor = || self.constructor(id, &node.call, Some(self.setup_of(id)));
                return self.window_state(id).unwrap_or_else(constructor);
            }
            Setup::Plan(method) => {
                let (method, (arguments, options)) =
                    (Ident::new(method, span), self.state_arguments(id, &node.call));
                return code!(span=> #plan.#method(#handle #(, #arguments)*) #options);
            }
            Setup::Connector(_) if node.form() != node.call.step.form => ("poll", connector()),
            Setup::Connector(method) => (method, connector()),
            Setup::LazySource => {
                let mut source = connector();
                if node.kind == "iter" && self.job.may_be_checkpointed && !node.call.is_fleeting {
                    source = code!(span=> #rt::replayed!(#source));
                }
                if node.site == Site::Any {
                    source = code!(span=> #rt::shared!(#source));
                }
                ("poll", source)
            }
        };
        let method = Ident::new(method, span);
        code!(span=> #plan.#method(#handle, #connector))
    }

    /// The statements that evaluate a node's functions and initial values, and their names.
    pub(super) fn setup_hoisted(&self, id: usize) -> (TokenStream, Vec<Ident>) {
        let arguments = self.node(id).call.arguments.iter();
        let hoisted = arguments.filter_map(|bound| self.hoisted(id, bound).zip(Some(bound)));
        let statements = hoisted.map(|(name, Bound { parameter, value, .. })| {
            let (rt, span, setup) = (self.at(&self.rt, id), self.span(id), self.setup_of(id));
            match parameter.name {
                "fraction" => (code!(span=> let #name = #rt::fraction(#setup, #value);), name),
                _ => (code!(span=> let #name = #value;), name),
            }
        });
        statements.unzip()
    }

    /// `plan.at(node)`.
    pub(super) fn setup_of(&self, id: usize) -> TokenStream {
        let (plan, handle) = (self.at(&self.plan, id), self.operator(id));
        code!(self.span(id)=> #plan.at(#handle))
    }

    /// `rt::name(setup, arguments…).option(value)…`.
    pub(super) fn constructor(
        &self,
        id: usize,
        call: &BoundCall,
        setup: Option<TokenStream>,
    ) -> TokenStream {
        let (rt, span) = (self.at(&self.rt, id), self.span(id));
        let name = Ident::new(call.step.name(), span);
        let generics =
            call.type_argument.iter().filter(|_| call.step.role == Role::Source).map(|ty| {
                let is_array = call
                    .step
                    .parameters
                    .iter()
                    .any(|parameter| parameter.presence == Presence::Many);
                match call.step.setup {
                    // This leaves the lifetimes in `ty` open: see the core's `RecordType`.
                    Setup::Connector(_) => quote!(::<fn(&()) -> #ty>),
                    _ if is_array => quote!(::<#ty, _>),
                    _ => quote!(::<#ty>),
                }
            });
        let (arguments, options) = self.state_arguments(id, call);
        let arguments = setup.into_iter().chain(arguments);
        code!(span=> #rt::#name #(#generics)* (#(#arguments),*) #options)
    }

    /// The arguments of a call's state, and the calls of methods that give its options.
    fn state_arguments(&self, id: usize, call: &BoundCall) -> (Vec<TokenStream>, TokenStream) {
        let (span, mut arguments, mut options) = (self.span(id), Vec::new(), TokenStream::new());
        for bound in call.arguments.iter().filter(|bound| bound.parameter.kind.is_for_state()) {
            let value = self.value(id, bound);
            match bound.parameter.presence {
                Presence::Optional => {
                    let method = Ident::new(bound.parameter.name, span);
                    options.extend(code!(span=> .#method(#value)));
                }
                _ => arguments.push(value),
            }
        }
        (arguments, options)
    }
}
