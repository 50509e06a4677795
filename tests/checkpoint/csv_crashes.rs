//! After any number of stops or `kill -9`s, `write_csv` has written its header and each row once.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::support::{number, run, test_process};
use crate::{Desk, Fuse, checkpoints, effort};

#[derive(Serialize, Deserialize)]
struct Row {
    id: u32,
    note: String,
}

#[test]
#[ignore = "the test below runs it, as its process"]
fn process() {
    let (Some(last), records) = (number("DIE_AT_RECORD"), AtomicUsize::new(0)) else { return };
    let job = dataflow::dataflow! {
        #![checkpoint("checkpoints", every = 1ms)]
        csv::<Row>("in.csv")
            -> inspect(|_| {
                if records.fetch_add(1, SeqCst) == last {
                    eprintln!("now");
                }
                std::thread::sleep(Duration::from_micros(300));
            })
            -> write_csv("out.csv")
    };
    job.batch_limit(4).run().unwrap();
    eprintln!("collected nothing");
}

#[test]
fn rows_and_the_header_survive_kills() {
    let (desk, mut rng, mut kills) = (Desk::new(), fastrand::Rng::with_seed(1), 0);
    let rows: String = (0..600).map(|id| format!("{id},\"two\nlines\"\n")).collect();
    desk.with("in.csv", format!("\u{feff}id,note\n{rows}"));
    let attempt = |last: usize| {
        run(test_process("csv_crashes::process", &desk).env("DIE_AT_RECORD", last.to_string()))
    };
    // The first dies before it has written the header.
    let mut last = 0;
    while attempt(last).is_none() {
        kills += 1;
        let is_enough =
            kills >= effort(8, 60) && !checkpoints(&desk.path("checkpoints")).is_empty();
        last = if is_enough { usize::MAX } else { rng.usize(0..40 + kills) };
    }
    assert!(kills > 0);
    assert_eq!(desk.read("out.csv"), format!("id,note\n{rows}"));
}

#[test]
fn maps_keep_their_columns_when_the_job_resumes() {
    let desk = Desk::new();
    let (output, folder) = (desk.path("out.csv"), desk.path("state"));
    let sparse = |id: u32| {
        let names = ["=a", "b", "c"].into_iter().zip(0..);
        BTreeMap::from_iter(
            names.filter(|(_, at)| id == 0 || id % 3 == *at).map(|(name, _)| (name, id)),
        )
    };
    for records in [1, 2, 3, usize::MAX] {
        let fuse = Fuse::after(records);
        let job = dataflow::dataflow! {
            #![checkpoint(folder)]
            iter(0..40) -> inspect(|_| fuse.burn()) -> map(sparse) -> write_csv(output)
        };
        job.batch_limit(1).stop_on(fuse.blown.notified()).run().unwrap();
        assert_eq!(desk.read("out.csv").contains("39"), records == usize::MAX);
    }
    let row = |id: usize| format!("{}{id}{}\n", ",".repeat(id % 3), ",".repeat(2 - id % 3));
    assert_eq!(
        desk.read("out.csv"),
        format!("'=a,b,c\n0,0,0\n{}", String::from_iter((1..40).map(row)))
    );
}
