//! Inputs and outputs that are not what a checkpoint knows.

use std::collections::{HashMap, HashSet};
use std::fs;

use dataflow::dataflow;
use tokio::sync::Notify;

use crate::Folder;
use crate::support::assert_fails;

/// Collects `$items`, and stops once `$stops` holds for one.
macro_rules! collected {
    ($folder:ident, $items:expr, $stops:expr) => {{
        let stop = Notify::new();
        let job = dataflow! {
            #![checkpoint($folder.path("state"))]
            iter($items) -> inspect(|_| if $stops { stop.notify_one() }) -> map(|_| ()) -> collect
        };
        job.batch_limit(1).stop_on(stop.notified()).run().map(|all| all.len())
    }};
}

#[test]
fn an_iterator_over_a_hash_table_is_refused_at_once() {
    let (folder, set) = (Folder::new(), HashSet::<u32>::from_iter(0..1000));
    assert_fails(collected!(folder, set.iter().map(|n| n + 1), false), &["hash table", "BTreeSet"]);
}

#[test]
fn an_iterator_in_another_order_or_with_fewer_values_is_refused() {
    #[derive(Hash)]
    struct OnlyHashed(u32);

    let (serialized, hashed) = (Folder::new(), Folder::new());
    let run = |numbers: Vec<u32>, stops| {
        let wrapped = numbers.clone().into_iter().map(OnlyHashed);
        [collected!(serialized, &numbers, stops), collected!(hashed, wrapped, stops)]
    };
    let numbers = Vec::from_iter(0..2000);
    assert!(run(numbers.clone(), true).into_iter().all(|count| count.unwrap() < 2000));
    for outcome in run(numbers.iter().rev().copied().collect(), false) {
        assert_fails(outcome, &["same order", "are not those that were read"]);
    }
    for outcome in run(Vec::new(), false) {
        assert_fails(outcome, &["fewer than"]);
    }
    assert_eq!(run(numbers, false).map(Result::unwrap), [2000; 2]);
}

#[test]
fn values_that_hold_hash_tables_resume() {
    let folder = Folder::new();
    let run = |stops| {
        let tables = |n| (HashMap::<u8, u32>::from_iter((0..9).zip(n..)), HashSet::from([n, 7, 8]));
        collected!(folder, Vec::from_iter((0..2000).map(tables)), stops).unwrap()
    };
    assert!(run(true) < 2000);
    assert_eq!(run(false), 2000);
}

#[test]
fn a_finished_job_says_what_has_changed_and_touches_nothing() {
    let folder = Folder::new();
    let run = || {
        dataflow! {
            #![checkpoint(folder.path("state"))]
            files(folder.path("*.log")) -> write(folder.path("out"))
        }
        .run()
    };
    folder.append("a.log", "1\n2\n");
    run().unwrap();
    run().unwrap();

    folder.append("a.log", "3\n");
    assert_fails(run(), &["a.log", "grown from 4 to 6 bytes"]);
    fs::write(folder.path("a.log"), "1\n2\n").unwrap();
    folder.append("b.log", "3\n");
    assert_fails(run(), &["b.log", "is new"]);
    fs::remove_file(folder.path("b.log")).unwrap();
    assert_eq!(folder.read("out"), "1\n2\n");

    fs::write(folder.path("out"), "1\n").unwrap();
    assert_fails(run(), &["out has 2 bytes, but 4"]);
    fs::remove_file(folder.path("out")).unwrap();
    assert_fails(run(), &["out is gone"]);
    assert!(!folder.path("out").exists());
}

#[test]
fn a_job_that_a_take_has_finished_needs_no_more_input() {
    let folder = Folder::new();
    for _ in 0..2 {
        folder.append("in", "line\n".repeat(10_000));
        let job = dataflow! {
            #![checkpoint(folder.path("state"))]
            file(folder.path("in")) -> take(1) -> collect
        };
        assert_eq!(job.run().unwrap(), ["line"]);
    }
}

#[test]
fn an_output_that_a_longer_file_has_replaced_is_not_cut() {
    let folder = Folder::new();
    let run = || {
        let stop = Notify::new();
        let job = dataflow! {
            #![checkpoint(folder.path("state"))]
            interval(1h) -> inspect(|_| stop.notify_one()) -> write(folder.path("out"))
        };
        job.stop_on(stop.notified()).run()
    };
    run().unwrap();
    fs::write(folder.path("out"), "a stranger's file\n").unwrap();
    assert_fails(run(), &["out has been replaced"]);
    assert_eq!(folder.read("out"), "a stranger's file\n");
}

#[cfg(unix)]
#[test]
fn folders_that_cannot_be_listed_take_outputs_and_checkpoints() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    if let Some(folder) = std::env::var_os("UNLISTED").map(std::path::PathBuf::from) {
        let job = dataflow! {
            #![checkpoint(folder.join("state"))]
            elements(1) -> write(folder.join("out"))
        };
        return job.run().unwrap();
    }
    let (folder, program) = (Folder::new(), std::env::current_exe().unwrap());
    let mut child = std::process::Command::new(folder.path("test"));
    fs::copy(program, folder.path("test")).unwrap();
    // Root may list anything.
    if folder.path("").metadata().unwrap().uid() == 0 {
        child.uid(65534);
    }
    child.arg("folders_that_cannot_be_listed").env("UNLISTED", folder.path(""));
    fs::set_permissions(folder.path(""), PermissionsExt::from_mode(0o333)).unwrap();
    // The copy is busy while a child of another test has inherited its descriptor.
    let output = crate::support::eventually(|| child.output().ok());
    fs::set_permissions(folder.path(""), PermissionsExt::from_mode(0o700)).unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(folder.read("out"), "1\n");
}
