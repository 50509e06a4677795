//! The bodies of flows, and their calls.

use crate::editor::{Editor, check_all};

const FLOWS: &str = "
    pub fn sort(lines: Stream<&str>) -> (Stream<Order>, Stream<BadRecord>) {
        let good = lines -> json::<Order>(errors = bad);
        (good, bad)
    }
    pub fn first<T>(records: Stream<T>, n: usize) -> Stream<T> { records -> take(n) }
    pub fn show(orders: Timed<Order>) { orders -> map(|o| o.cents) -> print }";

/// Types `code`, and a module with [`FLOWS`] and a flow of this `body`.
fn type_flow<'e>(editor: &'e mut Editor, body: &str, code: &str) -> &'e mut Editor {
    // It ends the function that the code is put in, whose own brace then ends the module.
    editor.type_code(&format!(
        "{code} }}
        mod flows {{ use super::*; dataflow::flow! {{ {FLOWS}
            pub fn own<'a>(orders: Timed<Order>, names: Stream<&'a str>, least: u64)
                -> (Stream<u64>, Stream<&'a str>) {{ {body} }}
        }}"
    ))
}

const BODY: &str = "(orders -> map(move |o| o.cents + least), names)";

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn completion_in_flows_and_after_their_calls() {
    let probes = [
        ("orders -> filter(|o| o.$0)", "", "customer is_large"),
        ("orders -> filter(|o| o.cents > le$0)", "", "least"),
        ("orders -> $0", "", "map key_by print"),
        ("orders -> key_by(|o| o.cents) -> window(tu$0)", "", "tumbling"),
        ("orders -> print; na$0", "", "names orders stdin"),
        ("(orders -> map(|o| o.ce$0), names)", "", "cents"),
        ("(orders -> map(|o| o.cents), names -> map(|name| name.$0))", "", "trim"),
        ("let (good, bad) = names -> self::sort(); good -> map(|o| o.$0)", "", "cents"),
        (BODY, "let (a, b) = stdin -> flows::sort(); a -> map(|o| o.$0)", "cents"),
        (BODY, "let (a, b) = stdin -> flows::sort(); b -> map(|bad| bad.$0)", "cause"),
        (BODY, "let (good, bad) = stdin -> flows::sort(); go$0", "good bad"),
        (BODY, "let (a, b) = stdin -> map(|line| line.$0) -> flows::sort();", "trim"),
        (BODY, "iter(all_orders()) -> flows::first(2) -> map(|o| o.$0)", "cents"),
        (BODY, "iter(all_orders()) -> filter(|o| o.$0) -> flows::show", "cents"),
    ];
    check_all(&probes, |editor, (body, job, names)| {
        let offered = type_flow(editor, body, &format!("dataflow! {{ {job} }};")).completions();
        let has_all = names.split(' ').all(|name| offered.iter().any(|offer| offer == name));
        has_all.then_some(()).ok_or(format!("{body}\n{job}\nis offered {offered:?}"))
    });
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn hover_shows_types_and_no_false_errors_appear() {
    let job = "let res$0ult = dataflow! {
        let (good, bad) = stdin -> flows::sort();
        let (cents, names) = flows::own(good -> arrival_time, stdin, 5);
        good -> arrival_time -> flows::show;
        cents -> collect; names -> collect; bad -> flows::first(1) -> collect
    }.run().unwrap();";
    let probes = [
        ("(orders -> map(|ord$0er| order.cents), names)", "", "order: Order"),
        ("(orders -> ma$0p(|o| o.cents), names)", "", "fn map"),
        ("(orders -> map(|o| o.cents), na$0mes)", "", "Stream<&str>"),
        (BODY, job, "(Vec<u64>, Vec<String>, Vec<BadRecord>)"),
    ];
    check_all(&probes, |editor, (body, code, expected)| {
        let (shown, errors) = (type_flow(editor, body, code).hover(), editor.diagnostics());
        let is_right = shown.contains(expected) && errors.is_empty();
        is_right.then_some(()).ok_or(format!("{body}\n{code}\n{shown}\n{errors:?}"))
    });
}
