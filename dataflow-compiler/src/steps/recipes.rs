//! What to write for an operation of Flink, SQL or `Iterator` that is no single step here.

use super::suggest::normalized;

/// The names of an operation, separated by spaces, and how to get it.
const RECIPES: &[(&str, &str)] = &[
    (
        "deduplicate dedup_by_key distinct distinct_by drop_duplicates unique unique_by",
        "to keep the first record of each key, write `key_by(|r| r.id) \
         -> dedup(within = 10min, late = drop)`; `count_distinct(|r| r.id)` counts the keys",
    ),
    (
        "max_by max_by_key",
        "to keep the whole record, write `reduce(|a, b| if b.value > a.value { b } else { a })`",
    ),
    (
        "min_by min_by_key",
        "to keep the whole record, write `reduce(|a, b| if b.value < a.value { b } else { a })`",
    ),
    (
        "scan",
        "`fold` with no window yields its result after every record; to yield something else, \
         use `process(init, |state, record, ctx| …)`",
    ),
    (
        "enumerate row_number zip_with_index",
        "write `process(0, |n, r, ctx| { ctx.emit((*n, r)); *n += 1 })`",
    ),
    (
        "skip offset",
        "write `process(2, |left, r, ctx| if *left > 0 { *left -= 1 } else { ctx.emit(r) })`",
    ),
    (
        "skip_while",
        "write `process(false, |open, r, ctx| { *open |= r.value > 1.0; if *open { ctx.emit(r) } })`",
    ),
    (
        "take_while map_while",
        "to end a source early, apply it there, as in `iter(items.take_while(…))`; \
         `take(n)` ends any stream by count",
    ),
    ("first next find", "write `filter(|r| r.value > 1.0) -> take(1)`"),
    ("last", "write `window(all) -> reduce(|_, last| last)`"),
    ("flatten unnest explode", "write `flat_map(|items| items)`"),
    ("cloned copied", "write `map(Clone::clone)`"),
    (
        "chunks batch buffer count_window count_window_all",
        "write `window(count(2)) -> fold(Vec::new(), |mut all, r| { all.push(r); all })`",
    ),
    (
        "sort sorted sort_by sort_by_key order_by rev",
        "`in_time_order(late = drop)` sorts by event time; for another order, \
         `top(n, |r| score)` yields the highest records of a window",
    ),
    (
        "tumbling tumble sliding hop session",
        "the kind of a window goes inside `window`, as in `window(tumbling(10s), late = drop)`",
    ),
    (
        "allowed_lateness side_output_late_data trigger evictor",
        "a window fires once. Wait for stragglers with `timestamps(…, lag = 5s)`, get the rest \
         with `window(…, late = name)`, or see results so far with `early = name`",
    ),
    (
        "join inner_join left_join left_outer_join right_join right_outer_join outer_join full_join full_outer_join",
        "`key_by` both streams, then start a pipeline with \
         `window_join(a, b, tumbling(10s), late = drop)`, `interval_join` or `latest_join`. \
         The first two take `outer = left`, `right` or `both`",
    ),
    (
        "lookup_join temporal_join enrich",
        "`key_by` both streams, then start a pipeline with `latest_join(a, b, late = drop)`, \
         which yields every `a`, with the last `b` before it or `None`",
    ),
    (
        "co_group co_map co_flat_map co_process zip",
        "`key_by` both streams, then start a pipeline with `connect(a, b)`: \
         a `process`, or a window's `fold`, then sees both sides of each key",
    ),
    (
        "merge chain concat union_all",
        "a union is written `a | b`; it promises no order across its inputs",
    ),
    (
        "broadcast",
        "`with_latest(a, b)` gives each `a` the last `b`, such as a rule that changes. Every \
         worker's closures can also read a local; to send a stream to several steps, name it with `let`",
    ),
    (
        "split partition branch fork tee side_output get_side_output",
        "name the stream, and each use gets every record: \
         `let all = …; all -> filter(…) -> …; all -> filter(…) -> …`. To split a line, use `words` or `fields`",
    ),
    (
        "parallel set_parallelism rebalance rescale shuffle par_iter",
        "start the job with `#![parallel]` or `#![parallel(4)]`, which spreads the records itself",
    ),
    ("checkpoint enable_checkpointing", "start the job with `#![checkpoint(folder)]`"),
    ("name uid returns", "remove it: `let name: Type = …` names a stream and states its type"),
    (
        "run execute",
        "end the pipeline in a sink, and run the job after the macro: `dataflow! { … }.run()`",
    ),
];

pub(crate) fn recipe(name: &str) -> Option<&'static str> {
    let name = normalized(name);
    let is_among = |names: &str| names.split(' ').any(|other| normalized(other) == name);
    RECIPES.iter().find(|(names, _)| is_among(names)).map(|(_, recipe)| *recipe)
}
