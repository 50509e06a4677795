//! Every source, combiner, step and sink. Their signatures and docs are in the library's
//! `src/reference/`, which does not compile without an entry for each row.

use super::Form::{Aggregate, Filter, Map, Push, Stamp};
use super::Kind::{
    Borrowed, Byte, Choice, Closure, Count, Duration, Initial, Key, Number, Port, PositiveDuration,
    Projection, Range, Side, Value, Window,
};
use super::{Form, Helper, KeyRule, Kind, Parameter, Presence, Role, Setup, Step, TimeRule};

const ERRORS: Parameter = optional("errors", Side);
const REPLAY: Parameter = optional("replay", Kind::Replay);
const LATE: Parameter = optional("late", Side);
const ENCODING: Parameter = optional("encoding", Borrowed);
const INVALID: Parameter = optional("invalid", Choice(&["error", "replace"]));
const MAX_LINE: Parameter = optional("max_line", Value);
const LINE_OPTIONS: &[Parameter] = &[ENCODING, INVALID, MAX_LINE, ERRORS, REPLAY];
const CSV_OPTIONS: &[Parameter] = &[
    ENCODING,
    INVALID,
    MAX_LINE,
    optional("delimiter", Byte),
    optional("header", Value),
    ERRORS,
    REPLAY,
];
const TOKEN: Parameter = optional("token", Value);
const CONFIG: Parameter = defaulted("config", Value, "[(\"\", \"\"); 0]");
const TIMEOUT: Parameter = defaulted("timeout", PositiveDuration, "30s");
const YIELDS: Parameter = Parameter {
    decides_type: true,
    ..defaulted("yields", Choice(&["text", "bytes", "messages"]), "text")
};
const TOPIC: &[Parameter] = &[required("brokers", Borrowed), required("topic", Borrowed)];
const FUNCTION: &[Parameter] = &[required("f", Closure)];
const PATH: &[Parameter] = &[required("path", Borrowed)];
const ADDRESS: &[Parameter] = &[required("host", Borrowed), required("port", Port)];
const LABEL: &[Parameter] = &[optional("label", Borrowed)];
const PROJECTION: &[Parameter] = &[required("value", Projection)];
const OFFSET: &[Parameter] = &[defaulted("offset", Duration, "0ms")];

