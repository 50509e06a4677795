//! The first half of the job's closure: each step's operator and stream, from source to sink.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Expr, Index, Stmt};

use super::{Expander, code, generated};
use crate::job::{Side, Time};
use crate::steps::{Form, Helper, Role};

impl Expander<'_> {
    pub(super) fn declaration(&self, id: usize) -> TokenStream {
        let (node, span) = (self.node(id), self.span(id));
        let (step, operator, stream, state) =
            (self.step(id), self.operator(id), self.stream(id), self.state(id));
        let mut code = match (node.role(), node.form()) {
            _ if let Some(each) = &node.each => self.declare_loop(id, each),
            (_, Form::Call) => self.declare_call(id),
            (_, Form::Entry | Form::Exit) if self.call_of(id).is_none() => self.declare_own_end(id),
            (_, Form::Entry | Form::Exit) => TokenStream::new(),
            (_, Form::Lines) if matches!(node.call.side, Side::Unsaid) => {
                code!(span=> let (_, #stream) = #step.lines();)
            }
            (_, Form::Lines) => code!(span=> let (mut #operator, #stream) = #step.lines();),
            (_, Form::Values) => code!(span=> let (mut #operator, #stream) = #step.read(#state);),
            _ if let Some(target) = node.target => {
                let call = self.declare_exchange(id, target);
                code!(span=> let (#operator, #stream) = #call;)
            }
            (Role::SideOutput, _) if node.kind == "early" => {
                let owner = self.operator(node.inputs[0].from);
                code!(span=> let #stream = #step.early(&mut #owner);)
            }
            (Role::SideOutput, _) => {
                let owner = self.operator(id - 1);
                code!(span=> let #stream = #step.side(&#owner);)
            }
            (Role::Union | Role::Pair, Form::Through) => self.combine(id),
            (Role::Pair, _) => {
                let (inputs, call) = (self.combine(id), self.declaring_call(id));
                code!(span=> #inputs let (mut #operator, #stream) = #call;)
            }
            (Role::Sink, _) => {
                let call = self.declaring_call(id);
                code!(span=> let mut #operator = #call;)
            }
            _ => {
                let call = self.declaring_call(id);
                code!(span=> let (mut #operator, #stream) = #call;)
            }
        };
        for ty in &node.declared_types {
            let span = generated(node.call.place.narrow(ty).start);
            code.extend(code!(span=> let #stream = #stream.declared::<#ty, _>();));
        }
        let (rt, choices) = (&self.rt, self.choices(id).into_iter());
        let time_checks = self.time_checks(id);
        code!(span=> #(let #choices = #rt::undecided();)* #time_checks #code)
    }

    /// What an operator does by the traits of its types: see the runtime's `protocol/choices.rs`.
    pub(super) fn choices(&self, id: usize) -> Option<Ident> {
        self.node(id).call.step.choices.map(|_| self.numbered("choices", id))
    }

    /// Makes those choices. It follows all declarations, since later steps may settle the types.
    pub(super) fn choosing(&self, id: usize) -> Option<TokenStream> {
        let (rt, span, choices) = (self.at(&self.rt, id), self.span(id), self.choices(id));
        let chooser = Ident::new(self.node(id).call.step.choices?, span);
        if self.node(id).form() == Form::OptionalExchange && self.is_static_result(id) {
            return Some(code!(span=> #rt::#chooser!(#choices, static);));
        }
        let defaults = self.unnamed_errors(id).into_iter();
        Some(code!(span=> #(#rt::default_error!(#choices #defaults);)* #rt::#chooser!(#choices);))
    }

    /// For each closure whose error may have no type, the path to its choice among the step's.
    /// Other errors are left alone, since theirs may yet follow from that of an integer literal.
    fn unnamed_errors(&self, id: usize) -> Vec<TokenStream> {
        let arguments = self.node(id).call.arguments.iter();
        let functions: Vec<_> = arguments.filter(|it| it.parameter.kind.is_closure()).collect();
        let unnamed = functions.iter().enumerate().filter(|(_, function)| {
            matches!(&function.value, Expr::Closure(closure) if builds_its_result(&closure.body))
        });
        let path = |at: Index| if functions.len() > 1 { quote!(.#at) } else { quote!() };
        unnamed.map(|(at, _)| path(at.into())).collect()
    }

    /// The stream that a node's operator takes.
    pub(super) fn input(&self, id: usize) -> Ident {
        match &self.node(id).inputs[..] {
            [only] => self.at(&self.stream(only.from), id),
            _ => self.combined(id),
        }
    }

    /// `stream.step(batch.step(id), state, helpers…, closures…)`.
    fn declaring_call(&self, id: usize) -> TokenStream {
        let (call, span) = (&self.node(id).call, self.span(id));
        if matches!(call.step.form, Form::Aggregate { .. } | Form::Combine) {
            return self.declare_aggregate(id);
        }
        // An earlier step may have taken over the encoding.
        let is_encoded =
            call.step.helper == Helper::Message && self.operator_arguments(id).is_empty();
        let input = self.node(id).inputs.first().map(|edge| self.node(edge.from).call.step);
        let method = match input.map(|step| (step.form, step.helper)) {
            _ if is_encoded => Some("write_to"),
            Some((Form::OptionalExchange, Helper::Show)) => Some("write_records_or_lines"),
            _ => call.step.method,
        };
        let method = Ident::new(method.unwrap_or(call.step.name()), span);
        let generics = call.type_argument.iter();
        let mut arguments = vec![self.step(id)];
        arguments.extend(call.step.has_state.then(|| self.state(id).into_token_stream()));
        arguments.extend(call.window.as_ref().map(|window| self.overlap(id, window)));
        if !is_encoded {
            arguments.extend(self.helpers(id));
        }
        if call.step.helper != Helper::Message {
            arguments.extend(self.operator_arguments(id));
        }
        arguments.extend(self.choices(id).map(ToTokens::into_token_stream));
        let (rt, input) = (self.at(&self.rt, id), self.input(id));
        code!(span=> #input.#method #(::<#rt::Given<#generics>>)* (#(#arguments),*))
    }

    pub(super) fn helpers(&self, id: usize) -> Vec<TokenStream> {
        let (node, span) = (self.node(id), self.span(id));
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        match node.call.step.helper {
            Helper::None => Vec::new(),
            Helper::Copy => vec![self.copier(id)],
            Helper::Own => vec![self.owner(id); node.inputs.len()],
            helper @ (Helper::Show | Helper::Message) => {
                let line = self.local("line", span);
                let show = code!(span=> |#record, #line| #rt::show!(#record).write(#record, #line));
                let (bytes, parts) =
                    (code!(span=> |#record| #rt::bytes!(#record)), self.operator_arguments(id));
                let message =
                    code!(span=> |#record| #rt::kafka_message(#record, #show, #bytes #(, #parts)*));
                vec![if helper == Helper::Show { show } else { message }]
            }
            Helper::Clock if node.time_from.is_some() && !node.asks_for_time() => {
                let time = self.time_marker(id, span);
                vec![quote!(#rt::clock_of(#time))]
            }
            Helper::Clock if node.time == Time::None => vec![quote!(#rt::Untimed)],
            Helper::Clock if node.call.given("on_timer").is_none() => vec![quote!(#rt::Timed)],
            Helper::Clock => vec![quote!(#rt::WithTimers)],
        }
    }

    /// A closure that makes a record outlive its batch.
    pub(super) fn owner(&self, id: usize) -> TokenStream {
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        code!(self.span(id)=> |#record| #rt::owned!(#record))
    }
}

/// Whether an expression ends in `Ok(…)`, `Err(…)` or no value, and not in another's `Result`.
fn builds_its_result(value: &Expr) -> bool {
    let in_block = |block: &Block| match block.stmts.last() {
        Some(Stmt::Expr(last, None)) => builds_its_result(last),
        _ => true,
    };
    match value {
        Expr::Call(call) => matches!(&*call.func, Expr::Path(function)
            if function.path.segments.last().is_some_and(|it| it.ident == "Ok" || it.ident == "Err")),
        Expr::Block(it) => in_block(&it.block),
        Expr::Unsafe(it) => in_block(&it.block),
        Expr::If(it) => {
            in_block(&it.then_branch)
                && it.else_branch.iter().all(|(_, otherwise)| builds_its_result(otherwise))
        }
        Expr::Match(it) => it.arms.iter().all(|arm| builds_its_result(&arm.body)),
        Expr::Group(it) => builds_its_result(&it.expr),
        Expr::Loop(_) | Expr::Macro(_) | Expr::Return(_) => true,
        _ => false,
    }
}
