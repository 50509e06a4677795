//! The rows of the sources.

use super::Kind::{Borrowed, Byte, Choice, Count, Number, PositiveDuration, Value};
use super::rows::*;
use super::{Form, Kind, Parameter, Presence, Role, Setup, Step};

const REPLAY: Parameter = optional("replay", Kind::Replay);
const ENCODING: Parameter = optional("encoding", Borrowed);
const INVALID: Parameter = optional("invalid", Choice(&["error", "replace"]));
const MAX_LINE: Parameter = optional("max_line", Value);
const MULTILINE: Parameter = optional("multiline", Value);
const WATCH: Parameter = optional("watch", Value);
const FROM: Parameter = optional("from", Choice(&["start", "end"]));
const PATTERN: &[Parameter] = &[required("pattern", Borrowed)];
const LINE_OPTIONS: &[Parameter] = &[ENCODING, INVALID, MAX_LINE, MULTILINE, ERRORS, REPLAY];
const CSV_OPTIONS: &[Parameter] = &[
    ENCODING,
    INVALID,
    MAX_LINE,
    optional("delimiter", Byte),
    optional("header", Value),
    optional("quotes", Value),
    optional("decimal", Byte),
    WATCH,
    FROM,
    ERRORS,
    REPLAY,
];
const YIELDS: Parameter = Parameter {
    decides_type: true,
    ..defaulted("yields", Choice(&["text", "bytes", "messages"]), "text")
};

#[rustfmt::skip]
pub(super) const SOURCES: &[Step] = &[
    lines("socket(host, port)").takes(ADDRESS)
        .options(&[optional("retries", Number), ENCODING, INVALID, MAX_LINE, MULTILINE, ERRORS, REPLAY]),
    lines("listen(address)").shared(false).takes(&[required("address", Borrowed)])
        .options(&[optional("max_clients", Count), ENCODING, INVALID, MAX_LINE, MULTILINE, ERRORS, REPLAY]),
    lines("stdin"),
    lines("file(path)").replays().takes(PATH)
        .options(&[optional("follow", Value), FROM, ENCODING, INVALID, MAX_LINE, MULTILINE, ERRORS, REPLAY]),
    lines("files(pattern)").replays().takes(PATTERN)
        .options(&[WATCH, FROM, ENCODING, INVALID, MAX_LINE, MULTILINE, ERRORS, REPLAY]),
    lines("reader(name, reader)").takes(&[required("name", Borrowed), required("reader", Value)]),
    records("csv::<Row>(path)").takes(PATH).options(CSV_OPTIONS).feature("csv"),
    records("json_file::<Event>(pattern)").takes(PATTERN)
        .options(&[WATCH, ENCODING, INVALID, MAX_LINE, ERRORS, REPLAY]).feature("json"),
    
    values("parquet::<Row>(pattern)").typed(Presence::Required).takes(PATTERN)
        .options(&[ERRORS, REPLAY]).setup(Setup::Connector("read_from")).shared(true).replays().feature("parquet"),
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
];

const fn lines(usage: &'static str) -> Step {
    let source = new(usage, Role::Source, Form::Lines).options(LINE_OPTIONS).shared(true);
    Step { setup: Setup::Connector("read"), ..source }
}

/// A source that reads files into a type, which may borrow.
const fn records(usage: &'static str) -> Step {
    values(usage).typed(Presence::Required).setup(Setup::Connector("poll")).shared(true).replays()
}

const fn values(usage: &'static str) -> Step {
    new(usage, Role::Source, Form::Values).options(&[REPLAY]).setup(Setup::LazySource)
}
