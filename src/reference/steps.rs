//! What follows `->` and yields another stream.
//!
//! A record keeps its key and its event time through every step but the aggregates and `process`,
//! whose results have no key. [`Windowing`] gives the shape of an aggregate's results.

use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use super::{Key, Keying, Stream, Windowing};
use crate::wiring::Line;
use crate::{Aggregate, Context, Timestamp};

dataflow_macros::reference! {
    steps:

    /// Yields what `f` makes of each record. The result may borrow from a line.
    fn map<T, K, U>(input: Stream<T, K>, f: impl FnMut(T) -> U) -> Stream<U, K>;

    /// Shows each record to `f`, and passes it on.
    fn inspect<T, K>(input: Stream<T, K>, f: impl FnMut(&T)) -> Stream<T, K>;

    /// Keeps the records for which `f` is true.
    fn filter<T, K>(input: Stream<T, K>, f: impl FnMut(&T) -> bool) -> Stream<T, K>;

    /// Yields the `Some` values of `f`, and drops the records for which it is `None`.
    fn filter_map<T, K, U>(input: Stream<T, K>, f: impl FnMut(T) -> Option<U>) -> Stream<U, K>;

    /// Yields each item of what `f` returns: an iterator, a collection or an `Option`.
    fn flat_map<T, K, I: IntoIterator>(
        input: Stream<T, K>,
        f: impl FnMut(T) -> I,
    ) -> Stream<I::Item, K>;

    /// Yields the first `n` records, then closes the sources that nothing else needs.
    fn take<T, K>(input: Stream<T, K>, n: usize) -> Stream<T, K>;

    /// Keeps the lines that contain `text`, as `filter(|line| line.contains(text))` does, vectorised.
    fn contains<T: Line, K>(input: Stream<T, K>, text: impl AsRef<str>) -> Stream<T, K>;

    /// Yields the words of each line, as `flat_map(str::split_whitespace)` does, vectorised.
    ///
    /// The words of a `&str` borrow from it. Those of a `String` are `String`s.
    fn words<T: Line, K>(input: Stream<T, K>) -> Stream<T::Piece, K>;

    /// Splits each line at an ASCII delimiter into a tuple of up to 12, with no quoting.
    ///
    /// A field is a number, `bool`, `char`, `&str`, `String`, or an `Option` of one, which is `None`
    /// when empty. Text keeps its spaces. A line that does not fit is a bad record, unless it has no
    /// content.
    fn fields<T: Line, K, Tuple>(input: Stream<T, K>, delimiter: u8) -> Stream<Tuple, K>;

    /// Yields the `Ok` values of `f`. An `Err` makes a bad record.
    fn try_map<T, K, U, E: Display>(
        input: Stream<T, K>,
        f: impl FnMut(T) -> Result<U, E>,
    ) -> Stream<U, K>;

    /// Converts each line by `FromStr`. One that does not parse is a bad record.
    fn parse<T: Line, K, U: FromStr>(input: Stream<T, K>) -> Stream<U, K>;

    /// Reads one JSON text from each line as `U`, which is `serde::Deserialize`, and skips blank lines.
    ///
    /// A line that is no `U` is a bad record. `U` may borrow from a `&str` line, but a string with an
    /// escape cannot be a `&str`: use `String`, or `Cow` with `#[serde(borrow)]`.
    fn json<T, K, U>(input: Stream<T, K>) -> Stream<U, K>;

    /// Yields one line of JSON for each record, which is `serde::Serialize`.
    ///
    /// JSON has no NaN or infinity, so a record that holds one is bad.
    fn to_json<T, K>(input: Stream<T, K>) -> Stream<String, K>;

    /// Runs up to `limit` futures at once, and yields their results in the order of the input.
    ///
    /// `f` takes the record in its owned form. The futures are `Send`, and always have a
    /// tokio runtime. At the limit the job waits for the oldest, and reads no input. A call that
    /// can fail returns a `Result`, for `try_map` to take.
    fn map_async<T, K, F: Future>(
        input: Stream<T, K>,
        limit: usize,
        f: impl FnMut(T) -> F,
    ) -> Stream<F::Output, K>;

    /// Gives each record the event time that `f` reads from it: milliseconds, or a [`Timestamp`].
    ///
    /// It keeps a watermark for each source upstream: the highest time seen from that source, less
    /// `lag`, less 1 ms. A window closes when the lowest of them reaches its last millisecond. A
    /// time more than `max_ahead` after the wall clock makes a bad record.
    fn timestamps<T, K, I: Timestamp>(input: Stream<T, K>, f: impl FnMut(&T) -> I) -> Stream<T, K>;

    /// Gives each record the wall clock as its event time.
    ///
    /// No record is late then, and windows close though no record comes.
    fn arrival_time<T, K>(input: Stream<T, K>) -> Stream<T, K>;

    /// Holds records until the watermark passes them, and yields them by time, in their owned form.
    ///
    /// Ties go by source, then keep each source's order.
    fn in_time_order<T, K>(input: Stream<T, K>) -> Stream<T, K>;

    /// Drops a record if one with its key was kept at most `within` before it, in event time.
    ///
    /// It holds records until the watermark passes them, and yields them by time, in their owned
    /// form and with their key.
    fn dedup<T, K>(input: Stream<T, K>) -> Stream<T, K>;

    /// Gives each record the key by which the next aggregate, join or `process` groups it.
    ///
    /// The key may borrow from the record, as `&order.name` does, and looking it up allocates
    /// nothing. Results hold its owned form.
    fn key_by<T, Old, K: Hash + Eq + Clone>(
        input: Stream<T, Old>,
        key: impl FnMut(&T) -> K,
    ) -> Stream<T, Key<K>>;

    /// Puts the records of each key into [windows](super::windows), for the aggregate after it.
    ///
    /// A window with no records has no result, except an unkeyed `all`. The end of the input, and
    /// `stop()`, fire every open window.
    fn window<T, K, W: Windowing>(input: Stream<T, K>, kind: W) -> Stream<T, K, W>;

    /// Counts the records of each key and window.
    ///
    /// With no window, it yields the count so far for every record.
    fn count<T, K: Keying, W: Windowing>(input: Stream<T, K, W>) -> Stream<W::Result<K, u64>>;

    /// Adds up an integer or a float, for each key and window.
    ///
    /// With no window, it yields the sum so far for every record. An integer sum that does not fit
    /// its type fails the job.
    fn sum<T, K: Keying, W: Windowing, V>(
        input: Stream<T, K, W>,
        value: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, V>>;

    /// Finds the least value of each key and window, in its owned form. NaN loses to any number.
    ///
    /// With no window, it yields the least so far for every record.
    fn min<T, K: Keying, W: Windowing, V: PartialOrd>(
        input: Stream<T, K, W>,
        value: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, V>>;

    /// Finds the greatest value of each key and window, in its owned form. NaN loses to any number.
    ///
    /// With no window, it yields the greatest so far for every record.
    fn max<T, K: Keying, W: Windowing, V: PartialOrd>(
        input: Stream<T, K, W>,
        value: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, V>>;

    /// Finds the mean of an integer or a float, for each key and window.
    ///
    /// Its sum is rounded only once, so it is the same in any order.
    fn mean<T, K: Keying, W: Windowing, V>(
        input: Stream<T, K, W>,
        value: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, f64>>;

    /// Counts the different values of each key and window, exactly.
    ///
    /// The value may borrow from the record, as a key does. Each is kept, in its owned form.
    fn count_distinct<T, K: Keying, W: Windowing, V: Hash + Eq + Clone>(
        input: Stream<T, K, W>,
        value: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, u64>>;

    /// Finds the value that `fraction` of a key's values in a window lie below: 0.5 is the median.
    ///
    /// It is within 1% of the true value, in bounded memory, and the same in any order.
    fn quantile<T, K: Keying, W: Windowing, V>(
        input: Stream<T, K, W>,
        fraction: f64,
        value: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, f64>>;

    /// Finds the `n` records of each key and window that have the highest scores, highest first.
    ///
    /// They are in their owned form. NaN loses to any number. For the lowest, score by `Reverse`.
    fn top<T: Clone, K: Keying, W: Windowing, V: PartialOrd>(
        input: Stream<T, K, W>,
        n: usize,
        score: impl FnMut(&T) -> V,
    ) -> Stream<W::Result<K, Vec<T>>>;

    /// Computes an [`Aggregate`] of your own, for each key and window.
    fn using<T, K: Keying, W: Windowing, A: Aggregate<T>>(
        input: Stream<T, K, W>,
        definition: A,
    ) -> Stream<W::Result<K, A::Output>>;

    /// Computes up to 12 aggregates in one pass, and yields a tuple of their results.
    ///
    /// They may be any but `fold` and `reduce`.
    fn aggregate<T, K: Keying, W: Windowing, Results>(
        input: Stream<T, K, W>,
        aggregates: Results,
    ) -> Stream<W::Result<K, Results>>;

    /// Combines the records of each key and window, in their owned form and in order of arrival.
    ///
    /// With no window, it yields the result so far for every record.
    fn reduce<T, K: Keying, W: Windowing>(
        input: Stream<T, K, W>,
        f: impl FnMut(T, T) -> T,
    ) -> Stream<W::Result<K, T>>;

    /// Folds the records of each key and window into a clone of `init`, in order of arrival.
    ///
    /// With no window, it yields the result so far for every record. A `session` keeps its records
    /// until it closes, so there `f` takes their owned form.
    fn fold<T, K: Keying, W: Windowing, A: Clone>(
        input: Stream<T, K, W>,
        init: A,
        f: impl FnMut(A, T) -> A,
    ) -> Stream<W::Result<K, A>>;

    /// Keeps a state for each key, cloned from `init`, and yields what its closures emit.
    ///
    /// The [`Context`] emits records, sets timers and frees the state. `f` sees records as they
    /// arrive, late ones too; put `in_time_order` before it to see them sorted. Each closure returns
    /// `()`, or a `Result<(), E>` whose error is `Display` and fails the job.
    ///
    /// After a step that has used up the key, `key_by` again, or say `key_by(|_| ())` for one state.
    fn process<T, K: Keying, S: Clone, U, R, Q>(
        input: Stream<T, K>,
        init: S,
        f: impl FnMut(&mut S, T, &mut Context<'_, K::Key, U>) -> R,
        on_timer: impl FnMut(&mut S, &mut Context<'_, K::Key, U>) -> Q,
    ) -> Stream<U>;
}
