//! Durations as they are written: `500ms`, `1.5s`, `-2s..=5s`.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Lit, UnOp};

const UNITS: &[(&str, u64)] =
    &[("ms", 1), ("s", 1_000), ("min", 60_000), ("h", 3_600_000), ("d", 86_400_000)];

pub(crate) enum Literal {
    Millis(u64),
    /// It has a unit, but is too long or too fine.
    Unrepresentable,
    Other,
}

pub(crate) fn read(literal: &Lit) -> Literal {
    match scaled(literal, UNITS) {
        Some(millis) => millis.map_or(Literal::Unrepresentable, Literal::Millis),
        None => Literal::Other,
    }
}

/// For a number with one of these units: its value, if that is whole and fits an `i64`.
pub(crate) fn scaled(literal: &Lit, units: &[(&str, u64)]) -> Option<Option<u64>> {
    let digits = match literal {
        Lit::Int(integer) => integer.base10_digits(),
        Lit::Float(float) => float.base10_digits(),
        _ => return None,
    };
    let &(_, unit) = units.iter().find(|(suffix, _)| *suffix == literal.suffix())?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let value = || {
        let scale = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
        let scaled = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(unit.into())?;
        i64::try_from(scaled / scale).ok().filter(|_| scaled % scale == 0)
    };
    Some(value().map(i64::unsigned_abs))
}

/// Replaces each `10s` in `tokens` by what `code` makes of its milliseconds and its span.
pub(crate) fn rewrite(
    tokens: TokenStream,
    code: &impl Fn(proc_macro2::Literal, Span) -> TokenStream,
) -> TokenStream {
    replace_literals(tokens, &|literal| {
        let millis = scaled(literal, UNITS)??;
        Some(code(proc_macro2::Literal::u64_unsuffixed(millis), literal.span()))
    })
}

pub(crate) fn replace_literals(
    tokens: TokenStream,
    replace: &impl Fn(&Lit) -> Option<TokenStream>,
) -> TokenStream {
    let rewritten = tokens.into_iter().map(|tree| match &tree {
        TokenTree::Group(group) => {
            let mut inner =
                Group::new(group.delimiter(), replace_literals(group.stream(), replace));
            inner.set_span(group.span());
            inner.into_token_stream()
        }
        TokenTree::Literal(literal) => replace(&Lit::new(literal.clone())).unwrap_or(tree.into()),
        _ => tree.into(),
    });
    rewritten.collect()
}

/// Whether `value` has a minus sign, and `value` without it.
pub(crate) fn signed(value: &Expr) -> (bool, &Expr) {
    match value {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => (true, &unary.expr),
        Expr::Group(group) => signed(&group.expr),
        _ => (false, value),
    }
}

/// The two ends of a range, as [`signed`] gives them.
pub(crate) fn range_bounds(value: &Expr) -> Option<[(bool, &Expr); 2]> {
    let Expr::Range(range) = value else { return None };
    Some([signed(range.start.as_ref()?), signed(range.end.as_ref()?)])
}
