//! State is never misread or silently dropped, and a fault in the folder loses nothing.

use std::fs;

use dataflow::dataflow;

use crate::{Desk, Fuse, checkpoints};

const EVENTS: &str = "1,a\n2,b\n3,a\n4,b\n5,a\n6,b\n7,a\n8,b\n9,a\n";

/// Runs these steps on the events of a desk, and stops after so many.
macro_rules! run {
    ($desk:ident, $records:expr, $($steps:tt)*) => {{
        let fuse = Fuse::after($records);
        let job = dataflow! {
            #![checkpoint($desk.path("state"), every = 1h)]
            file($desk.path("in")) -> inspect(|_| fuse.burn()) -> fields::<(i64, &str)>(b',') -> timestamps(|e| e.0)
                -> $($steps)* -> write($desk.path("out"))
        };
        job.batch_limit(1).stop_on(fuse.blown.notified()).run().map_err(|error| error.to_string())
    }};
}

fn count(desk: &Desk, records: usize) -> Result<(), String> {
    run!(desk, records, key_by(|e| e.1) -> window(tumbling(4ms), late = drop) -> count -> map(|(key, _, n)| format!("{key}{n}")))
}

const COUNTS: &str = "a2\nb1\nb2\na2\nb1\na1\n";

/// A job that has been stopped with its first window written and its second open.
fn halfway() -> Desk {
    let desk = Desk::new();
    // A stop takes effect a little later, so the rest is added afterwards.
    desk.with("in", &EVENTS[..20]);
    count(&desk, 5).unwrap();
    assert_eq!(desk.read("out"), "a2\nb1\n");
    desk.with("in", EVENTS);
    desk
}

#[track_caller]
fn assert_refused(result: Result<(), String>, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert!(phrases.iter().all(|phrase| error.contains(phrase)), "{error}");
    assert!(
        error.contains("To keep") || error.contains("To go on") || error.contains("backup"),
        "{error}"
    );
}

#[test]
fn a_stateless_step_and_another_layout_keep_the_checkpoint() {
    let desk = halfway();
    run!(desk, 99, filter(|_| true) -> map(|event| event) -> key_by(|(_, key)| *key)
        -> window(tumbling(std::time::Duration::from_millis(4)), late = drop) -> count
        -> inspect(|_| {}) -> map(|(key, _, n)| format!("{key}{n}")))
    .unwrap();
    assert_eq!(desk.read("out"), COUNTS);
}

#[test]
fn another_window_key_or_step_is_refused_and_harms_nothing() {
    let desk = halfway();
    assert_refused(
        run!(desk, 99, key_by(|e| e.1) -> window(tumbling(5ms), late = drop) -> count),
        &["windows of 4ms", "windows of 5ms", "refusals.rs"],
    );
    assert_refused(
        run!(desk, 99, key_by(|e| e.0) -> window(tumbling(4ms), late = drop) -> count),
        &["in a key", "expected i64", "--drop count-"],
    );
    assert_refused(run!(desk, 99, take(9)), &["nothing claims the state", "count", "--drop"]);
    count(&desk, 99).unwrap();
    assert_eq!(desk.read("out"), COUNTS);
}

#[test]
fn a_replaced_or_shortened_file_is_refused() {
    let desk = halfway();
    desk.with("in", EVENTS.replace('b', "c"));
    assert_refused(count(&desk, 99), &["in is not as it was", "replaced"]);
    desk.with("in", "1,a\n");
    assert_refused(count(&desk, 99), &["shortened to 4 bytes, after 20 were read"]);
    desk.with("in", EVENTS);
    desk.with("out", "a2\n");
    assert_refused(count(&desk, 99), &["has 3 bytes, but 6 had been written"]);
}

#[test]
fn a_damaged_checkpoint_falls_back_to_the_one_before() {
    let desk = halfway();
    count(&desk, 1).unwrap();
    let [older, newest] = &checkpoints(&desk.path("state"))[..] else { panic!("two are kept") };
    let whole = fs::read(newest).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    fs::write(newest, flipped).unwrap();
    let good = fs::read(older).unwrap();

    fs::write(older, &good[..good.len() - 1]).unwrap();
    assert_refused(count(&desk, 99), &["every checkpoint in it is damaged"]);
    fs::write(older, good).unwrap();
    count(&desk, 99).unwrap();
    assert_eq!(desk.read("out"), COUNTS);
    assert!(older.exists() && !newest.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_leaves_the_last_checkpoint() {
    let desk = halfway();
    std::os::unix::fs::symlink("/dev/full", desk.path("state/partial")).unwrap();
    let error = count(&desk, 99).unwrap_err();
    assert!(
        error.contains("cannot save a checkpoint") && error.contains("No space left"),
        "{error}"
    );
    count(&desk, 99).unwrap();
    assert_eq!(desk.read("out"), COUNTS);
}

#[test]
fn two_jobs_cannot_share_a_folder() {
    let desk = Desk::new();
    let job = || {
        dataflow! {
            #![checkpoint(desk.path("state"))]
            interval(1h) -> for_each(drop)
        }
    };
    let first = job().spawn();
    while first.metrics().steps[0].records_out == 0 {
        std::thread::yield_now();
    }
    assert!(job().run().unwrap_err().to_string().contains("another job is using that folder"));
    first.cancel();
    first.join().unwrap();
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_read_again_must_say_so() {
    let desk = Desk::new();
    let error = dataflow! {
        #![checkpoint(desk.path("state"))]
        file("/dev/null") -> collect
    }
    .run()
    .unwrap_err();
    assert!(error.to_string().contains("replay = false"), "{error}");
    let job = dataflow! {
        #![checkpoint(desk.path("state"))]
        file("/dev/null", replay = false) -> collect
    };
    assert_eq!(job.run().unwrap(), [""; 0]);
}

/// Between its fork and its exec, a child holds a copy of every open file.
#[test]
fn a_child_that_is_being_started_does_not_keep_the_folder_locked() {
    let desk = Desk::new();
    let run = || {
        dataflow! {
            #![checkpoint(desk.path("state"))]
            elements(1) -> for_each(drop)
        }
        .run()
    };
    std::thread::scope(|scope| {
        let runs = scope.spawn(|| (0..300).try_for_each(|_| run()));
        while !runs.is_finished() {
            std::process::Command::new(desk.path("no such program")).spawn().unwrap_err();
        }
        runs.join().unwrap().unwrap();
    });
}
