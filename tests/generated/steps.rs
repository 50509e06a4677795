//! Each kind of stateful step: its text, what it needs of its input, and what it promises.
//!
//! A new kind is a variant of `Step`, a row and a function here, and an arm in `model::apply`.

use crate::closures::{MAX_DISORDER, Timers};
use crate::generator::Generator;
use crate::job::{Aggregate, Key, Step, Value, Window};
use crate::promise::{Lateness, Order, Promise, Watermarks};

/// Adds a step after a stream, and returns its own. `None` if its results could not be checked.
pub type Kind = fn(&mut Generator, usize) -> Option<usize>;

pub const KINDS: &[Kind] = &[
    |job, input| aggregate(job, input, Window::Session),
    |job, input| aggregate(job, input, Window::Tumbling),
    |job, input| aggregate(job, input, Window::Sliding),
    |job, input| aggregate(job, input, Window::Count),
    |job, input| aggregate(job, input, Window::SlidingCount),
    |job, input| aggregate(job, input, Window::All),
    |job, input| aggregate(job, input, Window::Running),
    |job, input| aggregate(job, input, Window::Calendar),
    process,
    timers,
    in_time_order,
    dedup,
    expiring,
    interval_join,
    outer_interval_join,
    window_join,
    latest_join,
    with_latest,
    take,
    map_async,
    new_timestamps,
];

const AGGREGATES: &[(Aggregate, &str)] = &[
    (Aggregate::Count, "count"),
    (Aggregate::Sum, "sum(|r| r.2)"),
    (Aggregate::FloatSum, "sum(|r| fraction(r))"),
    (Aggregate::Min, "min(|r| r.2)"),
    (Aggregate::Max, "max(|r| r.2)"),
    (Aggregate::Mean, "mean(|r| r.2)"),
    (Aggregate::Distinct, "count_distinct(|r| r.2 % 7)"),
    (Aggregate::Top, "top(3, |r| r.2)"),
    (Aggregate::Several, "aggregate(quantile(1.0, |r| r.2), using(Xor))"),
    (Aggregate::Reduce, "reduce(|a, b| compose(a, b))"),
    (Aggregate::Fold, "fold(0, |seen, r| hash(&[seen, r.2]))"),
    (Aggregate::AddingReduce, "reduce(|a, b| (a.0, a.1, a.2 + b.2))"),
    (Aggregate::AddingFold, "fold(0_i64, |sum, r| sum + r.2)"),
];

fn window_text(window: Window) -> &'static str {
    match window {
        Window::Running => "",
        Window::Tumbling => "tumbling(ms($a), offset = ms($c % $a))",
        Window::Sliding => "sliding(ms($a), ms($b), offset = ms($c % $b))",
        Window::Calendar => "calendar(day, zone = \"UTC\")",
        Window::Session => "session(ms($a))",
        Window::Count => "count($a as usize % 5 + 1)",
        Window::SlidingCount => "count($a as usize % 5 + 1, every = $b as usize % 5 + 1)",
        Window::All => "all",
    }
}

fn aggregate(job: &mut Generator, input: usize, window: Window) -> Option<usize> {
    use Window::{All, Calendar, Count, Running, Session, Sliding, SlidingCount, Tumbling};
    let (aggregate, call) = job.choose(AGGREGATES);
    let input = job.maybe_key_by(input);
    let mut before = job.promise(input);
    if matches!(aggregate, Aggregate::FloatSum | Aggregate::Reduce | Aggregate::Fold)
        || matches!(window, Running | Count | SlidingCount)
    {
        before = before.needs_order()?;
    }
    // These add up partial sums, and the docs do not say which.
    before =
        before.needs(aggregate != Aggregate::FloatSum || !matches!(window, Sliding | Session))?;

    // The results of the end of the input have times that are on no calendar.
    if window == Calendar && before.watermarks != Watermarks::Stamped {
        return None;
    }
    let after = match window {
        Running | SlidingCount => before.unkeyed(before.arrival_order()),
        Count => before.unkeyed(before.firing_order()).at_most(Watermarks::Single),
        Tumbling | Sliding | Calendar | Session | All => {
            before.results(job.next_id(), before.firing_order())
        }
    };
    let (kind, is_timed) =
        (window_text(window), matches!(window, Tumbling | Sliding | Calendar | Session));
    // Early results depend on the wall clock, but must leave the others as they are.
    let (mut early, mut early_sink) = (String::new(), String::new());
    if (is_timed || window == All) && job.one_in(4) {
        early = format!(", early = early{}, every = 1ms", job.next_id());
        early_sink = format!("; early{} -> for_each(drop)", job.next_id());
    }
    let opening = match window {
        Running => String::new(),
        _ if is_timed => format!("window({kind}, late = $late{early}) -> "),
        _ => format!("window({kind}{early}) -> "),
    };
    let result = match (is_timed, before.key) {
        (true, Some(_)) => "|(k, w, v)| windowed(&k, w.start, w.end, &v)",
        (true, None) => "|(w, v)| windowed(&(), w.start, w.end, &v)",
        (false, Some(_)) => "|(k, v)| total(&k, &v)",
        (false, None) => "|v| total(&(), &v)",
    };
    let text = format!("$0 -> {opening}{call} -> map({result}){early_sink}");
    let id = job.add(Step::Aggregate(window, aggregate), &[input], &text, after);
    if is_timed {
        job.maybe_name_late("$0", before);
    }
    Some(id)
}

