//! Mistakes in an argument that show without its type.

use proc_macro2::Ident;
use syn::{Expr, ExprLit, Lit};

use crate::diagnostic::{Diagnostics, Place};
use crate::duration::{self, Literal};
use crate::steps::{Kind, Parameter};

pub(super) fn plain_name(value: &Expr) -> Option<&Ident> {
    match value {
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

fn literal(value: &Expr) -> Option<&Lit> {
    match value {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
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
                .add(place, "expected a closure or a function")
                .help("to pick a part of the record, write a closure such as `|record| record.1`");
        }
        Kind::Port
            if literal(value).is_some()
                && integer.is_none_or(|port| !(1..=65535).contains(&port)) =>
        {
            errors.add(place, "expected a port from 1 to 65535");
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
        Kind::Duration | Kind::PositiveDuration => check_duration(parameter, value, place, errors),
        Kind::Range => match duration::range_bounds(value) {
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

fn check_duration(parameter: &Parameter, value: &Expr, place: Place, errors: &mut Diagnostics) {
    let message = match literal(value).map(duration::read) {
        Some(Literal::Millis(0)) if parameter.kind == Kind::PositiveDuration => {
            format!("expected a duration longer than 0 for `{}`", parameter.name)
        }
        Some(Literal::Unrepresentable) => {
            "expected a whole number of milliseconds that fits in an `i64`".to_owned()
        }
        Some(Literal::Other) => "expected a duration".to_owned(),
        None if duration::signed(value).0 => {
            "expected a duration, which cannot be negative".to_owned()
        }
        Some(Literal::Millis(_)) | None => return,
    };
    errors
        .add(place, message)
        .help("write `500ms`, `10s`, `5min`, `1h`, `1d`, or any `std::time::Duration`");
}
