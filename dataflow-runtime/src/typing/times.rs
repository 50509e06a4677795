//! Turns what the closure of `timestamps` returns into milliseconds.

use dataflow_core::Timestamp;

use crate::protocol::Tag;

/// Picks how the value of a closure, of the type that a [`Tag`] names, becomes a time.
///
/// A type that rustc has yet to infer, as that of `line.parse().unwrap()`, is taken for `i64`. A
/// bound on [`Timestamp`] alone would leave it unknown.
pub trait TimeKind {
    /// Has `millis(value)`.
    type Kind: Default;

    /// The way.
    #[inline(always)]
    fn dataflow_time(&self) -> Self::Kind {
        Default::default()
    }
}

#[derive(Default)]
pub struct AsTimestamp;

impl TimeKind for &Tag<i64> {
    type Kind = AsTimestamp;
}

impl<T> TimeKind for Tag<T> {
    type Kind = AsTimestamp;
}

impl AsTimestamp {
    #[inline(always)]
    pub fn millis(self, time: impl Timestamp) -> i64 {
        time.millis()
    }
}
