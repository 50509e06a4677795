//! The numbers and booleans in the cells of `csv` and `fields`. They may have spaces around them.

use std::num::{ParseFloatError, ParseIntError};
use std::str::FromStr;

/// It may end in `.0`, as pandas writes a column with gaps. `1.000` may be a thousand, so it is bad.
#[inline]
pub(crate) fn integer<N: FromStr<Err = ParseIntError>>(cell: &str) -> Result<N, ParseIntError> {
    cell.parse().or_else(|_| cell.trim().strip_suffix(".0").unwrap_or(cell.trim()).parse())
}

#[inline(always)]
pub(crate) fn float<N>(cell: &str) -> Result<N, &'static str>
where
    N: FromStr<Err = ParseFloatError> + Into<f64> + Copy,
{
    match cell.parse::<N>() {
        Ok(number) if number.into().is_finite() => Ok(number),
        _ => rare_float(cell.trim()),
    }
}

#[inline(never)]
fn rare_float<N: FromStr + Into<f64> + Copy>(cell: &str) -> Result<N, &'static str> {
    let number: N = cell.parse().map_err(|_| "not a number")?;
    let overflows = number.into().is_infinite() && cell.contains(|c: char| c.is_ascii_digit());
    if overflows { Err("number too large to fit in target type") } else { Ok(number) }
}

#[inline(always)]
pub(crate) fn boolean(cell: &str) -> Result<bool, &'static str> {
    match cell {
        "true" => Ok(true),
        "false" => Ok(false),
        _ => rare_boolean(cell.trim()),
    }
}

#[inline(never)]
fn rare_boolean(cell: &str) -> Result<bool, &'static str> {
    let is_true = cell.eq_ignore_ascii_case("true");
    let is_either = is_true || cell.eq_ignore_ascii_case("false");
    is_either.then_some(is_true).ok_or("neither `true` nor `false`")
}
