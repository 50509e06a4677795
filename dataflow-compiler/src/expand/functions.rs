//! The arguments of a step's operator: users' closures and functions, and initial values.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

use super::arguments::first_span;
use super::{Expander, code, generated};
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
        is_hoisted.then(|| {
            self.local(&format!("{}_{id}", bound.parameter.name), first_span(&bound.value))
        })
    }

    /// The arguments that a step's operator takes.
    pub(super) fn operator_arguments(&self, id: usize) -> Vec<TokenStream> {
        let arguments = self.node(id).call.arguments.iter();
        arguments.filter_map(|bound| self.operator_argument(id, bound)).collect()
    }

    fn operator_argument(&self, id: usize, bound: &Bound) -> Option<TokenStream> {
        let span = first_span(&bound.value);
        let (rt, record) = (self.at(&self.rt, id), self.at(&self.record, id));
        let (value, slot) = (self.local("value", span), self.local("slot", span));
        let on_record = || self.application(id, bound, std::slice::from_ref(&record));
        Some(match (bound.parameter.kind, &bound.value) {
            (Kind::Key, _) => {
                let key = on_record();
                code!(span=> |#record, #slot| {
                    let #value = #rt::keyable(#key);
                    let (kind, own) = #rt::key!(#value);
                    kind.store(#value, own, #slot)
                })
            }
            (Kind::Projection, _) => {
                let projection = on_record();
                code!(span=> |#record| {
                    let #value = #projection;
                    #rt::owned!(#value)
                })
            }
            (Kind::Closure, Expr::Closure(closure)) => {
                // Behind another closure, a wrong type on a parameter is one error, however often
                // the step names it.
                let is_typed =
                    closure.inputs.iter().any(|input| matches!(input, syn::Pat::Type(_)));
                match ["a", "b", "c"].get(..closure.inputs.len()) {
                    Some(names @ [_, ..]) if is_typed || self.capture_rule(id, bound).is_some() => {
                        let names: Vec<_> =
                            names.iter().map(|name| self.local(name, span)).collect();
                        let result = self.application(id, bound, &names);
                        code!(span=> |#(#names),*| #result)
                    }
                    _ => self.function(id, bound),
                }
            }
            // In braces, rustc blames the step for a wrong type, and so reports it once.
            (Kind::Closure | Kind::Initial, _) => {
                let function = self.function(id, bound);
                code!(self.span(id)=> { #function })
            }
            _ => return None,
        })
    }

    /// An argument, as the job's closure names it.
    fn function(&self, id: usize, bound: &Bound) -> TokenStream {
        let span = first_span(&bound.value);
        match (self.hoisted(id, bound), &bound.value) {
            (Some(name), _) if self.job.closures_are_pure() => code!(span=> &*#name),
            (Some(name), _) => code!(span=> &mut *#name),
            // The job's own closure takes the captures, and so keeps them from batch to batch.
            (None, Expr::Closure(closure)) => {
                syn::ExprClosure { capture: None, ..closure.clone() }.into_token_stream()
            }
            (None, value) => value.to_token_stream(),
        }
    }

    /// A call of a user's function, under the rule for its captures if it has one.
    fn application(&self, id: usize, bound: &Bound, values: &[Ident]) -> TokenStream {
        let (span, function) = (first_span(&bound.value), self.function(id, bound));
        let rt = self.at(&self.rt, id);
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
