use std::sync::Mutex;

use dataflow::{ErrorKind, dataflow};

use crate::library;

#[test]
fn flows_give_the_results_of_their_steps_with_a_watermark_for_each_input() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
    std::fs::write(&a, library::log(0..900)).unwrap();
    std::fs::write(&b, library::log(500..2000)).unwrap();
    let mut expected = dataflow! {
        file(&a) | file(&b)
            -> fields::<(i64, &str, i64)>(b',')
            -> filter(|event| event.2 >= 3)
            -> timestamps(|event| event.0, lag = 1s)
            -> key_by(|event| event.1)
            -> window(tumbling(10s), late = drop)
            -> sum(|event| event.2)
            -> collect
    }
    .run()
    .unwrap();
    expected.sort();
    for limit in [1, 1000] {
        let job = dataflow! {
            file(&a) | file(&b) -> library::events(3) -> library::totals(10s) -> collect
        };
        let mut totals = job.batch_limit(limit).run().unwrap();
        totals.sort();
        assert_eq!(totals, expected);
    }
}

#[test]
fn each_call_has_its_own_state() {
    let mut numbered = dataflow! {
        let letters = elements('a', 'b');
        library::numbered(letters) | library::numbered(elements('c')) -> collect
    }
    .run()
    .unwrap();
    numbered.sort();
    assert_eq!(numbered, [(1, 'a'), (1, 'c'), (2, 'b')]);
}

#[test]
fn a_flow_has_several_results_or_none() {
    let kept = Mutex::new(Vec::new());
    let bad = dataflow! {
        let (good, bad) = elements("1", "x", "3") -> library::numbers();
        good -> map(|n| n.pow(2)) -> library::keep(&kept);
        bad -> collect
    }
    .run()
    .unwrap();
    assert_eq!((kept.into_inner().unwrap(), bad.len()), (vec![1, 9], 1));
}

#[test]
fn a_take_stops_its_source_across_flows_and_spares_other_branches() {
    let (first, second) = dataflow! {
        let numbers = iter(0u64..) -> library::numbered;
        numbers -> library::first(1) -> collect;
        numbers -> take(3) -> collect
    }
    .run()
    .unwrap();
    assert_eq!((first, second), (vec![(1, 0)], vec![(1, 0), (2, 1), (3, 2)]));
}

dataflow::flow! {
    fn first_two(numbers: Stream<i64>) -> Stream<i64> {
        numbers -> library::first(2)
    }
}

#[test]
fn a_stream_passes_on_its_event_time() {
    let counts = dataflow! {
        elements(1, 2, 3)
            -> timestamps(|n| *n)
            -> self::first_two
            -> window(tumbling(1s), late = drop)
            -> count
            -> collect
    };
    assert_eq!(counts.run().unwrap()[0].1, 2);

    let untimed = dataflow! {
        elements(1, 2, 3)
            -> self::first_two
            -> window(tumbling(1s), late = drop)
            -> count
            -> collect
    };
    let error = untimed.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.to_string().contains("needs event time"), "{error}");
}

#[test]
fn the_graph_groups_the_nodes_of_each_call() {
    let graph = dataflow! { library::totals_of("a".as_ref()) -> print }.graph();
    let flows = Vec::from_iter(graph.flows().iter().map(|call| (call.name, call.caller)));
    assert_eq!(
        flows,
        [("library::totals_of", None), ("self::events", Some(0)), ("self::totals", Some(0))]
    );
    let nodes = Vec::from_iter(graph.nodes().iter().map(|node| (node.kind, node.flow)));
    assert_eq!(nodes[..2], [("file", Some(0)), ("fields", Some(1))]);
    assert_eq!(nodes[5..], [("key_by", Some(2)), ("sum", Some(2)), ("print", None)]);
    assert_eq!((graph.nodes()[1].file, graph.nodes()[7].file), ("tests/flows/library.rs", file!()));
    assert!(graph.to_string().contains("flow self::events at tests/flows/library.rs:"));
    assert!(graph.to_dot().contains("subgraph cluster_2 {\n    graph [label=\"self::totals\""));
    assert!(graph.to_mermaid().contains("subgraph flow1 [\"self#58;#58;events\"]"));
    assert!(graph.to_json().contains(r#""flows":[{"name":"library::totals_of""#));
}

#[test]
fn an_error_names_the_step_in_its_flow() {
    let job = dataflow! { elements("1,a") -> library::events(0) -> for_each(drop) };
    let error = job.run().unwrap_err().to_string();
    assert!(error.contains("`fields::<") && error.contains("tests/flows/library.rs:"), "{error}");
}

#[test]
fn expand_prints_flows_and_their_calls() {
    let flow = dataflow::expand! { fn same(records: Stream<u8>) -> Stream<u8> { records } };
    assert!(flow.contains("fn same<'job>()"), "{flow}");
    assert!(dataflow::expand! { stdin -> a::b(1) -> print }.contains("rt::flow(a::b(1))"));
}

dataflow::flow! {
    fn stamped(rows: Stream<(&'static str, i64)>) -> Timed<(&'static str, i64)> {
        rows -> timestamps(|row| row.1)
    }
}

#[test]
fn a_result_may_borrow_for_ever() {
    let job = dataflow! { elements(("a", 1)) -> self::stamped -> collect };
    assert_eq!(job.run().unwrap(), [("a".to_owned(), 1)]);
}
