//! What makes one stream of several. A combiner starts a pipeline, and its first arguments are
//! pipelines themselves.
//!
//! Both sides of a join have event time, and keys of one type. Its results hold the key and the
//! records in their owned form, and are no longer keyed.

#![allow(clippy::type_complexity, reason = "the signatures spell their results out")]

use std::ops::RangeBounds;
use std::time::Duration;

use super::{Keying, Outer, Stream, TimeWindows};
use crate::{Either, Window};

dataflow_macros::reference! {
    combiners:

    /// Yields every record of each input, and ends when all have. `a | b` says the same.
    ///
    /// Each input keeps its order, but the order across inputs is not promised. Either all have
    /// event time or none has. `union(for pattern in items { source -> steps })` is the union of one
    /// source for each item; only stateless steps may stand in that loop.
    fn union<T, K, L>(a: Stream<T, K>, b: Stream<T, L>) -> Stream<T, K>;

    /// Merges two streams of different types, as `Either::Left(a)` and `Either::Right(b)`.
    fn connect<A, B, K, L>(a: Stream<A, K>, b: Stream<B, L>) -> Stream<Either<A, B>, K>;

    /// Pairs the records of one key where the time of `b` less that of `a` is in `range`.
    ///
    /// A bound may be negative. Each pair is yielded when its second record arrives, with the later
    /// of the two times. Both records are `Clone`, and are kept in their owned form until no partner
    /// can come.
    fn interval_join<A, B, K: Keying, L, O: Outer>(
        a: Stream<A, K>,
        b: Stream<B, L>,
        range: impl RangeBounds<Duration>,
        outer: O,
    ) -> Stream<(K::Key, O::Left<A>, O::Right<B>)>;

    /// Pairs all the records of one key that fall in the same `tumbling`, `sliding` or `calendar` window.
    ///
    /// Both records are `Clone`, and are kept in their owned form until the window closes.
    fn window_join<A, B, K: Keying, L, O: Outer>(
        a: Stream<A, K>,
        b: Stream<B, L>,
        window: TimeWindows,
        outer: O,
    ) -> Stream<(K::Key, Window, O::Left<A>, O::Right<B>)>;

    /// Pairs each record of `a` with the last of `b` that has its key, at or before its time.
    ///
    /// Results come in the order of `a`'s times, with records in their owned form. The last `b` of
    /// every key is `Clone`, and is kept for the whole job, unless it says `ttl`.
    fn latest_join<A, B, K: Keying, L>(
        a: Stream<A, K>,
        b: Stream<B, L>,
    ) -> Stream<(K::Key, A, Option<B>)>;

    /// Pairs each record of `a` with the last of `b` that has arrived, both in their owned form.
    ///
    /// `b` needs no key or time, and holds no time back. The results have the time of `a`, and no key.
    /// Until the first `b`, the records of `a` wait, unless there is an `initial` value.
    fn with_latest<A, B: Clone, K, L>(a: Stream<A, K>, b: Stream<B, L>, initial: B) -> Stream<(A, B)>;
}