fn key_for_process(job: &mut Generator, input: usize) -> usize {
    let input = job.maybe_key_by(input);
    let Promise { key, was_keyed, .. } = job.promise(input);
    if key.is_none() && was_keyed { job.key_by(input, Key::Unit) } else { input }
}

fn process(job: &mut Generator, input: usize) -> Option<usize> {
    let input = key_for_process(job, input);
    let before = job.promise(input).needs_order()?;
    let (step, ttl) = job.choose(&[(Step::Process, ""), (Step::ExpiringProcess, ", ttl = ms($a)")]);
    let text = format!(
        "$0 -> process(State::default(), \
         |state, r, ctx| ctx.emit(history(state, ctx.key().field(), ctx.time(), r.2)){ttl})"
    );
    Some(job.add(step, &[input], &text, before.unkeyed(before.arrival_order())))
}

fn timers(job: &mut Generator, input: usize) -> Option<usize> {
    let input = key_for_process(job, input);
    let mut before = job.promise(input);
    let wait = if before.lateness == Lateness::Never { 0 } else { MAX_DISORDER };
    let timers = job.choose(&[Timers::Deadlines, Timers::Repeating, Timers::Spans(wait)]);
    // Such timers fire between batches.
    before.is_repeatable &= before.watermarks != Watermarks::PerRecord;
    before = match timers {
        Timers::Deadlines => before.needs_order()?.needs(before.watermarks >= Watermarks::Single),
        Timers::Repeating => before.needs_order()?.needs(before.watermarks == Watermarks::Stamped),
        // A timer that is set in the past would split its span.
        Timers::Spans(_) => before.needs(before.lateness < Lateness::Unbounded),
    }?;
    let after = before.unkeyed(before.firing_order()).at_most(Watermarks::Single);
    let text = format!(
        "$0 -> process(State::default(), \
         |state, r, ctx| act!(ctx, $a, |at| Timers::{timers:?}.on_record(state, at, r.2)), \
         on_timer = |state, ctx| act!(ctx, $a, |at| Timers::{timers:?}.on_timer(state, at)))"
    );
    Some(job.add(Step::Timers(timers), &[input], &text, after))
}

fn in_time_order(job: &mut Generator, input: usize) -> Option<usize> {
    let input = job.maybe_key_by(input);
    let before = job.promise(input);
    // Ties go by source, and only input files have a known order among sources.
    let order = if before.has_one_source() {
        before.order
    } else if before.orders_each_source && job.are_inputs(before.sources) {
        Order::Total
    } else {
        Order::None
    };
    let after = Promise { key: before.key, ..before.results(job.next_id(), order) };
    let id = job.add(Step::InTimeOrder, &[input], "$0 -> in_time_order(late = $late)", after);
    job.maybe_name_late("$0", before);
    Some(id)
}

fn dedup(job: &mut Generator, input: usize) -> Option<usize> {
    let key = job.choose_key();
    let input = job.key_by(input, key);
    // Of one key's records with the same time, the first is kept.
    let before = job.promise(input).needs_order()?;
    let order = if key == Key::Value { Order::None } else { before.firing_order() };
    let after = Promise { key: before.key, ..before.results(job.next_id(), order) };
    let id =
        job.add(Step::Dedup, &[input], "$0 -> dedup(within = ms($a - 1), late = $late)", after);
    job.maybe_name_late("$0", before);
    Some(id)
}

fn expiring(job: &mut Generator, input: usize) -> Option<usize> {
    let key = job.choose_key();
    let input = job.key_by(input, key);
    let before = job.promise(input).needs_order()?;
    let text = "$0 -> sum(|r| r.2, ttl = ms($a)) -> map(|(k, v)| total(&k, &v))";
    Some(job.add(Step::Expiring, &[input], text, before.unkeyed(before.arrival_order())))
}