#[rustfmt::skip]
pub(crate) static STEPS: &[Step] = &[
    lines("socket(host, port)").takes(ADDRESS)
        .options(&[optional("retries", Number), ENCODING, INVALID, MAX_LINE, ERRORS, REPLAY]),
    lines("listen(address)").shared(false).takes(&[required("address", Borrowed)])
        .options(&[optional("max_clients", Count), ENCODING, INVALID, MAX_LINE, ERRORS, REPLAY]),
    lines("stdin"),
    lines("file(path)").replays().takes(PATH)
        .options(&[optional("follow", Value), ENCODING, INVALID, MAX_LINE, ERRORS, REPLAY]),
    lines("files(pattern)").replays().takes(&[required("pattern", Borrowed)]),
    lines("reader(name, reader)").takes(&[required("name", Borrowed), required("reader", Value)]),
    values("csv::<Row>(path)").typed(Presence::Required).takes(PATH).options(CSV_OPTIONS)
        .shared(true).replays().feature("csv"),
    values("elements(a, b, …)").takes(&[many("values", Value)]).typed(Presence::Optional).replays()
        .hides_arguments(),
    values("iter(items)").takes(&[required("items", Kind::Gated("iterable"))]).shared(true).replays(),
    values("stream(stream)").takes(&[required("stream", Kind::Gated("asynchronous"))]).shared(true),
    values("channel(receiver)").takes(&[required("receiver", Value)]).shared(true),
    values("interval(1s)").takes(&[required("period", PositiveDuration)]).replays(),
    values("kafka(brokers, topic, group = name)").takes(TOPIC)
        .options(&[
            required("group", Borrowed),
            YIELDS, CONFIG, TIMEOUT, TOKEN, ERRORS,
        ])
        .setup(Setup::Connector("read_from")).shared(true).replays().feature("kafka"),
    values("read_from(source)").takes(&[required("source", Value)]).options(&[ERRORS, REPLAY])
        .setup(Setup::Plan("read_from")).shared(true).replays(),

    new("union(a, b, …)", Role::Union, Form::Through),
    new("connect(a, b)", Role::Pair, Form::Through),
    join("interval_join(a, b, -2s..=5s, late = drop)").takes(&[required("range", Range)]),
    join("window_join(a, b, tumbling(10s), late = drop)").takes(&[required("window", Window)]),
    join("latest_join(a, b, late = drop)"),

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
    step("to_json", Push).options(&[ERRORS]).feature("json"),
    step("map_async(limit, |record| async move { … })", Push)
        .takes(&[required("limit", Count), required("f", Closure)])
        .advances().saved(false).helper(Helper::Own),

    step("timestamps(|record| millis, lag = 1s)", Stamp).takes(FUNCTION)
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
    step("key_by(|record| key)", Stamp).takes(&[required("key", Key)]).state().key(KeyRule::Gives),
    step("window(tumbling(10s), late = drop)", Form::Window)
        .takes(&[required("kind", Window)]).options(&[LATE]),
    aggregate("count", true),
    aggregate("sum(|record| value)", true).takes(PROJECTION),
    aggregate("min(|record| value)", true).takes(PROJECTION),
    aggregate("max(|record| value)", true).takes(PROJECTION),
    aggregate("reduce(|a, b| …)", false).takes(FUNCTION).helper(Helper::Own),
    aggregate("fold(init, |accumulator, record| …)", false)
        .takes(&[required("init", Initial), required("f", Closure)]).hides_arguments(),
    step("process(init, |state, record, ctx| …)", Push)
        .takes(&[required("init", Value), required("f", Closure)])
        .options(&[defaulted("on_timer", Closure, "|_, _| {}")])
        .advances().helper(Helper::Clock).key(KeyRule::Uses).choices("error_sources").hides_arguments(),

    line_sink("print", "print").takes(LABEL),
    line_sink("eprint", "eprint").takes(LABEL),
    line_sink("write(path)", "write").takes(PATH),
    line_sink("send_to(host, port)", "send_to").takes(ADDRESS).options(&[defaulted("retries", Number, "0")]),
    sink("write_csv(path)").takes(PATH).setup(Setup::Plan("write_csv")).saved(true).feature("csv"),
    sink("kafka_sink(brokers, topic)").takes(TOPIC)
        .options(&[
            defaulted("key", Projection, "|_| ()"),
            defaulted("payload", Projection, "|_| ()"),
            CONFIG,
            TIMEOUT,
            TOKEN,
        ])
        .setup(Setup::Connector("write_to")).method("write_encoded").helper(Helper::Message)
        .shared(true).feature("kafka"),
    sink("write_to(sink)").takes(&[required("sink", Value)]).setup(Setup::Plan("write_to")).shared(true),
    sink("for_each(|record| …)").takes(FUNCTION),
    sink("try_for_each(|record| …)").takes(FUNCTION).choices("error_source"),
    sink("collect").state().saved(true).helper(Helper::Own),
    sink("send(sender)").takes(&[required("sender", Value)]).setup(Setup::Plan("send")).helper(Helper::Own),
    sink("sink(sink)").takes(&[required("sink", Value)]).setup(Setup::Plan("feed_sink")).helper(Helper::Own)
        .choices("error_source"),
];

/// The kinds of window.
#[rustfmt::skip]
pub(crate) static WINDOWS: &[Step] = &[
    window("tumbling(10s)").takes(&[required("size", PositiveDuration)]).options(OFFSET).time(TimeRule::Needs),
    window("sliding(1min, 10s)")
        .takes(&[required("size", PositiveDuration), required("every", PositiveDuration)])
        .options(OFFSET).time(TimeRule::Needs),
    window("session(30s)").takes(&[required("gap", PositiveDuration)]).time(TimeRule::Needs),
    window("count(n)").takes(&[required("n", Count)]).options(&[optional("every", Count)]),
    window("all"),
];

/// The settings, written `#![name]` before the first statement.
#[rustfmt::skip]
pub(crate) static SETTINGS: &[Step] = &[
    setting("parallel(4)").takes(&[optional("workers", Count)]).feature("parallel"),
    setting("checkpoint(folder, every = 1s)").takes(&[required("folder", Borrowed)])
        .options(&[defaulted("every", PositiveDuration, "1s")]).feature("checkpoint"),
];

