//! Mistakes in an argument that show without its type.

use proc_macro2::{Ident, Span, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::{Expr, ExprLit, Lit};

use crate::diagnostic::{Diagnostics, Place};
use crate::duration::{self, Literal};
use crate::size;
use crate::steps::{self, Kind, Parameter};
use crate::syntax::shorten;

pub(super) fn plain_name(value: &Expr) -> Option<&Ident> {
    match value {
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

pub(super) fn first_word(value: &Expr) -> String {
    value.to_token_stream().into_iter().next().map(|token| token.to_string()).unwrap_or_default()
}

/// Whether `value` is a literal, but no float from 0 to 1.
fn is_no_fraction(value: &Expr) -> bool {
    let (is_negative, size) = duration::signed(value);
    literal(size).is_some_and(|size| {
        is_negative
            || !matches!(size, Lit::Float(it) if it.base10_parse().is_ok_and(|it: f64| it <= 1.0))
    })
}

/// A closure that is typed as far as a `.`, completed by code that reports just that. It yields
/// rustc's error type to the steps after it.
pub(super) fn completed(value: &Expr) -> Option<Expr> {
    let Expr::Verbatim(tokens) = value else { return None };
    let last = tokens.clone().into_iter().last();
    let dot = last.filter(|last| matches!(last, TokenTree::Punct(dot) if dot.as_char() == '.'))?;
    let error = quote_spanned! {dot.span()=>
        ::core::compile_error!("expected a field or a method after this `.`")
    };
    syn::parse2(quote_spanned!(Span::mixed_site()=> #tokens into()[#error])).ok()
}

/// The first step after a `->` in an argument that has not parsed.
pub(super) fn step_inside(value: &Expr) -> Option<Ident> {
    let tokens: Vec<_> = value.to_token_stream().into_iter().collect();
    tokens.windows(3).find_map(|tokens| match tokens {
        [TokenTree::Punct(a), TokenTree::Punct(b), TokenTree::Ident(name)]
            if (a.as_char(), b.as_char()) == ('-', '>') =>
        {
            steps::find(&name.to_string()).map(|_| name.clone())
        }
        _ => None,
    })
}

fn found(value: &Expr) -> String {
    format!("found `{}`", shorten(&value.to_token_stream().to_string()).replace("- ", "-"))
}

fn literal(value: &Expr) -> Option<&Lit> {
    match value {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
}

fn is_condition(value: &Expr) -> bool {
    use syn::BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    let Expr::Binary(binary) = value else { return false };
    matches!(binary.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_) | And(_) | Or(_))
}

/// Whether an argument that has not parsed starts as `x -> …` or `x => …`.
pub(super) fn is_foreign_lambda(value: &Expr) -> bool {
    let tokens: Vec<_> = value.to_token_stream().into_iter().collect();
    matches!(&tokens[..], [_, TokenTree::Punct(a), TokenTree::Punct(b), ..]
        if matches!((a.as_char(), b.as_char()), ('-' | '=', '>')))
}

pub(super) fn check_value(
    parameter: &Parameter,
    value: &Expr,
    place: Place,
    errors: &mut Diagnostics,
) {
    let name = parameter.name;
    let integer = match literal(value) {
        Some(Lit::Int(integer)) => integer.base10_parse::<u128>().ok(),
        _ => None,
    };
    match parameter.kind {
        kind if kind.is_closure() && literal(value).is_some() => {
            errors
                .add(place, format_args!("expected a closure or a function, {}", found(value)))
                .help("to pick a part of the record, write a closure such as `|record| record.1`");
        }
        kind if kind.is_closure() && is_condition(value) => errors
            .add(place, format_args!("expected a closure or a function, {}", found(value)))
            .help("name the record in a closure, as in `|record| record.price > 5`"),
        Kind::DurationOrAny if plain_name(value).is_some_and(|it| it == "None" || it == "none") => {
            errors
                .add(place, format_args!("expected a duration or `any`, {}", found(value)))
                .help(format_args!("for no limit, write `{name} = any`"));
        }
        Kind::Port
            if literal(duration::signed(value).1).is_some()
                && integer.is_none_or(|port| !(1..=65535).contains(&port)) =>
        {
            errors.add(place, format_args!("expected a port from 1 to 65535, {}", found(value)));
        }
        Kind::Byte if matches!(literal(value), Some(Lit::Str(_) | Lit::Char(_))) => errors
            .add(place, format_args!("expected a byte for `{name}`, {}", found(value)))
            .help("write one ASCII character with a `b` in front, as in `b','` or `b'\\t'`"),
        Kind::Number if duration::signed(value).0 => errors
            .add(place, format_args!("expected at least 0 for `{name}`, {}", found(value)))
            .help("for no limit, write `u64::MAX`"),
        Kind::Initial if name == "fraction" && is_no_fraction(value) => errors
            .add(place, format_args!("expected a fraction from 0.0 to 1.0, {}", found(value)))
            .help("the median is `0.5`, and the 95th percentile is `0.95`"),
        Kind::Initial if name == "n" && integer == Some(0) => {
            _ = errors.add(place, "expected at least 1 for `n`")
        }
        Kind::Count if integer == Some(0) => {
            _ = errors.add(place, format_args!("expected at least 1 for `{name}`"))
        }
        Kind::Choice(choices)
            if plain_name(value)
                .is_none_or(|given| choices.iter().all(|choice| given != choice)) =>
        {
            errors.add(place, format_args!("expected `{}` for `{name}`", choices.join("` or `")));
        }
        Kind::Duration | Kind::PositiveDuration | Kind::DurationOrAny => {
            check_duration(parameter, value, place, errors)
        }
        Kind::SignedDuration => check_duration(parameter, duration::signed(value).1, place, errors),
        Kind::Size
            if literal(value).is_some_and(|it| size::read(it).is_none_or(|bytes| bytes == 0)) =>
        {
            errors
                .add(
                    place,
                    format_args!("expected a size with a unit for `{name}`, {}", found(value)),
                )
                .help("write `512MiB`, `2GiB`, or any expression for a number of bytes")
        }
        Kind::Migration if !names_its_parameter(value) => errors
            .add(place, "`migrate` must say what type the state had")
            .help("write `migrate = |old: OldState| …`, or name a function"),
        Kind::Range => match duration::range_bounds(value) {
            Some(bounds) if matches!(bounds.map(millis), [Some(from), Some(to)] if from > to) => {
                errors
                    .add(place, "this range is empty, so no records could match")
                    .help("the earlier bound comes first, as in `-2s..=5s`");
            }
            Some(bounds) => {
                for (_, bound) in bounds {
                    check_duration(parameter, bound, place.narrow(bound), errors);
                }
            }
            None => _ = errors.add(place, "expected a range of durations, such as `-2s..=5s`"),
        },
        _ => {}
    }
}

fn names_its_parameter(function: &Expr) -> bool {
    match function {
        Expr::Closure(closure) => {
            matches!(Vec::from_iter(&closure.inputs)[..], [syn::Pat::Type(_)])
        }
        other => literal(other).is_none(),
    }
}

/// One end of a range, if it is a literal.
fn millis((is_negative, bound): (bool, &Expr)) -> Option<i128> {
    let Literal::Millis(millis) = duration::read(literal(bound)?) else { return None };
    Some(if is_negative { -i128::from(millis) } else { millis.into() })
}

fn check_duration(parameter: &Parameter, value: &Expr, place: Place, errors: &mut Diagnostics) {
    let message = match literal(value).map(duration::read) {
        Some(Literal::Millis(0)) if parameter.kind == Kind::PositiveDuration => {
            format!("expected a duration longer than 0 for `{}`", parameter.name)
        }
        Some(Literal::Unrepresentable) => {
            "expected a whole number of milliseconds that fits in an `i64`".to_owned()
        }
        Some(Literal::Other) => format!("expected a duration, {}", found(value)),
        None if duration::signed(value).0 => {
            "expected a duration, which cannot be negative".to_owned()
        }
        Some(Literal::Millis(_)) | None => return,
    };
    let no_limit = if parameter.kind == Kind::DurationOrAny { "; for no limit, `any`" } else { "" };
    errors.add(place, message).help(format_args!(
        "write `500ms`, `10s`, `5min`, `1h`, `1d`, or any `std::time::Duration`{no_limit}"
    ));
}
