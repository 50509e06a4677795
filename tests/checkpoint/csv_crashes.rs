//! After any number of `kill -9`s, `write_csv` has written its header and each row once.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::crashes::{number, run, test_process};
use crate::{Desk, checkpoints, effort};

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
