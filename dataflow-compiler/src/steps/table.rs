//! The rows of the combiners, steps, windows and settings. Their signatures and docs are in the
//! library's `src/reference/`, which does not compile without an entry for each row.

use std::sync::LazyLock;

use super::sinks::SINKS;
use super::sources::SOURCES;

use super::Form::{Aggregate, Filter, Map, Push, Stamp};
use super::Kind::{
    Borrowed, Byte, Choice, Closure, Count, Duration, Initial, Key, PositiveDuration, Projection,
    Range, Side, Value, Window,
};
use super::rows::*;
use super::{Form, Helper, KeyRule, Kind, Parameter, Presence, Role, Setup, Step, TimeRule};

const LATE: Parameter = optional("late", Side);
const MIGRATE: Parameter = optional("migrate", Kind::Migration);
const PROJECTION: &[Parameter] = &[required("value", Projection)];
const OFFSET: &[Parameter] = &[defaulted("offset", Kind::SignedDuration, "0ms")];
const TTL: Parameter = optional("ttl", PositiveDuration);
const OUTER: Parameter = Parameter {
    decides_type: true,
    ..defaulted("outer", Choice(&["left", "right", "both", "neither"]), "neither")
};

/// The `every` of `window(…, early = name)`, as its aggregate has it. A kind of window has an `every` too.
pub(crate) static EARLY_EVERY: Parameter = required("early_every", PositiveDuration);

/// Every source, combiner, step and sink.
pub(crate) static STEPS: LazyLock<Vec<Step>> =
    LazyLock::new(|| [SOURCES, OPERATORS, SINKS].concat().into_iter().map(with_id).collect());

/// Gives the option `id` to a row that a checkpoint may have something of.
fn with_id(row: Step) -> Step {
    let is_connector = row.has_state && row.setup != Setup::Operator;
    match row.is_saved || is_connector || row.role == Role::Source || row.form == Form::Window {
        true => row.options([row.options, &[optional("id", Kind::Id)]].concat().leak()),
        false => row,
    }
}

#[rustfmt::skip]
const OPERATORS: &[Step] = &[
    new("union(a, b, …)", Role::Union, Form::Through),
    new("connect(a, b)", Role::Pair, Form::Through),
    join("interval_join(a, b, -2s..=5s, late = drop)").takes(&[required("range", Range)]).options(&[LATE, OUTER]),
    join("window_join(a, b, tumbling(10s), late = drop)").takes(&[required("window", Window)]).options(&[LATE, OUTER]),
    join("latest_join(a, b, late = drop)").options(&[LATE, TTL]),
    new("with_latest(a, b)", Role::Pair, Push).options(&[Parameter { decides_type: true, ..optional("initial", Value) }])
        .advances().helper(Helper::Own).time(TimeRule::KeepsFirst).key(KeyRule::Drops).hides_arguments(),

    step("map(|record| …)", Map).takes(FUNCTION),
    step("inspect(|record| …)", Map).takes(FUNCTION),
    step("filter(|record| …)", Filter).takes(FUNCTION),
    step("filter_map(|record| …)", Filter).takes(FUNCTION),
    step("flat_map(|record| …)", Push).takes(FUNCTION),
    step("take(n)", Push).takes(&[required("n", Value)]).advances(),
    step("contains(text)", Filter).takes(&[required("text", Borrowed)]).state(),
    step("words", Push),
    step("fields::<(i64, &str)>(b',')", Push).typed(Presence::Required)
        .takes(&[required("delimiter", Byte)]).options(&[ERRORS]).state(),
    step("try_map(|record| …)", Push).takes(FUNCTION).options(&[ERRORS]).choices("error_source"),
    step("parse::<i64>", Push).typed(Presence::Required).options(&[ERRORS]).choices("error_source"),
    step("json::<Event>", Push).typed(Presence::Required).options(&[ERRORS]).feature("json"),
    step("parse_csv::<Row>", Push).typed(Presence::Required)
        .options(&[
            optional("delimiter", Byte), optional("header", Value), optional("quotes", Value),
            optional("decimal", Byte), ERRORS,
        ])
        .advances().feature("csv"),
    step("to_json", Push).options(&[ERRORS]).feature("json"),
    step("map_async(limit, |record| async move { … })", Push)
        .takes(&[required("limit", Count), required("f", Closure)])
        .advances().saved(false).helper(Helper::Own),

    step("timestamps(|record| millis, lag = 1s)", Stamp).takes(&[required("f", Kind::Time)])
        .options(&[
            defaulted("lag", Duration, "0ms"),
            optional("idle", PositiveDuration),
            optional("all_idle", Choice(&["wait", "advance"])),
            optional("max_ahead", Kind::DurationOrAny),
            ERRORS,
        ])
        .advances().time(TimeRule::Gives),
    step("arrival_time", Stamp).advances().time(TimeRule::GivesPunctual),
    step("in_time_order(late = drop)", Push).options(&[LATE])
        .advances().helper(Helper::Own).time(TimeRule::Needs),
    step("dedup(within = 10min, late = drop)", Push).options(&[required("within", Duration), LATE])
        .advances().helper(Helper::Own).time(TimeRule::Needs).key(KeyRule::NeedsAndKeeps),
    step("key_by(|record| key)", Stamp).takes(&[required("key", Key)]).state().key(KeyRule::Gives),
    step("window(tumbling(10s), late = drop)", Form::Window)
        .takes(&[required("kind", Window)])
        .options(&[LATE, optional("early", Side), optional("every", PositiveDuration)]),
    aggregate("count", true),
    aggregate("sum(|record| value)", true).takes(PROJECTION),
    aggregate("min(|record| value)", true).takes(PROJECTION),
    aggregate("max(|record| value)", true).takes(PROJECTION),
    aggregate("mean(|record| value)", true).takes(PROJECTION),
    aggregate("count_distinct(|record| value)", true).takes(PROJECTION),
    aggregate("quantile(0.95, |record| value)", true)
        .takes(&[required("fraction", Initial), required("value", Projection)]),
    aggregate("top(n, |record| score)", true)
        .takes(&[required("n", Initial), required("score", Projection)]).helper(Helper::Copy),
    aggregate("using(value)", true).takes(&[required("definition", Initial)]).hides_arguments(),
    aggregate("aggregate(count, mean(|record| value), …)", true).takes(&[many("aggregates", Kind::Aggregates)]),
    aggregate("reduce(|a, b| …)", false).takes(FUNCTION).helper(Helper::Own),
    aggregate("fold(init, |accumulator, record| …)", false)
        .takes(&[required("init", Initial), required("f", Closure)]).options(&[MIGRATE, TTL]).hides_arguments(),
    step("process(init, |state, record, ctx| …)", Push)
        .takes(&[required("init", Value), required("f", Closure)])
        .options(&[defaulted("on_timer", Closure, "|_, _| {}"), MIGRATE, TTL])
        .advances().helper(Helper::Clock).key(KeyRule::Uses).choices("error_sources").hides_arguments(),
];

