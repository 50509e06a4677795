//! Why a row's cells do not make a record.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use super::untyped::{self, Value};

/// Boxed, so that the result of reading a cell stays small.
#[derive(Debug)]
pub(super) struct Error(pub Box<Details>);

#[derive(Debug)]
pub(super) struct Details {
    pub kind: Kind,
    pub message: String,
    pub column: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    TooFewCells,
    TooManyCells,
    MissingField(&'static str),
    NotANumber,
    /// With a variant that the enum does have.
    UnknownVariant(&'static str),
    /// The type takes no value of this sort.
    Refused(Value),
    Other,
}

impl Error {
    #[cold]
    pub fn new(kind: Kind, message: impl Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), column: None }))
    }

    /// Names the column, unless that is known already.
    #[cold]
    pub fn in_column(mut self, column: usize) -> Self {
        self.0.column.get_or_insert(column);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Words errors as serde does.
type Plain = de::value::Error;

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(Kind::Other, message)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(Kind::MissingField(field), Plain::missing_field(field))
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::new(Kind::TooFewCells, Plain::invalid_length(length, expected))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        let kind = expected.first().copied().map_or(Kind::Other, Kind::UnknownVariant);
        Self::new(kind, Plain::unknown_variant(variant, expected))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let kind = untyped::note_refusal(found, expected).map_or(Kind::Other, Kind::Refused);
        Self::new(kind, format_args!("expected {expected}"))
    }
}
