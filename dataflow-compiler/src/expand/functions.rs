//! The arguments of a step's operator: users' closures and functions, and initial values.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, ExprBlock, ExprClosure, ExprTry, Pat, PatType, ReturnType, Stmt, Type};

use super::arguments::first_span;
use super::{Expander, code, generated};
use crate::check::uses_try;
use crate::job::Bound;
use crate::steps::Kind;

impl Expander<'_> {
    /// The name under which an argument is kept in the state, if it must be evaluated only once.
    ///
    /// A closure is made anew for each batch, and a path to a function is named anew, so that they
    /// can take records that borrow from it. A lone lower-case name may be a local, though.
    pub(super) fn hoisted(&self, id: usize, bound: &Bound) -> Option<Ident> {
        let is_local =
            |name: &Ident| name != "drop" && !name.to_string().starts_with(char::is_uppercase);
        let is_hoisted = match &bound.value {
            _ if !bound.parameter.kind.is_closure() => bound.parameter.kind == Kind::Initial,
            Expr::Closure(_) | Expr::Verbatim(_) => false,
            Expr::Path(path) => path.qself.is_none() && path.path.get_ident().is_some_and(is_local),
            _ => true,
        };
        // A window and the parts of an `aggregate` may have parameters of one name.
        let call = &self.node(id).call;
        let arguments = call.window.iter().flat_map(|it| &it.arguments).chain(&call.arguments);
        let before = arguments.take_while(|other| !std::ptr::eq(*other, bound));
        let name = bound.parameter.name;
        let mark = "_next".repeat(before.filter(|other| other.parameter.name == name).count());
        is_hoisted.then(|| self.local(&format!("{name}{mark}_{id}"), first_span(&bound.value)))
    }

    /// The arguments that a step's operator takes.
    pub(super) fn operator_arguments(&self, id: usize) -> Vec<TokenStream> {
        let arguments = self.node(id).call.arguments.iter();
        arguments.filter_map(|bound| self.operator_argument(id, bound)).collect()
    }

    pub(super) fn operator_argument(&self, id: usize, bound: &Bound) -> Option<TokenStream> {
        let span = first_span(&bound.value);
        let (rt, record) = (self.local(&self.rt.to_string(), span), self.at(&self.record, id));
        let (value, slot) = (self.local("value", span), self.local("slot", span));
        let on_record = || self.application(id, bound, std::slice::from_ref(&record));
        Some(match (bound.parameter.kind, &bound.value) {
            (Kind::Key, _) => {
                let key = on_record();
                code!(span=> #[inline(always)] |#record, #slot| {
                    let #value = #rt::keyable(#key);
                    let (kind, own) = #rt::key!(#value);
                    kind.store(#value, own, #slot)
                })
            }
            (Kind::Time, _) => {
                let time = on_record();
                code!(span=> #[inline(always)] |#record| {
                    use #rt::TimeKind as _;
                    let #value = #time;
                    (&&#rt::Tag::of(&#value)).dataflow_time().millis(#value)
                })
            }
            (Kind::Projection, _) => {
                let projection = on_record();
                code!(span=> |#record| {
                    let #value = #projection;
                    #rt::owned!(#value)
                })
            }
            (Kind::Closure, _) if let Some(count) = self.checked_parameters(id, bound) => {
                let names: Vec<_> =
                    ["a", "b", "c"].iter().take(count).map(|name| self.local(name, span)).collect();
                let result = self.checked_result(id, bound, self.application(id, bound, &names));
                code!(span=> #[inline(always)] |#(#names),*| #result)
            }
            (Kind::Closure, Expr::Closure(_)) => self.function(id, bound),
            // In braces, rustc blames the step for a wrong type, and so reports it once.
            (Kind::Closure | Kind::Initial, _) => {
                let function = self.function(id, bound);
                code!(self.span(id)=> { #function })
            }
            _ => return None,
        })
    }

    /// How many parameters a function has, if it is called from another closure that checks it.
    /// There a wrong type is one error, however often the step's signature names it.
    fn checked_parameters(&self, id: usize, bound: &Bound) -> Option<usize> {
        let is_checked = match &bound.value {
            Expr::Closure(closure) => {
                closure.inputs.iter().any(|input| matches!(input, Pat::Type(_)))
                    || self.capture_rule(id, bound).is_some()
                    || self.result_check(id, bound).is_some()
            }
            Expr::Verbatim(_) => false,
            _ => true,
        };
        self.node(id).written_step().arity(bound.parameter).filter(|_| is_checked)
    }

    /// The runtime's check for what a step's function returns: see its `typing/expected.rs`.
    fn result_check(&self, id: usize, bound: &Bound) -> Option<&'static str> {
        match self.node(id).kind {
            // Its `?` would be a second error, unless rustc knows what the closure must return.
            _ if matches!(&bound.value, Expr::Closure(closure) if uses_try(closure)) => None,
            "for_each" | "inspect" => Some("nothing"),
            "filter_map" => Some("an_option"),
            "try_map" => Some("a_result"),
            "try_for_each" => Some("an_outcome"),
            _ => None,
        }
    }

    fn checked_result(&self, id: usize, bound: &Bound, call: TokenStream) -> TokenStream {
        let Some(check) = self.result_check(id, bound) else { return call };
        let (rt, check) = (self.at(&self.rt, id), Ident::new(check, self.span(id)));
        code!(self.span(id)=> #rt::Found(#call).#check())
    }

    /// The value for a closure's parameter, checked against the type that it declares.
    fn checked_argument(&self, bound: &Bound, position: usize, value: &Ident) -> TokenStream {
        let Expr::Closure(closure) = &bound.value else { return value.to_token_stream() };
        let Some(Pat::Type(PatType { ty, .. })) = closure.inputs.get(position) else {
            return value.to_token_stream();
        };
        let (rt, span) = (&self.rt, generated(ty.span()));
        code!(span=> #rt::Found(#value).parameter::<#ty>())
    }

    /// An argument, as the job's closure names it.
    fn function(&self, id: usize, bound: &Bound) -> TokenStream {
        let span = first_span(&bound.value);
        match (self.hoisted(id, bound), &bound.value) {
            (Some(name), _) if self.job.closures_are_pure() => code!(span=> &*#name),
            (Some(name), _) => code!(span=> &mut *#name),
            // The job's own closure takes the captures, and so keeps them from batch to batch.
            (None, Expr::Closure(closure)) => {
                let mut closure = ExprClosure { capture: None, ..closure.clone() };
                if self.node(id).written_step().arity(bound.parameter).is_some() {
                    closure.inputs.iter_mut().for_each(infer_type);
                }
                if self.node(id).kind == "map" {
                    self.check_final_try(&mut closure);
                }
                self.fetch_variables(id, &mut closure);
                closure.into_token_stream()
            }
            (None, value) => value.to_token_stream(),
        }
    }

    /// Has the runtime check the operand of a `?` that ends a closure.
    fn check_final_try(&self, closure: &mut ExprClosure) {
        let is_plain = closure.asyncness.is_none() && matches!(closure.output, ReturnType::Default);
        let mut last = &mut *closure.body;
        while let Expr::Block(ExprBlock { block, .. }) = last {
            let Some(Stmt::Expr(inner, None)) = block.stmts.last_mut() else { return };
            last = inner;
        }
        if is_plain && let Expr::Try(ExprTry { expr: operand, .. }) = last {
            let (rt, span) = (&self.rt, first_span(operand));
            **operand = Expr::Verbatim(code!(span=> #rt::nested(#operand)));
        }
    }

    /// A call of a user's function, under the rule for its captures if it has one.
    fn application(&self, id: usize, bound: &Bound, values: &[Ident]) -> TokenStream {
        let (span, function) = (first_span(&bound.value), self.function(id, bound));
        let rt = self.local(&self.rt.to_string(), span);
        let values: Vec<_> =
            values.iter().zip(0..).map(|(it, at)| self.checked_argument(bound, at, it)).collect();
        let Some((rule, blamed)) = self.capture_rule(id, bound) else {
            let apply = Ident::new(&format!("apply_{}", values.len()), span);
            return code!(span=> #rt::#apply(#(#values,)* #function));
        };
        let (rule, types, all) =
            (Ident::new(rule, span), self.local("types", span), self.local("arguments", span));
        let (open, close) = (
            code!(generated(blamed.start)=> |#all),
            code!(generated(blamed.end)=> | { #types.apply(#all, #function) }),
        );
        let closure = quote!(#open #close);
        code!(span=> {
            let #types = #rt::signature();
            #rt::#rule(&#types, (#(#values,)*), #closure)
        })
    }
}

/// A parameter's type moves to the check of its argument. In both places, a misspelt one would be
/// two errors.
fn infer_type(parameter: &mut Pat) {
    if let Pat::Type(PatType { ty, .. }) = parameter {
        **ty = Type::Verbatim(code!(generated(ty.span())=> _));
    }
}
