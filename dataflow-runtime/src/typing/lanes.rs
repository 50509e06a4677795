//! The streams that go into a flow or out of it, as one type, and the checks that a call fits them.

use std::marker::PhantomData;

use crate::protocol::Stream;

/// A record of one of several streams: the first, which holds `T`, or one of the rest. `M` marks
/// the first one's event time.
pub enum Lane<T, M, Rest> {
    /// A record of the first stream.
    First(T, PhantomData<M>),
    /// A record of another.
    Rest(Rest),
}

/// What follows the last lane.
pub enum NoLane {}

/// A record of the first stream.
#[inline(always)]
pub fn first_lane<T, M, Rest>(record: T) -> Lane<T, M, Rest> {
    Lane::First(record, PhantomData)
}

macro_rules! lanes {
    ($(#[$more:meta] $More:ident::$next:ident, #[$none:meta] $None:ident::$end:ident;)*) => {$(
        /// Lanes of which one is left.
        #[$more]
        pub trait $More {
            /// What it holds.
            type Record;
            /// The marker of its event time.
            type Time;
            /// The lanes after it.
            type Rest;

            /// The marker.
            fn time() -> Self::Time;
        }

        #[diagnostic::do_not_recommend]
        impl<T, M: Default, Rest> $More for Lane<T, M, Rest> {
            type Record = T;
            type Time = M;
            type Rest = Rest;

            #[inline(always)]
            fn time() -> M {
                M::default()
            }
        }

        /// Splits off the first lane.
        #[inline(always)]
        pub fn $next<L: $More<Record = T, Time = M, Rest = Rest>, T, M, Rest>(
            _: Stream<L>,
        ) -> (Stream<T>, M, Stream<Rest>) {
            (Stream::new(), L::time(), Stream::new())
        }

        /// Lanes of which none is left.
        #[$none]
        pub trait $None {}

        #[diagnostic::do_not_recommend]
        impl $None for NoLane {}

        /// Checks that no lane is left.
        #[inline(always)]
        pub fn $end(_: Stream<impl $None>) {}
    )*};
}

lanes! {
    #[diagnostic::on_unimplemented(
        message = "this flow takes fewer streams than it is given",
        label = "it has no parameter for this stream",
        note = "after `->`, the stream before the call is its first argument"
    )]
    HasInput::next_input,
    #[diagnostic::on_unimplemented(
        message = "this flow takes more streams than it is given",
        label = "a stream is missing",
        note = "streams come first in the brackets; to pass the result of another flow, name it with `let`"
    )]
    HasNoInput::no_more_inputs;

    #[diagnostic::on_unimplemented(
        message = "this flow has fewer results than are used here",
        label = "it yields no stream for this",
        note = "a flow without a result is a sink, and ends its pipeline"
    )]
    HasResult::next_result,
    #[diagnostic::on_unimplemented(
        message = "a result of this flow is never used",
        label = "it yields another stream",
        note = "end a stream in a sink, and name several with `let (a, b) = …;`"
    )]
    HasNoResult::no_more_results;
}

/// Records that go where a flow takes `D`. `Self` is what is given, so that a generic `D` follows.
#[diagnostic::on_unimplemented(
    message = "this flow takes a stream of `{D}`, but is given one of `{Self}`",
    label = "expected a stream of `{D}`",
    note = "convert the records with `-> map(…)`"
)]
pub trait InputType<D> {
    /// Returns `self`.
    fn same(self) -> D;
}

#[diagnostic::do_not_recommend]
impl<T> InputType<T> for T {
    #[inline(always)]
    fn same(self) -> T {
        self
    }
}

/// Checks an argument against its lane. Its records pass through the proof that it returns, so if
/// they do not fit, nothing else is an error.
#[inline(always)]
pub fn input_type<D, T: InputType<D>, K>(_: Stream<D>, _: Stream<T, K>) -> fn(T) -> D {
    T::same
}

/// The type that a flow declares for a result of `T`.
#[diagnostic::on_unimplemented(
    message = "this flow is declared to yield `{Self}`, but its result holds `{T}`",
    label = "expected a stream of `{Self}`",
    note = "change the declared type, or convert the records with `-> map(…)`"
)]
pub trait ResultType<T> {
    /// Returns `record`.
    fn same(record: T) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T> ResultType<T> for T {
    #[inline(always)]
    fn same(record: T) -> T {
        record
    }
}

/// As [`input_type`], for a result. The stream comes first, or rustc would take its type for `D`.
#[inline(always)]
pub fn result_type<D: ResultType<T>, T, K>(_: Stream<T, K>, _: Stream<D>) -> fn(T) -> D {
    D::same
}
