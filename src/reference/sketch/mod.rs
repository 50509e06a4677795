//! What the expansion for an editor calls, besides the reference. It is never run: see the
//! compiler's `editor` module.

mod owning;

pub use owning::{own_keys, own_records};

use super::Stream;
use crate::wiring::{Definition, Lane, NoLane, Run};
use crate::{BadRecord, Either, Job};

/// What may follow `->`.
pub mod after_arrow {
    pub use crate::reference::sinks::*;
    pub use crate::reference::steps::*;
}

/// Declares methods by which `f(stream, a, b)` is written `stream.then_2(&mut f)(a, b)`.
///
/// `&mut` makes the types of `a` and `b` equal to those of the parameters, and not just subtypes.
/// Only so does a closure get its types from the bounds of `f`.
macro_rules! chained {
    ($($method:ident($($Argument:ident),*);)*) => {
        #[doc(hidden)]
        impl<T, K, W> Stream<T, K, W> {$(
            pub fn $method<R, $($Argument),*>(
                self,
                _function: &mut impl FnOnce(Self, $($Argument),*) -> R,
            ) -> fn($($Argument),*) -> R {
                placeholder()
            }
        )*}
    };
}

chained! {
    then_0();
    then_1(A);
    then_2(A, B);
    then_3(A, B, C);
    then_4(A, B, C, D);
    then_5(A, B, C, D, E);
    then_6(A, B, C, D, E, F);
}

/// Stands for an argument that is missing, and for the body of each function of the reference.
pub fn placeholder<T>() -> T {
    panic!("`dataflow::reference` only describes the steps; write them inside `dataflow!`")
}

/// A job that returns `result`.
pub fn job<'a, T>(_result: T) -> Job<'a, T> {
    placeholder()
}

/// The variable of a `union(for …)`.
pub fn item<I: IntoIterator>(_items: I) -> I::Item {
    placeholder()
}

/// A stream that a flow is given, and those after it.
pub fn lane<T, K, W, M, Rest>(_stream: Stream<T, K, W>, _rest: Rest) -> Lane<T, M, Rest> {
    placeholder()
}

/// What follows the last of them.
pub fn no_lane() -> NoLane {
    placeholder()
}

/// The first result of a flow, and the others.
pub fn flow<'b, I, T, M, Rest>(
    _streams: I,
    _: Definition<'_, impl Run<'b, I, Lane<T, M, Rest>>>,
) -> (Stream<T>, Rest) {
    placeholder()
}

/// The first of those others, and the rest.
pub fn next_result<T, M, Rest>(_results: Lane<T, M, Rest>) -> (Stream<T>, Rest) {
    placeholder()
}

/// A stream whose type is left to inference.
pub fn unknown_source<T>() -> Stream<T> {
    placeholder()
}

/// Gives the records' type to a closure in a step that does not exist.
pub fn unknown_step<T, K, W, U>(input: Stream<T, K, W>, _: impl FnMut(T) -> U) -> Stream<T, K, W> {
    input
}

/// The same records, with no key and no window.
pub fn bare<T, K, W>(_input: Stream<T, K, W>) -> Stream<T> {
    placeholder()
}

/// One of the records.
pub fn record_of<T, K, W>(_input: Stream<T, K, W>) -> T {
    placeholder()
}

/// States the type of the records.
pub fn declared<T, K, W>(input: Stream<T, K, W>) -> Stream<T, K, W> {
    input
}

/// Settles the type of the stream that `errors` names.
pub fn bad_records(errors: Stream<BadRecord>) -> Stream<BadRecord> {
    errors
}

/// Settles the type of the stream that `late` names from its step's input, and `early` from its results.
pub fn late<T, K>(input: Stream<T, K>, _late: Stream<T>) -> Stream<T, K> {
    input
}

/// The same, from a join's first input.
pub fn late_left<A, B, K>(input: Stream<A, K>, _late: Stream<Either<A, B>>) -> Stream<A, K> {
    input
}

/// The same, from a join's second input.
pub fn late_right<A, B, K>(input: Stream<B, K>, _late: Stream<Either<A, B>>) -> Stream<B, K> {
    input
}
