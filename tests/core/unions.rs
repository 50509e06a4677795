//! Unions, fan-outs and `connect`.

use std::iter::repeat;

use dataflow::{Either, dataflow};

use crate::support::{HOST, Pieces, serve, sorted, text};

#[test]
fn a_union_keeps_every_record_and_each_inputs_order() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let inputs = ["a", "b", "c"].map(|name| {
            (0..random.usize(..3000)).map(|number| format!("{name}{number}")).collect::<Vec<_>>()
        });
        let port = serve(inputs[0].join("\n"));
        let pieces = Pieces::new(inputs[1].chunks(100).map(|lines| lines.join("\n") + "\n"));
        let values = inputs[2].iter().map(String::as_str);
        let job = dataflow! { socket(HOST, port) | reader("b", pieces) | iter(values) -> collect };
        let all = job.batch_limit(random.usize(1..500)).run().unwrap();
        for (name, input) in ["a", "b", "c"].into_iter().zip(&inputs) {
            assert!(all.iter().filter(|line| line.starts_with(name)).eq(input));
        }
    }
}

#[test]
fn the_quoted_spelling_sees_locals_and_leaves_strings_alone() {
    let (a, b) = (serve("∪\nx\n"), serve("y∪\n"));
    let job = dataflow!(
        r##"
        socket(HOST, a) ∪ socket(HOST, b) | elements("∪", r#"" ∪ "#) // a ∪ in a "comment
            -> filter(|line| line.contains('∪')) /* ∪ */
            -> collect
        "##
    );
    assert_eq!(sorted(job.run().unwrap()), ["\" ∪ ", "y∪", "∪", "∪"]);
}

#[test]
fn a_self_union_gives_each_record_twice_from_one_connection() {
    let port = serve("a\nb\n");
    let job = dataflow! {
        let lines = socket(HOST, port);
        lines | lines -> collect
    };
    assert_eq!(job.run().unwrap(), ["a", "a", "b", "b"]);
}

#[test]
fn nested_unions_are_one_node_and_a_self_union_has_two_edges() {
    let job = dataflow! {
        let a = elements(1u8);
        a | (a | union(elements(2), elements(3))) -> collect
    };
    let graph = job.graph();
    let unions: Vec<_> = graph.nodes().iter().filter(|node| node.kind == "union").collect();
    assert_eq!(unions.len(), 1);
    assert_eq!((&*unions[0].inputs, &*unions[0].element_type), (&[0, 0, 1, 2][..], "u8"));
    assert!(graph.to_string().contains("elements(1u8)"));
    assert_eq!(sorted(job.run().unwrap()), [1, 1, 2, 3]);
}

#[test]
fn inputs_that_are_always_ready_get_equal_shares() {
    let job = dataflow! {
        iter(repeat(0)) | iter(repeat(1)) | iter(repeat(2)) -> take(30_000) -> collect
    };
    let all = job.batch_limit(100).run().unwrap();
    for input in 0..3 {
        let share = all.iter().filter(|&&record| record == input).count();
        assert!((9_000..=11_000).contains(&share), "input {input} got {share}");
    }
}

#[test]
fn a_busy_input_does_not_starve_a_quiet_one() {
    let port = serve("quiet\n");
    let job = dataflow! {
        iter(repeat("busy")) | socket(HOST, port) -> contains("quiet") -> take(1) -> collect
    };
    assert_eq!(job.run().unwrap(), ["quiet"]);
}

#[test]
fn the_inputs_of_a_union_infer_each_others_types() {
    let job = dataflow! { elements(None) | elements(Some(1u8)) | elements(Some(2)) -> collect };
    assert_eq!(sorted(job.run().unwrap()), [None, Some(1), Some(2)]);
}

#[test]
fn a_loop_tags_each_record_with_its_origin() {
    let servers = [("x".to_owned(), serve("1\n2\n")), ("y".to_owned(), serve("3\n"))];
    let job = dataflow! {
        union(for (name, port) in servers {
            socket(HOST, port) -> parse::<u8> -> map(|n| (name.as_str(), n))
        })
        | elements(("z", 4))
        -> map(|(name, n)| format!("{name}{n}"))
        -> collect
    };
    assert_eq!(sorted(job.run().unwrap()), ["x1", "x2", "y3", "z4"]);
}

#[test]
fn a_loop_takes_values_and_may_be_empty() {
    let up_to =
        |end| dataflow! { union(for n in 0..end { iter(0..n) -> map(|m| (n, m)) }) -> collect };
    assert_eq!(sorted(up_to(3).run().unwrap()), [(1, 0), (2, 0), (2, 1)]);
    assert_eq!(up_to(0).run().unwrap(), []);
}

#[test]
fn connect_keeps_both_types() {
    let job = dataflow! { connect(reader("text", text("a")), elements(1, 2)) -> collect };
    let (left, right): (Vec<_>, Vec<_>) =
        job.run().unwrap().into_iter().partition(|either| matches!(either, Either::Left(_)));
    assert_eq!(left, [Either::Left("a".to_owned())]);
    assert_eq!(right, [Either::Right(1), Either::Right(2)]);
}

#[test]
fn each_use_of_a_name_gets_every_record() {
    let job = dataflow! {
        let all = iter(1..=4) -> map(|n| n.to_string());
        all -> filter(|n| n == "2") -> collect;
        all -> take(1) -> collect;
        all -> flat_map(|n| [n.len(); 2]) -> collect;
        all -> collect
    };
    let (two, first, lengths, all) = job.run().unwrap();
    assert_eq!([two, first], [["2"], ["1"]]);
    assert_eq!(lengths, [1; 8]);
    assert_eq!(all, ["1", "2", "3", "4"]);
}

#[test]
fn diamonds_of_tuples_need_no_annotation() {
    let job = dataflow! {
        let pairs = elements((1, 10));
        let pairs = (pairs -> map(|x| x.0)) | (pairs -> map(|x| x.1)) -> map(|n| (n, n + 1));
        (pairs -> map(|x| x.0)) | (pairs -> map(|x| x.1)) -> collect
    };
    assert_eq!(sorted(job.run().unwrap()), [1, 2, 10, 11]);
}

#[test]
fn a_stream_that_is_used_once_need_not_be_clone() {
    #[derive(Debug, PartialEq)]
    struct Unique;
    let job = dataflow! {
        let a = elements(Unique);
        a | elements(Unique) -> collect
    };
    assert_eq!(job.run().unwrap(), [Unique, Unique]);
}
