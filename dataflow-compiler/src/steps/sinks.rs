//! The rows of the sinks.

use super::Kind::{Borrowed, Choice, Closure, Number, PositiveDuration, Projection, Value};
use super::rows::*;
use super::{Form, Helper, Parameter, Role, Setup, Step};

const LABEL: &[Parameter] = &[optional("label", Borrowed)];

#[rustfmt::skip]
pub(super) const SINKS: &[Step] = &[
    line_sink("print", "print").takes(LABEL),
    line_sink("eprint", "eprint").takes(LABEL),
    line_sink("write(path)", "write").takes(PATH).options(&[defaulted("append", Value, "false")]),
    line_sink("send_to(host, port)", "send_to").takes(ADDRESS).options(&[defaulted("retries", Number, "0")]),
    sink("write_csv(path)").takes(PATH).setup(Setup::Plan("write_csv")).saved(true).feature("csv"),
    sink("write_files(folder)").takes(&[required("folder", Borrowed)])
        .options(&[
            defaulted("path", Projection, "|_| \"\""),
            defaulted("roll", PositiveDuration, "1min"),
            defaulted("format", Choice(&["lines", "csv", "parquet"]), "lines"),
        ])
        .setup(Setup::Connector("write_parts")).choices("part_encoding").shared(true),
    sink("postgres(url, statement, |record| …)")
        .takes(&[required("url", Borrowed), required("statement", Borrowed), required("parameters", Closure)])
        .setup(Setup::Connector("write_to")).method("write_mapped").hides_arguments().feature("postgres"),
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

const fn sink(usage: &'static str) -> Step {
    new(usage, Role::Sink, Form::Sink)
}

const fn line_sink(usage: &'static str, method: &'static str) -> Step {
    sink(usage).setup(Setup::Plan(method)).helper(Helper::Show).method("write_lines")
}
