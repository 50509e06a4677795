//! Flows under `#![parallel]` and `#![checkpoint]`.

use std::path::Path;

use dataflow::{ErrorKind, dataflow};

use crate::library;

macro_rules! job {
    ($log:ident, $out:ident, $($setting:tt)*) => {{
        let (mut totals, mut silences, mut matched, counted) = dataflow! {
            $($setting)*
            let events = file(&$log) -> library::events(1);
            let totals = events -> library::totals(10s);
            totals | library::totals_of(&$log) -> collect;
            events -> library::silences -> collect;
            library::matched(events, events) -> collect;
            totals -> window(tumbling(1min), late = drop) -> count -> collect;
            events -> map(|event| event.value) -> library::save(&$out)
        }
        .batch_limit(50)
        .run()
        .unwrap();
        totals.sort();
        silences.sort();
        matched.sort();
        (totals, silences, matched, counted, std::fs::read_to_string(&$out).unwrap())
    }};
}

#[test]
fn workers_give_the_results_of_one() {
    let folder = tempfile::tempdir().unwrap();
    let [log, out] = ["log", "out"].map(|name| folder.path().join(name));
    std::fs::write(&log, library::log(0..3000)).unwrap();
    let expected = job!(log, out,);
    assert!(!expected.1.is_empty() && !expected.2.is_empty());
    for workers in [1, 3] {
        assert_eq!(job!(log, out, #![parallel(workers)]), expected);
    }
}

#[test]
fn only_the_exchanges_that_are_needed_are_nodes() {
    let job = dataflow! {
        #![parallel(2)]
        iter(0u64..) -> library::first(2) -> library::numbered -> collect
    };
    assert!(job.graph().nodes().iter().all(|node| node.kind != "exchange"));
    assert_eq!(job.run().unwrap(), [(1, 0), (2, 1)]);
}

#[derive(Clone, Debug)]
struct Opaque;

dataflow::flow! {
    fn opaque(lines: Stream<&str>) -> Stream<usize> {
        lines
            -> map(|_| Opaque)
            -> fold(Vec::new(), |all, one| [all, vec![one]].concat())
            -> map(|all| all.len())
    }

    fn counted(lines: Stream<&str>) -> Stream<(String, u64)> {
        lines -> key_by(|line| *line) -> count
    }

    fn named(lines: Stream<&str>) -> Stream<u64> {
        lines -> count(id = "lines")
    }
}

#[test]
fn a_type_without_serde_is_refused_only_where_it_is_needed() {
    let folder = tempfile::tempdir().unwrap();
    let [log, saved] = ["log", "saved"].map(|name| folder.path().join(name));
    std::fs::write(&log, "a\nb\n").unwrap();
    assert_eq!(dataflow! { file(&log) -> self::opaque -> collect }.run().unwrap(), [1, 2]);
    let parallel = dataflow! {
        #![parallel(2)]
        file(&log) -> self::opaque -> collect
    };
    let checkpointed = dataflow! {
        #![checkpoint(&saved)]
        file(&log) -> self::opaque -> collect
    };
    for job in [parallel, checkpointed] {
        let error = job.run().unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(message.contains("`fold(") && message.contains("Opaque"), "{message}");
    }
}

/// Runs a job until its `file(…, follow = true)` has given `lines` more, and stops it.
fn run_until<T: Send + 'static>(
    job: dataflow::Job<'static, T>,
    seen: &std::sync::mpsc::Receiver<(String, u64)>,
    lines: usize,
) -> Vec<(String, u64)> {
    let job = job.spawn();
    let results = Vec::from_iter(
        (0..lines).map_while(|_| seen.recv_timeout(std::time::Duration::from_secs(60)).ok()),
    );
    job.stop();
    job.join().unwrap();
    results
}

fn append(path: &Path, text: &str) {
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
}

#[test]
fn steps_keep_their_state_as_they_move_into_a_flow_and_onto_workers() {
    let folder = tempfile::tempdir().unwrap();
    let [log, saved] = ["log", "saved"].map(|name| folder.path().join(name));
    let (sender, seen) = std::sync::mpsc::channel();
    let [first, second, third] = std::array::from_fn(|_| sender.clone());

    append(&log, "a\na\n");
    let job = dataflow! {
        #![checkpoint(&saved)]
        file(&log, follow = true)
            -> key_by(|line| *line)
            -> count
            -> for_each(move |it| first.send(it).unwrap())
    };
    assert_eq!(run_until(job, &seen, 2)[1], ("a".to_owned(), 2));

    append(&log, "a\n");
    let job = dataflow! {
        #![checkpoint(&saved)]
        file(&log, follow = true) -> self::counted -> for_each(move |it| second.send(it).unwrap())
    };
    assert_eq!(run_until(job, &seen, 1), [("a".to_owned(), 3)]);

    append(&log, "a\n");
    let job = dataflow! {
        #![parallel(2)]
        #![checkpoint(&saved)]
        file(&log, follow = true)
            -> self::counted(id = "lines")
            -> for_each(move |it| third.send(it).unwrap())
    };
    assert_eq!(run_until(job, &seen, 1), [("a".to_owned(), 4)]);
}

#[test]
fn the_ids_of_calls_keep_those_of_their_steps_apart() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path();
    let clashing = dataflow! {
        #![checkpoint(saved)]
        self::named(elements("a")) | self::named(elements("b")) -> collect
    };
    let error = clashing.run().unwrap_err().to_string();
    assert!(error.contains("two steps have the id \"lines\""), "{error}");
    let apart = dataflow! {
        #![checkpoint(saved)]
        self::named(elements("a"), id = "a") | self::named(elements("b"), id = "b") -> collect
    };
    assert_eq!(apart.run().unwrap(), [1, 1]);
}

#[test]
fn processes_give_the_results_of_one() {
    crate::cluster::pass_on_three_processes("settings::in_a_cluster");
}

#[test]
#[ignore = "it is one process of `processes_give_the_results_of_one`"]
fn in_a_cluster() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    std::fs::write(&log, library::log(0..3000)).unwrap();
    let mut expected = dataflow! { library::totals_of(&log) -> collect }.run().unwrap();
    let job = dataflow! {
        #![parallel(2)]
        library::totals_of(&log) -> collect
    };
    let mut totals = job.cluster(dataflow::Cluster::from_env().unwrap()).run().unwrap();
    if crate::cluster::process() == 0 {
        expected.sort();
        totals.sort();
        assert_eq!(totals, expected);
    }
}