/// The kinds of window.
#[rustfmt::skip]
pub(crate) static WINDOWS: &[Step] = &[
    window("tumbling(10s)").takes(&[required("size", PositiveDuration)]).options(OFFSET).time(TimeRule::Needs),
    window("sliding(1min, 10s)")
        .takes(&[required("size", PositiveDuration), required("every", PositiveDuration)])
        .options(OFFSET).time(TimeRule::Needs),
    window("calendar(day, zone = \"Europe/Berlin\")")
        .takes(&[required("period", Choice(&["day", "week", "month", "year"]))])
        .options(&[required("zone", Borrowed)]).time(TimeRule::Needs).feature("zones"),
    window("session(30s)").takes(&[required("gap", PositiveDuration)]).time(TimeRule::Needs),
    window("count(n)").takes(&[required("n", Count)]).options(&[optional("every", Count)]),
    window("all"),
];

/// The settings, written `#![name]` before the first statement.
#[rustfmt::skip]
pub(crate) static SETTINGS: &[Step] = &[
    setting("parallel(4)").takes(&[optional("workers", Count)]).feature("parallel"),
    setting("checkpoint(place, every = 1s)").takes(&[required("place", Borrowed)])
        .options(&[defaulted("every", PositiveDuration, "1s"), optional("memory", Kind::Size)]).feature("checkpoint"),
];

/// What `#![parallel]` adds to the graph.
pub(crate) static EXCHANGE: Step = step("exchange", Form::Exchange).choices("transport");
pub(crate) static LINE_EXCHANGE: Step = step("exchange", Form::Exchange).helper(Helper::Show);
pub(crate) static ENCODE: Step = step("encode", Push).helper(Helper::Message);
pub(crate) static COMBINE: Step = step("combine", Form::Combine).advances().saved(false);

/// Lets a named stream into a branch of an `if`, if that branch is chosen.
pub(crate) static GATE: Step = step("gate", Filter);

/// The stream that `late = name` or `errors = name` makes.
pub(crate) static SIDE_OUTPUT: Step =
    new("side_output", Role::SideOutput, Form::Through).key(KeyRule::Drops);

const fn join(usage: &'static str) -> Step {
    let join = new(usage, Role::Pair, Push).options(&[LATE]).advances().helper(Helper::Own);
    join.time(TimeRule::Needs).key(KeyRule::Needs)
}

const fn setting(usage: &'static str) -> Step {
    step(usage, Form::Through)
}

const fn window(usage: &'static str) -> Step {
    step(usage, Form::Window)
}

const fn aggregate(usage: &'static str, commutes: bool) -> Step {
    step(usage, Aggregate { commutes }).options(&[TTL]).state().saved(true).key(KeyRule::Uses)
}
