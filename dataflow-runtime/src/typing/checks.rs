//! Calls that do nothing at run time but steer inference, or word an error.

use std::hash::Hash;

use crate::protocol::{Either, Step, Stream};
use crate::state::Key;

/// Nothing implements it.
pub trait Never {}

/// Declares traits that pass a value on if its type has a bound. If not, the type of the
/// result stays unknown, so that nothing which uses it is an error too. That takes two impls:
/// rustc trusts a lone one for its associated type, even where its bound does not hold.
macro_rules! gates {
    ($(#[$wording:meta] $Gate:ident = [$($bound:tt)*];)*) => {$(
        #[doc = concat!("A type that is `", stringify!($($bound)*), "`.")]
        #[$wording]
        pub trait $Gate<Proof> {
            /// `Self`.
            type Same;

            /// Returns `self`.
            fn pass(self) -> Self::Same;
        }

        gates!(@impl $Gate<()> = $($bound)*);
        gates!(@impl $Gate<bool> = Never);
    )*};
    (@impl $Gate:path = $($bound:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<T: $($bound)*> $Gate for T {
            type Same = T;

            #[inline(always)]
            fn pass(self) -> T {
                self
            }
        }
    };
}

gates! {
    #[diagnostic::on_unimplemented(
        message = "`iter` takes an iterator or a collection, found `{Self}`",
        label = "expected something that a `for` loop takes",
        note = "single values go in `elements(…)`, and a `futures::Stream` in `stream(…)`"
    )]
    Iterable = [IntoIterator];

    #[diagnostic::on_unimplemented(
        message = "`stream` takes a `futures::Stream`, found `{Self}`",
        label = "expected a `futures::Stream`",
        note = "an iterator or a collection goes in `iter(…)`, and a tokio receiver in `channel(…)`"
    )]
    Asynchronous = [futures_core::Stream];

    #[diagnostic::on_unimplemented(
        message = "`flat_map` needs a closure that returns something to iterate over, not `{Self}`",
        label = "expected an iterator, a collection or an `Option`",
        note = "to turn each record into one other, use `map`"
    )]
    Many = [IntoIterator];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key",
        label = "a key must be `Hash + Eq + Clone`",
        note = "derive those traits, or key by something that has them, such as `x.to_bits()` for a float"
    )]
    Keyable = [Hash + Eq + Clone];

    #[diagnostic::on_unimplemented(
        message = "`map_async` needs a closure that returns a future, not `{Self}`",
        label = "expected `|record| async move {{ … }}`",
        note = "if there is nothing to await, use `map`"
    )]
    Awaitable = [Future];
}

// rustc quotes these under each error. From inside the macro it would quote the other messages too.

/// Passes the argument of `iter`.
#[inline(always)]
pub fn iterable<T: Iterable<Proof, Same = Same>, Proof, Same>(value: T) -> Same {
    value.pass()
}

/// Passes the argument of `stream`.
#[inline(always)]
pub fn asynchronous<T: Asynchronous<Proof, Same = Same>, Proof, Same>(value: T) -> Same {
    value.pass()
}

/// Passes what the closure of `flat_map` returns.
#[inline(always)]
pub fn many<T: Many<Proof, Same = Same>, Proof, Same>(value: T) -> Same {
    value.pass()
}

/// Passes a key.
#[inline(always)]
pub fn keyable<T: Keyable<Proof, Same = Same>, Proof, Same>(value: T) -> Same {
    value.pass()
}

/// Gives an error a call to underline, which can span a whole operand.
#[inline(always)]
pub fn operand<T, K>(stream: Stream<T, K>) -> Stream<T, K> {
    stream
}

/// A record that can go to more than one place.
#[diagnostic::on_unimplemented(
    message = "each record goes to more than one place here, so `{Self}` must be `Clone`",
    label = "each use of a stream, and each overlapping window, gets a copy",
    note = "derive `Clone` for the record, or share it: `-> map(std::sync::Arc::new)`"
)]
pub trait FansOut {
    /// A copy for one place.
    fn copy(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> FansOut for T {
    #[inline(always)]
    fn copy(&self) -> Self {
        self.clone()
    }
}

/// Copies a record for one use of its stream.
#[inline(always)]
pub fn copy<T: FansOut>(record: &T) -> T {
    record.copy()
}

/// The type that a `let` declares for a stream of `T`. It is `Self` so that `T` is inferred from it.
#[diagnostic::on_unimplemented(
    message = "this stream is declared to hold `{Self}`, but it holds `{T}`",
    label = "expected a stream of `{Self}`",
    note = "change the declared type, or convert the records with `-> map(…)`"
)]
pub trait Declared<T, K> {
    /// The stream. For a wrong declaration it stays unknown, so that later steps add no errors.
    type Stream;

    /// Returns `stream`.
    fn pass(stream: Stream<T, K>) -> Self::Stream;
}

#[diagnostic::do_not_recommend]
impl<T, K> Declared<T, K> for T {
    type Stream = Stream<T, K>;

    #[inline(always)]
    fn pass(stream: Stream<T, K>) -> Stream<T, K> {
        stream
    }
}

/// A step's type argument. Behind this name rustc blames the step, and so reports a mistake once.
pub type Given<T> = T;

/// A key that is stored as `K`. `A` and `B` are the two types as users know them.
#[diagnostic::on_unimplemented(
    message = "cannot combine streams with different key types: `{A}` and `{B}`",
    label = "this is keyed by `{B}`, the first input by `{A}`",
    note = "make every `key_by` return the same type"
)]
pub trait SameKey<K, A, B> {
    /// Returns `self`.
    fn same(&self) -> &K;
}

#[diagnostic::do_not_recommend]
impl<K, A> SameKey<K, A, A> for K {
    #[inline(always)]
    fn same(&self) -> &K {
        self
    }
}

impl<T, K> Stream<T, K> {
    /// Checks the type in `let name: Type = …`.
    #[inline(always)]
    pub fn declared<D: Declared<T, K, Stream = Same>, Same>(self) -> Same {
        D::pass(self)
    }

    /// Checks that `other` has this stream's key type, and returns the proof.
    #[inline(always)]
    pub fn same_key<U, L>(self, _other: Stream<U, L>) -> fn(&L) -> &K
    where
        K: Key,
        L: Key + SameKey<K, K::Owned, L::Owned>,
    {
        L::same
    }

    /// Declares a union, which has the type of this stream.
    #[inline(always)]
    pub fn union(self, step: Step<'_>) -> Self {
        step.yields()
    }

    /// Adds an input that is known to have the union's type.
    #[inline(always)]
    pub fn and(self, _input: Self) -> Self {
        self
    }

    /// Declares `connect(self, other)`, or the same records as the input of a join.
    #[inline(always)]
    pub fn connect<U, L>(self, step: Step<'_>, _other: Stream<U, L>) -> Stream<Either<T, U>, K> {
        step.yields()
    }
}

/// A size, of whatever integer type.
pub fn bytes_in(size: impl TryInto<u64>) -> u64 {
    size.try_into().unwrap_or(0)
}
