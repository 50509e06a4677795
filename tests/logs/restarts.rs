//! Logs that are rotated while the job is down.

use std::fs;

use dataflow::dataflow;

use crate::support::{assert_fails, assert_mentions, eventually};
use crate::{Folder, Running, numbered, running};

fn start(folder: &Folder, pattern: &str) -> Running {
    let (state, path) = (folder.path("state"), folder.path("logs").join(pattern));
    fs::create_dir_all(folder.path("logs")).unwrap();
    let job = match pattern {
        "app.log" => running! {
            #![checkpoint(state, every = 10ms)]
            (file(path, follow = true, errors = lost) -> map(String::from)) | (lost -> map(|bad| bad.to_string()))
        },
        _ => running! {
            #![checkpoint(state, every = 10ms)]
            files(path, watch = true) -> map(String::from)
        },
    };
    await_checkpoint(&job);
    job
}

fn await_checkpoint(job: &Running) {
    let is_open =
        |metrics: &dataflow::Metrics| metrics.inputs[0].state != dataflow::InputState::Connecting;
    eventually(|| Some(job.0.metrics()).filter(is_open)?.checkpoint);
}

const PATTERNS: [&str; 3] = ["app.log", "*.log", "*"];

#[test]
fn the_rest_of_the_old_file_is_read_and_then_the_newer_ones() {
    for (pattern, rotate) in PATTERNS
        .map(|it| [(it, Folder::rename as fn(&_, &_, &_)), (it, Folder::copy_and_truncate)])
        .concat()
    {
        let folder = Folder::new();
        // Every file starts alike, for longer than the job compares at first.
        let write = |numbers| folder.append("logs/app.log", numbered(numbers));
        write(0..300);
        let mut job = start(&folder, pattern);
        job.expect(0..300);
        job.expect_no_more();

        write(300..310);
        rotate(&folder, "logs/app.log", "logs/app.log.2");
        [0..200, 310..600].into_iter().for_each(write);
        rotate(&folder, "logs/app.log", "logs/app.log.1");
        [0..200, 600..900].into_iter().for_each(write);
        if cfg!(feature = "compression") {
            folder.compress("logs/app.log.2");
        }
        let mut job = start(&folder, pattern);
        [300..310, 0..200, 310..600, 0..200, 600..900].into_iter().for_each(|it| job.expect(it));
        job.expect_no_more();
    }
}

#[test]
fn a_log_that_was_empty_or_absent_is_read_from_its_rotated_file() {
    for (pattern, exists) in PATTERNS.map(|it| [(it, true), (it, false)]).concat() {
        let folder = Folder::new();
        if exists {
            folder.append("logs/app.log", "");
        }
        start(&folder, pattern).expect_no_more();
        folder.append("logs/app.log.1", numbered(0..5));
        let mut job = start(&folder, pattern);
        job.expect(0..5);
        job.expect_no_more();
        folder.append("logs/app.log", numbered(5..6));
        let mut job = start(&folder, pattern);
        job.expect(5..6);
        job.expect_no_more();
    }
}

#[test]
fn a_file_that_was_deleted_unread_is_reported() {
    let folder = Folder::new();
    folder.append("logs/app.log", "line 0\nhalf a line");
    let mut job = start(&folder, "app.log");
    job.expect(0..1);
    job.expect_no_more();
    folder.remove("logs/app.log");
    folder.append("logs/app.log", numbered(1..2));
    let mut job = start(&folder, "app.log");
    assert_mentions(job.1.one(), &["app.log", "at least 11 bytes"]);
    job.expect(1..2);
    job.expect_no_more();
}

#[test]
fn from_the_end_skips_only_what_is_there_at_the_first_start() {
    let folder = Folder::new();
    let start = || {
        let (state, logs) = (folder.path("state"), folder.path("logs"));
        let job = running! {
            #![checkpoint(state, every = 10ms)]
            files(logs, watch = true, from = end) -> parse::<u8>(errors = bad) -> for_each(drop);
            bad -> map(|bad| format!("{} {}", bad.text.unwrap(), bad.line.unwrap() - 1))
        };
        await_checkpoint(&job);
        job
    };
    folder.append("logs/app.log.1", "older\n");
    folder.append("logs/app.log", "old\nold\nli");
    let mut job = start();
    folder.append("logs/app.log", "ne\n");
    job.expect(2..3);
    job.expect_no_more();
    folder.append("logs/new.log", "line\n");
    let mut job = start();
    job.expect(0..1);
    job.expect_no_more();
}

#[test]
fn a_deleted_file_leaves_the_checkpoint() {
    let folder = Folder::new();
    let job = start(&folder, "*");
    let size = || job.0.metrics().checkpoint.unwrap().bytes;
    (0..50).for_each(|file| folder.append(&format!("logs/{file}.log.1"), "line\n"));
    eventually(|| (size() > 5000).then_some(()));
    fs::remove_dir_all(folder.path("logs")).unwrap();
    eventually(|| (size() < 1000).then_some(()));
}

#[test]
fn a_log_that_was_read_without_following_goes_on_after_a_rotation() {
    let folder = Folder::new();
    folder.append("logs/app.log.1", "older\n");
    folder.append("logs/app.log", numbered(0..3000));
    let stop = tokio::sync::Notify::new();
    let first = dataflow! {
        #![checkpoint(folder.path("state"))]
        file(folder.path("logs/app.log")) -> for_each(|_| stop.notify_one())
    };
    first.batch_limit(1).stop_on(stop.notified()).run().unwrap();
    folder.rename("logs/app.log.1", "logs/app.log.2");
    folder.rename("logs/app.log", "logs/app.log.1");
    folder.append("logs/app.log", numbered(3000..3001));
    let mut job = start(&folder, "app.log");
    let next: u32 = job.1.one().strip_prefix("line ").unwrap().parse().unwrap();
    assert!(next > 0);
    job.expect(next + 1..3001);
    job.expect_no_more();
}

#[test]
fn a_job_cannot_stop_watching() {
    let folder = Folder::new();
    start(&folder, "*").expect_no_more();
    let job = dataflow! {
        #![checkpoint(folder.path("state"))]
        files(folder.path("logs/*")) -> for_each(drop)
    };
    assert_fails(job.run(), &["was read with `watch = true`"]);
}
