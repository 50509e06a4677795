//! The arguments of a step's state, as the runtime takes them.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

use super::parallel::Sharing;
use super::{Expander, code, generated};
use crate::duration;
use crate::job::Bound;
use crate::steps::Kind;

pub(super) fn first_span(value: &Expr) -> proc_macro2::Span {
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
            (Kind::DurationOrAny, Expr::Path(word)) if word.path.is_ident("any") => {
                code!(span=> #rt::Duration::MAX)
            }
            (Kind::Duration | Kind::PositiveDuration | Kind::DurationOrAny, _) => {
                self.with_durations(value.to_token_stream())
            }
            (Kind::SignedDuration, _) => self.offset(duration::signed(value)),
            (Kind::Range, Expr::Range(range)) => {
                let bounds = duration::range_bounds(value).into_iter().flatten();
                let bounds = bounds.map(|bound| self.offset(bound));
                let (bounds, limits): (Vec<_>, _) = (bounds.collect(), range.limits);
                let (start, end) = (bounds.first(), bounds.last());
                quote!(#start #limits #end)
            }
            (Kind::Choice(_), _) => {
                let capitalized = |name: &str| {
                    let words = name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
                    Ident::new(&words.collect::<String>(), span)
                };
                let (choices, choice) = (
                    capitalized(bound.parameter.name),
                    capitalized(&value.to_token_stream().to_string()),
                );
                quote!(#rt::#choices::#choice)
            }
            (Kind::Size, _) => {
                let bytes = crate::size::rewrite(value.to_token_stream());
                code!(span=> #rt::bytes_in(#bytes))
            }
            (Kind::Gated(gate), _) => {
                let gate = Ident::new(gate, span);
                code!(span=> #rt::#gate(#value))
            }
            _ => value.to_token_stream(),
        }
    }

    /// A duration with its sign.
    fn offset(&self, (is_negative, size): (bool, &Expr)) -> TokenStream {
        let (rt, size) = (&self.rt, self.with_durations(size.to_token_stream()));
        if is_negative { quote!(#rt::before(#size)) } else { quote!(#rt::after(#size)) }
    }

    /// Turns each `10s` in an expression into a `Duration`.
    pub(super) fn with_durations(&self, tokens: TokenStream) -> TokenStream {
        let rt = &self.rt;
        duration::rewrite(
            tokens,
            &|millis, span| code!(generated(span)=> #rt::Duration::from_millis(#millis)),
        )
    }
}
