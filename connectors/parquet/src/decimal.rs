//! Exact decimal numbers.

use std::fmt;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The name by which the writer knows a [`Decimal`] from text.
pub(crate) const NAME: &str = "$dataflow::Decimal";
/// The most digits that a decimal of 16 bytes has.
pub(crate) const PRECISION: u8 = 38;

/// A number with `SCALE` digits after the point: `Decimal::<2>(1999)` is 19.99.
///
/// In Parquet it is a `DECIMAL(38, SCALE)`, and in any other format it is text. It is read from a
/// decimal of any scale, unless a digit would be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const SCALE: u8>(pub i128);

pub(crate) fn to_text(units: i128, scale: usize) -> String {
    let digits = format!("{:0width$}", units.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let (sign, point) = (if units < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" });
    format!("{sign}{whole}{point}{fraction}")
}

impl<const SCALE: u8> fmt::Display for Decimal<SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_text(self.0, SCALE.into()))
    }
}

impl<const SCALE: u8> FromStr for Decimal<SCALE> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let (fraction, scale) = (fraction.trim_end_matches('0'), usize::from(SCALE));
        let fits = fraction.len() <= scale && whole.ends_with(|last: char| last.is_ascii_digit());
        let units = format!("{whole}{fraction:0<scale$}").parse().ok().filter(|_| fits);
        units.map(Self).ok_or_else(|| format!("{text:?} is no number with {SCALE} decimal places"))
    }
}

impl<const SCALE: u8> Serialize for Decimal<SCALE> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(NAME, &self.to_string())
    }
}

impl<'de, const SCALE: u8> Deserialize<'de> for Decimal<SCALE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
