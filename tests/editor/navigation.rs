//! Hover, go-to-definition, and the mistakes that show as they are typed.

use crate::editor::check_all;

const JOB: &str = "#![parallel]
    let orders = csv::<Order>(\"orders.csv\", errors = bad) -> filter(|o| o.is_large());
    let totals = union(orders, orders) -> timestamps(|o| o.time, lag = 1s, idle = 1h, all_idle = wait)
        -> key_by(|o| &o.customer) -> window(tumbling(1h), late = stragglers) -> sum(|o| o.cents);
    let limit = totals -> filter(|total| total.2 > limit);
    limit -> filter(|total| total.2 < limit * 2) -> print;
    stragglers -> collect;
    bad -> eprint";

/// `JOB`, with the cursor inside the name that starts the first `text` in it.
fn at(text: &str) -> String {
    assert!(JOB.contains(text), "{text}");
    JOB.replacen(text, &format!("{}$0{}", &text[..1], &text[1..]), 1)
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn hover_shows_one_signature_with_its_docs_or_a_streams_type() {
    let probes = [
        ("filter", &["f: impl FnMut(&T) -> bool", "`T` = `Order`", "Keeps the records"][..]),
        ("csv", &["fn csv<Row>", "the rows of a CSV file", "delimiter", "feature `csv`"]),
        ("union", &["fn union", "every record of each input"]),
        ("print", &["fn print", "standard output"]),
        ("tumbling", &["size: Duration", "aligned to the epoch"]),
        ("parallel", &["workers: usize", "one for each core"]),
        ("lag", &["Duration", "out of order"]),
        ("late =", &["fn late", "`late = drop` drops them"]),
        ("wait", &["it stands still"]),
        ("orders =", &["orders: Stream<Order"]),
        ("orders)", &["orders: Stream<Order"]),
        ("totals ->", &["totals: Stream<(String, Window, u64)"]),
        ("stragglers)", &["stragglers: Stream<Order"]),
        ("bad ->", &["bad: Stream<BadRecord"]),
        ("limit ->", &["limit: Stream<(String, Window, u64)"]),
        ("limit * 2", &["limit: u64"]),
        ("total|", &["total: &(String, Window, u64)"]),
    ];
    check_all(&probes, |editor, (name, phrases)| {
        let text = editor.type_job(&at(name)).hover();
        let definitions = text.matches("\npub ").count() + text.matches("\nlet ").count();
        let is_right = definitions <= 1 && phrases.iter().all(|phrase| text.contains(phrase));
        is_right.then_some(()).ok_or(format!("`{name}` shows\n{text}"))
    });
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn a_name_leads_to_its_one_definition() {
    let probes = [
        ("filter", "filter<T, K>(input: Stream<T, K>"),
        ("csv", "csv<Row>("),
        ("tumbling", "tumbling(size: Duration)"),
        ("lag", "lag(behind: Duration)"),
        ("orders)", "orders = csv"),
        ("stragglers ->", "stragglers) -> sum"),
        ("totals ->", "totals = union"),
        ("limit * 2", "limit: u64"),
        ("is_large", "is_large(&self)"),
    ];
    check_all(
        &probes,
        |editor, (name, start)| match &editor.type_job(&at(name)).definitions()[..] {
            [only] if only.starts_with(start) => Ok(()),
            places => Err(format!("`{name}` leads to {places:?}")),
        },
    );
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn a_mistake_shows_once() {
    let probes = [
        ("stdin -> wrds -> print", "did you mean `words`?"),
        ("stdin -> shuffle_up(1) -> print", "unknown step"),
        ("stdin -> words", "never used"),
        ("stdin -> print -> words -> print", "is a sink"),
        ("lines -> map(|line| line.len()) -> collect", "unknown stream"),
        ("stdin -> take() -> print", "expected 1 argument"),
        ("stdin -> timestamps(|_| 0, lagg = 1s) -> print", "did you mean `lag`?"),
    ];
    check_all(&probes, |editor, (job, phrase)| match &editor.type_job(job).diagnostics()[..] {
        [only] if only.contains(phrase) => Ok(()),
        messages => Err(format!("{job}\nshows {messages:?}")),
    });
}