/// What `#![parallel]` adds to the graph.
pub(crate) static EXCHANGE: Step = step("exchange", Form::Exchange).choices("transport");
pub(crate) static LINE_EXCHANGE: Step = step("exchange", Form::Exchange).helper(Helper::Show);
pub(crate) static ENCODE: Step = step("encode", Push).helper(Helper::Message);
pub(crate) static COMBINE: Step = step("combine", Form::Combine).advances().saved(false);

/// The stream that `late = name` or `errors = name` makes.
pub(crate) static SIDE_OUTPUT: Step =
    new("side_output", Role::SideOutput, Form::Through).key(KeyRule::Drops);

const fn new(usage: &'static str, role: Role, form: Form) -> Step {
    Step {
        usage,
        role,
        form,
        type_argument: Presence::Never,
        parameters: &[],
        options: &[],
        has_state: false,
        setup: Setup::Operator,
        hides_arguments: false,
        advances: false,
        method: None,
        helper: Helper::None,
        choices: None,
        time: TimeRule::Keeps,
        key: KeyRule::Keeps,
        replays: false,
        is_saved: false,
        is_shared: false,
        feature: None,
    }
}

const fn lines(usage: &'static str) -> Step {
    let source = new(usage, Role::Source, Form::Lines).options(LINE_OPTIONS).shared(true);
    Step { setup: Setup::Connector("read"), ..source }
}

const fn values(usage: &'static str) -> Step {
    new(usage, Role::Source, Form::Values).options(&[REPLAY]).setup(Setup::LazySource)
}

const fn join(usage: &'static str) -> Step {
    let join = new(usage, Role::Pair, Push).options(&[LATE]).advances().helper(Helper::Own);
    join.time(TimeRule::Needs).key(KeyRule::Needs)
}

const fn step(usage: &'static str, form: Form) -> Step {
    new(usage, Role::Step, form)
}

const fn setting(usage: &'static str) -> Step {
    step(usage, Form::Through)
}

const fn window(usage: &'static str) -> Step {
    step(usage, Form::Window)
}

const fn aggregate(usage: &'static str, commutes: bool) -> Step {
    step(usage, Aggregate { commutes }).state().saved(true).key(KeyRule::Uses)
}

const fn sink(usage: &'static str) -> Step {
    new(usage, Role::Sink, Form::Sink)
}

const fn line_sink(usage: &'static str, method: &'static str) -> Step {
    sink(usage).setup(Setup::Plan(method)).helper(Helper::Show).method("write_lines")
}

impl Step {
    const fn takes(self, parameters: &'static [Parameter]) -> Self {
        Self { parameters, ..self }
    }

    const fn options(self, options: &'static [Parameter]) -> Self {
        Self { options, ..self }
    }

    const fn typed(self, type_argument: Presence) -> Self {
        Self { type_argument, ..self }
    }

    const fn shared(self, is_shared: bool) -> Self {
        Self { is_shared, ..self }
    }

    const fn replays(self) -> Self {
        Self { replays: true, ..self }
    }

    const fn saved(self, is_saved: bool) -> Self {
        Self { is_saved, ..self }
    }

    /// Unless it is also saved, each worker and each restart has a fresh copy.
    const fn state(self) -> Self {
        Self { has_state: true, ..self }
    }

    const fn setup(self, setup: Setup) -> Self {
        Self { setup, ..self.state() }
    }

    const fn hides_arguments(self) -> Self {
        Self { hides_arguments: true, ..self }
    }

    const fn advances(self) -> Self {
        Self { advances: true, ..self.state().saved(true) }
    }

    const fn method(self, method: &'static str) -> Self {
        Self { method: Some(method), ..self }
    }

    const fn feature(self, feature: &'static str) -> Self {
        Self { feature: Some(feature), ..self }
    }

    const fn helper(self, helper: Helper) -> Self {
        Self { helper, ..self }
    }

    const fn choices(self, chooser: &'static str) -> Self {
        Self { choices: Some(chooser), ..self }
    }

    const fn time(self, time: TimeRule) -> Self {
        Self { time, ..self }
    }

    const fn key(self, key: KeyRule) -> Self {
        Self { key, ..self }
    }
}

const fn required(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, presence: Presence::Required, decides_type: false }
}

const fn optional(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, presence: Presence::Optional, decides_type: false }
}

const fn defaulted(name: &'static str, kind: Kind, tokens: &'static str) -> Parameter {
    Parameter { name, kind, presence: Presence::Default(tokens), decides_type: false }
}

const fn many(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, presence: Presence::Many, decides_type: false }
}
