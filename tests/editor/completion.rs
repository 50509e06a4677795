//! What is offered at the cursor.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::editor::{check_all, editor};

const ORDER: &str = "customer cents time is_large";
const LOCALS: &str = "settings limit";
const SETTINGS: &str = "host port patience";

/// Checks that each probe is offered these names, among others.
fn offers(probes: &[(&str, &str)]) {
    check_all(probes, |editor, (job, names)| {
        let offered = editor.type_job(job).completions();
        match names.split(' ').find(|name| !offered.iter().any(|offer| offer == name)) {
            Some(missing) => Err(format!("{job}\nis not offered `{missing}`, but {offered:?}")),
            None => Ok(()),
        }
    });
}

/// Checks that each probe is offered these names, and no other.
fn offers_only(probes: &[(&str, &str)]) {
    check_all(probes, |editor, (job, names)| {
        let offered = editor.type_job(job).completions();
        let expected = BTreeSet::from_iter(names.split_whitespace());
        let is_right = offered.iter().eq(expected);
        is_right.then_some(()).ok_or(format!("{job}\nis offered {offered:?}"))
    });
}

/// The names in one file of the reference.
pub fn documented(section: &str) -> String {
    let path = format!("{}/src/reference/{section}.rs", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let names =
        text.lines().filter_map(|line| line.strip_prefix("    fn ")?.split(['<', '(']).next());
    names.flat_map(|name| [name, " "]).collect()
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn fields_and_methods_in_closures() {
    offers(&[
        ("iter(all_orders()) -> filter(|o| o.$0) -> print", ORDER),
        ("iter(all_orders()) -> filter(|o| o.ce$0) -> print", "cents"),
        ("iter(all_orders()) -> filter(|o| o.ce$0nts > 1) -> print", "cents"),
        ("iter(all_orders()) -> filter(|o| o.$0 > limit && true) -> print", ORDER),
        ("iter(all_orders()) -> map(move |o| (o.cents, o.$0)) -> print", ORDER),
        ("iter(all_orders()) -> map(|o| { let name = o.customer; name.$0 }) -> print", "push_str"),
        ("iter(all_orders()) -> map(|o| { let sum = o.$0\n sum }) -> print", ORDER),
        ("iter(all_orders()) -> for_each(|o| println!(\"{}\", o.$0))", ORDER),
        ("iter(all_orders()) -> map(|o| Order { $0 }) -> print", "customer cents time"),
        ("iter(all_orders()) -> map(|o| (1, o)) -> map(|pair| pair.1.$0) -> print", ORDER),
        ("iter(all_orders()) -> map(|o| (1, o)) -> filter(|pair| pair.1.c$0) -> print", "cents"),
        ("iter(all_orders()) -> map_async(4, |o| async move { o.$0 }) -> print", ORDER),
        ("iter(all_orders()) -> try_for_each(|o| o.$0)", ORDER),
        ("stdin -> map(|line| $0) -> print", "line settings limit"),
        ("stdin -> filter(|line| limit > $0) -> print", "line"),
        ("stdin -> map(|line| li$0) -> print", "line limit"),
        ("stdin -> words -> map(|word| word.$0) -> print", "to_uppercase"),
        ("csv::<Order>(\"a.csv\") -> timestamps(|o| o.$0, lag = 1s) -> print", ORDER),
        ("stdin -> json::<Order> -> key_by(|o| &o.$0) -> count -> print", ORDER),
        ("stdin -> json::<Order> -> aggregate(count, top(3, |o| o.$0)) -> print", ORDER),
        ("stdin -> json::<Order> -> fold(0, |sum, o| sum + o.$0) -> print", ORDER),
        ("stdin -> reduce(|a, b| b.$0) -> print", "push_str"),
        ("stdin -> parse::<u8>(errors = bad) -> print; bad -> map(|bad| bad.$0) -> print", "line"),
        ("let all = iter(all_orders()); all | all -> map(|o| o.$0) -> print", ORDER),
        ("let all: Order = channel(unknown); all -> map(|o| o.$0) -> print", ORDER),
        ("kafka(b, t, group = g, yields = bytes) -> map(|b| b.$0) -> print", "chunks"),
        ("iter(all_orders()) -> kafka_sink(b, t, payload = |o| o.$0, key = |o| o.time)", ORDER),
    ]);
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn the_results_of_steps_with_state() {
    let keyed =
        "let keyed = iter(all_orders()) -> timestamps(|o| o.time) -> key_by(|o| &o.customer);";
    let hourly = "keyed -> window(tumbling(1h), late = stragglers) -> sum(|o| o.cents)";
    offers(&[
        (&format!("{keyed} {hourly} -> map(|(name, hour, cents)| hour.$0) -> print"), "start end"),
        (&format!("{keyed} {hourly} -> map(|(name, hour, cents)| name.$0) -> print"), "push_str"),
        (&format!("{keyed} {hourly} -> map(|(name, hour, cents)| cents.$0) -> print"), "pow"),
        (&format!("{keyed} {hourly} -> print; stragglers -> map(|o| o.$0) -> print"), ORDER),
        (&format!("{keyed} keyed -> window(session(1min), late = drop) -> max(|o| o.$0)"), ORDER),
        (&format!("{keyed} interval_join(keyed, keyed, -2s..=5s) -> map(|(_, _, b)| b.$0)"), ORDER),
        (&format!("{keyed} keyed -> process(0, |n, o, ctx| ctx.$0) -> print"), "emit set_timer"),
        (&format!("{keyed} keyed -> process(0, |n, o, ctx| o.$0, on_timer = |n, ctx| ())"), ORDER),
        (
            &format!("{keyed} keyed -> process(settings, |_, _, _| (), on_timer = |s, _| s.$0)"),
            SETTINGS,
        ),
        (&format!("{keyed} keyed -> process(0, |_, o, ctx| ctx.emit(o)) -> map(|o| o.$0)"), ORDER),
    ]);
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn rust_in_other_arguments() {
    offers(&[
        ("socket(settings.$0, 80) -> print", SETTINGS),
        ("socket(settings.host, settings.$0) -> print", SETTINGS),
        ("socket($0) -> print", LOCALS),
        ("socket(\"localhost\", $0) -> print", LOCALS),
        ("elements(1, li$0) -> print", "limit"),
        ("elements(1, $0) -> print", LOCALS),
        ("stdin -> map($0) -> print", "all_orders"),
        ("stdin -> map(str::$0) -> print", "trim"),
        ("stdin -> json::<Ord$0> -> print", "Order"),
        ("stdin -> json::<$0> -> print", "Order"),
        ("let all: Ord$0 = stdin", "Order"),
        ("stdin -> fold(settings.$0, |a, b| a) -> print", SETTINGS),
        ("stdin -> timestamps(|_| 0, lag = $0) -> print", LOCALS),
        ("stdin -> timestamps(|_| 0, lag = 1s + settings.$0) -> print", SETTINGS),
        ("stdin -> timestamps(|_| 0, max_ahead = $0) -> print", "any settings"),
        ("stdin -> arrival_time -> window(tumbling(settings.$0)) -> count -> print", SETTINGS),
        ("#![checkpoint(settings.$0)] file(\"a\") -> print", SETTINGS),
    ]);
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn closures_keep_their_types_among_mistakes() {
    offers(&[
        ("iter(all_orders()) -> filter(|o| o.$0)", ORDER),
        ("iter(all_orders()) -> filter(|o| o.$0) ->", ORDER),
        ("iter(all_orders()) -> filter(|o| o.$0) -> prnt", ORDER),
        ("iter(all_orders()) -> fitler(|o| o.$0) -> print", ORDER),
        ("iter(all_orders()) -> shuffle_up -> map(|o| o.$0) -> print", ORDER),
        ("iter(all_orders()) -> partition(|o| o.$0) -> print", ORDER),
        ("stdin -> mpa(|_| all_orders().remove(0)) -> map(|o| o.$0) -> print", ORDER),
        ("iter(all_orders()) -> filter(|o| o.) -> take() -> map(|o| o.$0) -> print", ORDER),
        (
            "iter(all_orders()) -> window(tumbling(1h)) -> count -> map(|(hour, _)| hour.$0)",
            "start",
        ),
        ("iter(all_orders()) -> window() -> sum(|o| o.$0)", ORDER),
        ("iter(all_orders()) -> timestamps(|o| o.$0, lagg = 1s, idle = 1s) -> print", ORDER),
        ("let all = iter(all_orders())\n all -> map(|o| o.$0)\n let other = stdin", ORDER),
        ("stdin -> ; let all = iter(all_orders()) | nothing; all -> map(|o| o.$0)", ORDER),
        ("let all = iter(all_orders()); latest_join(all) -> map(|(_, o, _)| o.$0)", ORDER),
    ]);
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn under_settings_and_in_loops() {
    offers(&[
        ("#![parallel] iter(all_orders()) -> filter(|o| limit < o.$0) -> print", ORDER),
        (
            "#![parallel(2)] iter(all_orders()) -> key_by(|o| o.time) -> sum(|o| o.$0) -> print",
            ORDER,
        ),
        ("#![checkpoint(\"state\")] iter(all_orders()) -> map(|o| settings.$0) -> print", SETTINGS),
        ("#![parallel] #![checkpoint(\"state\")] stdin -> map(|line| line.$0)", "trim"),
        ("union(for each in [settings] { socket(each.$0, 80) }) -> print", SETTINGS),
        ("union(for each in [settings] { stdin -> map(|line| each.$0) }) -> print", SETTINGS),
        ("union(for path in [\"a\"] { csv::<Order>(path) -> filter(|o| o.$0) }) -> print", ORDER),
        ("union(for path in [\"a\"] { csv::<Order>(path) }) -> map(|o| o.$0) -> print", ORDER),
        ("union(for port in settings.$0 { socket(\"localhost\", port) }) -> print", SETTINGS),
    ]);
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn a_closure_is_offered_what_it_would_be_outside_a_job() {
    let outside = editor().type_code("let job = Some(1).map(|line| (1, $0));").completions();
    let steps = "iter([1]) -> timestamps(|_| 0) -> key_by(|n| *n) -> window(all) -> count";
    let jobs = [
        format!("{steps} -> map(|line| (1, $0)) -> collect"),
        format!("#![parallel] stdin -> collect; {steps} -> map(|line| (1, $0))"),
    ];
    assert!(outside.contains(&"line".to_owned()) && outside.contains(&"limit".to_owned()));
    check_all(&jobs, |editor, job| {
        let offered = editor.type_job(job).completions();
        (offered == outside).then_some(()).ok_or(format!("{offered:?}\nare not\n{outside:?}"))
    });
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn the_names_of_the_language() {
    let steps = &(documented("steps") + &documented("sinks"));
    let sources = &(documented("sources") + &documented("combiners"));
    let streams = &format!("{sources} lines bad");
    let defined = "let lines = stdin(errors = bad);";
    offers_only(&[
        ("stdin -> $0", steps),
        ("stdin ->$0;", steps),
        ("stdin -> fil$0", steps),
        ("stdin -> filter$0(|line| true) -> print", steps),
        ("stdin -> for$0", steps),
        ("stdin -> words -> $0 -> print", steps),
        ("stdin -> $0\n let more = stdin; more -> print", steps),
        ("stdin -> $0\n stdin -> print", steps),
        ("union(for path in [\"a\"] { file(path) -> $0 }) -> print", steps),
        ("$0", sources),
        ("sock$0 -> print", sources),
        ("#![parallel] let lines = $0; let later = stdin;", sources),
        (&format!("{defined} $0"), streams),
        (&format!("{defined} li$0 -> print"), streams),
        (&format!("{defined} lines | $0 -> print"), streams),
        (&format!("{defined} connect(lines, $0) -> print"), streams),
        ("stdin -> window($0) -> count", "tumbling sliding calendar session count all"),
        ("window_join(a, b, tum$0)", "tumbling sliding calendar session count all"),
        ("#![$0] stdin -> print", "parallel checkpoint"),
        ("stdin -> timestamps(|_| 0, $0)", "lag idle all_idle max_ahead errors id"),
        (
            "stdin -> timestamps(|a| f::<u8, u8>(a), lag = 1s, id$0)",
            "lag idle all_idle max_ahead errors id",
        ),
        ("stdin -> window(tumbling(1s, $0))", "offset"),
        ("stdin -> window(tumbling(1s), $0)", "late early every id"),
        ("stdin -> window(calendar($0))", "day week month year"),
        ("interval_join(a, b, 0s..=1s, outer = $0)", "left right both neither"),
        ("stdin -> process(0, |a, b, c| (), on$0)", "on_timer migrate ttl id"),
        ("stdin -> parse::<u8>($0)", "errors"),
        ("stdin -> parse::<u8>(errors = $0)", "drop"),
        ("stdin -> timestamps(|_| 0, all_idle = $0)", "wait advance"),
        ("stdin(invalid = re$0) -> print", "error replace"),
    ]);
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn the_reference_is_not_offered_outside_a_job() {
    let imports = editor().type_code("stdin$0").imports();
    assert!(imports.contains(&"std::io::stdin".to_owned()), "{imports:?}");
    assert!(!imports.iter().any(|path| path.starts_with("dataflow::reference")), "{imports:?}");
}

/// Each keystroke changes the job, so that nothing of its own is answered from a cache.
#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn in_a_job_of_sixty_steps() {
    let six_steps = "-> filter(|o| o.cents > limit) -> timestamps(|o| o.time, lag = 1s)
        -> key_by(|o| &o.customer) -> window(tumbling(1min), late = drop) -> max(|o| o.cents)
        -> map(|(customer, minute, cents)| Order { customer, cents, time: minute.end })\n";
    let (mut editor, steps) = (editor(), six_steps.repeat(10));
    let keystrokes = ["filter(|o| o.$0)", "filter(|o| o.c$0)", "filter(|o| o.ce$0)", "$0", "c$0"];
    for (typed, name) in keystrokes.into_iter().zip(["cents", "cents", "cents", "count", "count"]) {
        let (start, cpu_before) = (Instant::now(), editor.cpu_time());
        let offered =
            editor.type_job(&format!("iter(all_orders()) {steps} -> {typed}")).completions();
        println!("{typed}: {:.2?}, CPU {:.2?}", start.elapsed(), editor.cpu_time() - cpu_before);
        assert!(offered.contains(&name.to_owned()), "{typed} is offered {offered:?}");
    }
}
