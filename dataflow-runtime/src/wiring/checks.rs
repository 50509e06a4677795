//! Calls that do nothing at run time but steer inference, or word an error.

use super::{Step, Stream};
use crate::Either;
use crate::keys::Key;

/// Calls a user's closure at one lifetime, so that its result may borrow from the record.
#[inline(always)]
pub fn apply<R, V>(record: R, closure: impl FnOnce(R) -> V) -> V {
    closure(record)
}

macro_rules! unchanging {
    ($($name:ident($($argument:ident: $Type:ident),*);)*) => {$(
        /// Calls a closure that does not say `move`, in a job that owns its captures. The `Fn`
        /// bound refuses a change that would only reach the job's copy.
        #[inline(always)]
        pub fn $name<$($Type,)* V>($($argument: $Type,)* say_move_to_change_a_capture: impl Fn($($Type),*) -> V) -> V {
            say_move_to_change_a_capture($($argument),*)
        }
    )*};
}

unchanging! {
    unchanging_1(a: A);
    unchanging_2(a: A, b: B);
    unchanging_3(a: A, b: B, c: C);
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

#[diagnostic::on_unimplemented(
    message = "this stream is declared to hold `{T}`, but it holds `{Self}`",
    label = "expected a stream of `{T}`",
    note = "change the declared type, or convert the records with `-> map(…)`"
)]
pub trait Declared<T> {}

#[diagnostic::do_not_recommend]
impl<T> Declared<T> for T {}

#[diagnostic::on_unimplemented(
    message = "cannot combine streams with different key types: `{A}` and `{B}`",
    label = "this is keyed by `{B}`, the first input by `{A}`",
    note = "make every `key_by` return the same type"
)]
pub trait SameKey<K, A, B> {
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
    pub fn declared<D>(self)
    where
        T: Declared<D>,
    {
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

    /// Declares a union, which has the type of its first input.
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
