//! Users' arguments, as the runtime takes them.

use proc_macro2::{Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Lit};

use super::parallel::Sharing;
use super::{Expander, code, generated};
use crate::duration;
use crate::job::Bound;
use crate::steps::Kind;

pub(super) fn says_move(value: &Expr) -> bool {
    matches!(value, Expr::Closure(closure) if closure.capture.is_some())
}

fn first_span(value: &Expr) -> proc_macro2::Span {
    let first = value.to_token_stream().into_iter().next();
    generated(first.map_or_else(proc_macro2::Span::call_site, |token| token.span()))
}

impl Expander<'_> {
    /// An argument of a step's state.
    pub(super) fn value(&self, id: usize, bound: &Bound) -> TokenStream {
        match self.sharing(id) {
            Sharing::Copies => self.copied_argument(id, bound.parameter.name),
            _ => self.written_value(bound),
        }
    }

    pub(super) fn written_value(&self, bound: &Bound) -> TokenStream {
        let (rt, value, span) = (&self.rt, &bound.value, first_span(&bound.value));
        match (bound.parameter.kind, value) {
            (Kind::Borrowed, Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => {
                code!(span=> &(#value))
            }
            (Kind::Borrowed, _) => code!(span=> &#value),
            (Kind::Duration | Kind::PositiveDuration, _) => {
                self.with_durations(value.to_token_stream())
            }
            (Kind::Range, Expr::Range(range)) => {
                let bounds = duration::range_bounds(value).into_iter().flatten().map(
                    |(is_negative, bound)| {
                        let bound = self.with_durations(bound.to_token_stream());
                        if is_negative {
                            quote!(#rt::before(#bound))
                        } else {
                            quote!(#rt::after(#bound))
                        }
                    },
                );
                let (bounds, limits): (Vec<_>, _) = (bounds.collect(), range.limits);
                let (start, end) = (bounds.first(), bounds.last());
                quote!(#start #limits #end)
            }
            (Kind::Choice(_), _) => {
                let capitalized =
                    |word: &str| Ident::new(&(word[..1].to_uppercase() + &word[1..]), span);
                let (choices, choice) = (
                    capitalized(bound.parameter.name),
                    capitalized(&value.to_token_stream().to_string()),
                );
                quote!(#rt::#choices::#choice)
            }
            (Kind::Gated(gate), _) => {
                let gate = Ident::new(gate, span);
                code!(span=> #rt::#gate(#value))
            }
            _ => value.to_token_stream(),
        }
    }

    /// Turns each `10s` in an expression into a `Duration`.
    fn with_durations(&self, tokens: TokenStream) -> TokenStream {
        let rewritten = tokens.into_iter().map(|tree| match &tree {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), self.with_durations(group.stream()));
                inner.set_span(group.span());
                inner.into_token_stream()
            }
            TokenTree::Literal(literal) => match duration::read(&Lit::new(literal.clone())) {
                duration::Literal::Millis(millis) => {
                    let (rt, millis) = (&self.rt, Literal::u64_unsuffixed(millis));
                    code!(generated(literal.span())=> #rt::Duration::from_millis(#millis))
                }
                _ => tree.into(),
            },
            _ => tree.into(),
        });
        rewritten.collect()
    }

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
        let function = match (self.hoisted(id, bound), &bound.value) {
            (Some(name), _) if self.job.closures_are_pure() => code!(span=> &*#name),
            (Some(name), _) => code!(span=> &mut *#name),
            // The job's own closure takes the captures, and so keeps them from batch to batch.
            (None, Expr::Closure(closure)) => {
                syn::ExprClosure { capture: None, ..closure.clone() }.into_token_stream()
            }
            (None, value) => value.to_token_stream(),
        };
        let (caller, parameters) = self.caller(bound).unzip();
        let apply = Ident::new(caller.as_deref().unwrap_or("apply_1"), span);
        let (value, slot) = (self.local("value", span), self.local("slot", span));
        Some(match (bound.parameter.kind, parameters) {
            (Kind::Key, _) => code!(span=> |#record, #slot| {
                let #value = #rt::keyable(#rt::#apply(#record, #function));
                let (kind, own) = #rt::key!(#value);
                kind.store(#value, own, #slot)
            }),
            (Kind::Projection, _) => code!(span=> |#record| {
                let #value = #rt::#apply(#record, #function);
                #rt::owned!(#value)
            }),
            (Kind::Closure, Some(count)) => {
                let names: Vec<_> =
                    ["a", "b", "c"][..count].iter().map(|name| self.local(name, span)).collect();
                code!(span=> |#(#names),*| #rt::#apply(#(#names,)* #function))
            }
            (Kind::Closure, _) if matches!(bound.value, Expr::Closure(_)) => function,
            // In braces, rustc blames the step for a wrong type, and so reports it once.
            (Kind::Closure | Kind::Initial, _) => code!(self.span(id)=> { #function }),
            _ => return None,
        })
    }

    /// The runtime's function that a closure is called through, and its number of parameters.
    /// Behind one, a wrong type on a parameter is one error, however often the step names it.
    fn caller(&self, bound: &Bound) -> Option<(String, usize)> {
        let Expr::Closure(closure) = &bound.value else { return None };
        let name = match closure.capture {
            None if self.moves && !bound.is_default && !self.job.closures_are_pure() => {
                "unchanging"
            }
            _ if closure.inputs.iter().any(|input| matches!(input, syn::Pat::Type(_))) => "apply",
            _ => return None,
        };
        let count = closure.inputs.len();
        (1..=3).contains(&count).then(|| (format!("{name}_{count}"), count))
    }
}
