//! `multiline = |line| …`.

use dataflow::dataflow;

use crate::{Folder, running};

const TRACE: &str = "  stray\nERROR a\r\n  at b\n\n  at c\nINFO d\nERROR e\n  at f";

fn starts(line: &str) -> bool {
    line.starts_with(char::is_uppercase)
}

#[test]
fn lines_are_joined_to_the_record_that_they_go_on() {
    for limit in [1, 2, 1000] {
        let job = dataflow! {
            let records = reader(
                "trace",
                TRACE.as_bytes(),
                multiline = |line| line.starts_with(char::is_uppercase)
            );
            records -> collect;
            records -> contains("at c") -> parse::<u8>(errors = bad) -> for_each(drop);
            bad -> filter_map(|bad| bad.line) -> collect
        };
        let (records, lines) = job.batch_limit(limit).run().unwrap();
        assert_eq!(records, ["  stray", "ERROR a\n  at b\n\n  at c", "INFO d", "ERROR e\n  at f"]);
        assert_eq!(lines, [2]);
    }
}

#[test]
fn a_record_that_is_too_long_is_bad() {
    let job = dataflow! {
        reader("trace", TRACE.as_bytes(), max_line = 15, multiline = starts, errors = bad)
            -> collect;
        bad -> filter_map(|bad| bad.line) -> collect
    };
    let (records, bad) = job.run().unwrap();
    assert_eq!((records.len(), bad), (3, vec![2]));
}

#[test]
fn a_quiet_record_is_let_go() {
    let folder = Folder::new();
    folder.append("app.log", "ERROR a\n  at b\n");
    let logs = folder.path("");
    let mut job = running!(files(logs, watch = true, multiline = starts));
    assert_eq!(job.1.one(), "ERROR a\n  at b");
    job.expect_no_more();
}

#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[test]
fn a_stop_splits_no_record() {
    let (folder, records) =
        (Folder::new(), Vec::from_iter((0..40).map(|n| format!("E{n}{}", "\n at".repeat(n * 9)))));
    folder.append("log", records.join("\n"));
    let run = || {
        let stop = tokio::sync::Notify::new();
        let job = dataflow! {
            #![parallel(2)]
            #![checkpoint(folder.path("state"))]
            file(folder.path("log"), multiline = starts)
                -> inspect(|_| stop.notify_one())
                -> collect
        };
        job.batch_limit(7).stop_on(stop.notified()).run().unwrap()
    };
    assert_eq!(crate::support::eventually(|| Some(run()).filter(|all| all.len() >= 40)), records);
}