fn join(job: &mut Generator, input: usize, step: Step, text: &str) -> Option<usize> {
    let mut sides = [input, job.other_stream()];
    job.rng.shuffle(&mut sides);
    let key = job.choose_key();
    let sides = sides.map(|side| job.key_by(side, key));
    let [left, mut right] = sides.map(|side| job.promise(side));
    if matches!(step, Step::LatestJoin | Step::ExpiringLatestJoin) {
        // Of the right records with one time, the last counts.
        right = right.needs_order()?;
    }
    let before = left.union(right);
    let mut after = before.results(job.next_id(), Order::None);
    if matches!(step, Step::IntervalJoin | Step::OuterIntervalJoin) {
        after.watermarks = Watermarks::PerRecord;
    }
    let id = job.add(step, &sides, text, after);
    job.maybe_name_late("$0 -> map(|(Either::Left(r) | Either::Right(r))| r)", before);
    Some(id)
}

fn interval_join(job: &mut Generator, input: usize) -> Option<usize> {
    let text = "interval_join($0, $1, -ms($a - 1)..=ms($b - 1), late = $late) \
                -> map(|(k, a, b)| pair(&k, 0, a, Some(b)))";
    join(job, input, Step::IntervalJoin, text)
}

fn outer_interval_join(job: &mut Generator, input: usize) -> Option<usize> {
    let text = "interval_join($0, $1, -ms($a - 1)..=ms($b - 1), outer = left, late = $late) \
                -> map(|(k, a, b)| pair(&k, 0, a, b))";
    join(job, input, Step::OuterIntervalJoin, text)
}

fn window_join(job: &mut Generator, input: usize) -> Option<usize> {
    let window = job.choose(&[Window::Tumbling, Window::Sliding]);
    let (step, outer, sides) = job.choose(&[
        (Step::WindowJoin(window), "", "a, Some(b)"),
        (Step::OuterWindowJoin(window), "outer = both, ", "a.unwrap_or(MISSING), b"),
    ]);
    let text = format!(
        "window_join($0, $1, {}, {outer}late = $late) \
         -> map(|(k, w, a, b)| pair(&k, w.start, {sides}))",
        window_text(window)
    );
    join(job, input, step, &text)
}

fn latest_join(job: &mut Generator, input: usize) -> Option<usize> {
    let (step, ttl) =
        job.choose(&[(Step::LatestJoin, ""), (Step::ExpiringLatestJoin, ", ttl = ms($a)")]);
    let text =
        format!("latest_join($0, $1, late = $late{ttl}) -> map(|(k, a, b)| pair(&k, 0, a, b))");
    join(job, input, step, &text)
}

fn with_latest(job: &mut Generator, input: usize) -> Option<usize> {
    let (value, values) = job.choose(&[
        (Value::Constant, "elements($a)"),
        (Value::Count, "$0 -> key_by(|_| ()) -> window(all) -> count -> map(|(_, n)| n as i64)"),
    ]);
    let before = job.promise(input).at_most(Watermarks::Single);
    // The records that have waited go on source by source.
    let order = if before.has_one_source() { before.order } else { Order::None };
    let after = Promise { order, key: None, is_repeatable: false, ..before };
    let text = format!("with_latest($0, {values}) -> map(|(r, value)| pair(&r.1, value, r, None))");
    Some(job.add(Step::WithLatest(value), &[input], &text, after))
}

fn take(job: &mut Generator, input: usize) -> Option<usize> {
    let before = job.promise(input);
    let after = before.needs(before.order == Order::Total)?.at_most(Watermarks::Single);
    Some(job.add(Step::Take, &[input], "$0 -> take(($a * $b + $c) as usize % 80)", after))
}

fn map_async(job: &mut Generator, input: usize) -> Option<usize> {
    let input = job.maybe_key_by(input);
    let text = "$0 -> map_async($a as usize, |r| echo(r))";
    Some(job.add(Step::MapAsync, &[input], text, job.promise(input)))
}

fn new_timestamps(job: &mut Generator, input: usize) -> Option<usize> {
    let before = job.promise(input);
    let after = Promise {
        watermarks: if before.has_one_source() {
            Watermarks::Stamped
        } else {
            Watermarks::PerRecord
        },
        lateness: Lateness::Unbounded,
        ..before.needs(before.orders_each_source)?
    };
    let text = "$0 -> timestamps(|r| r.0 + r.2 % $b, lag = ms($a - 1))";
    Some(job.add(Step::NewTimestamps, &[input], text, after))
}
