//! Logs that are rotated while the job runs.

use std::fs::{self, File};
use std::io::Write;
use std::sync::mpsc;

use dataflow::dataflow;

use crate::support::{assert_fails, assert_mentions, eventually};
use crate::{Folder, Running, numbered, running};

/// A log is followed alike whether it is named, matched, or matched together with its rotated files.
fn each_way(test: impl Fn(&Folder, &dyn Fn() -> Running) + Sync) {
    let way = |pattern: &str| {
        let folder = Folder::new();
        test(&folder, &|| match (pattern, folder.path(pattern)) {
            ("app.log", path) => running!(file(path, follow = true)),
            (_, pattern) => running!(files(pattern, watch = true)),
        });
    };
    std::thread::scope(|scope| {
        ["app.log", "*.log", "*"].map(|it| drop(scope.spawn(move || way(it))))
    });
}

#[test]
fn a_log_is_waited_for_and_read_once_through_every_kind_of_rotation() {
    each_way(|folder, start| {
        let mut job = start();
        folder.append("app.log", numbered(0..10));
        job.expect(0..10);
        for (first, rotated) in
            (10..).step_by(20).zip(["app.log.1", "app.log-20270101", "app-2027-01-02.log"])
        {
            folder.append("app.log", numbered(first..first + 10));
            match first {
                30 => folder.copy_and_truncate("app.log", rotated),
                _ => folder.rename("app.log", rotated),
            }
            folder.append("app.log", numbered(first + 10..first + 20));
            job.expect(first..first + 20);
            if cfg!(feature = "compression") {
                folder.compress(rotated);
            }
        }
        folder.append("app.log", numbered(70..71));
        job.expect(70..71);
        job.expect_no_more();
    });
}

#[test]
fn a_second_writer_may_add_to_the_renamed_log() {
    each_way(|folder, start| {
        folder.append("app.log", numbered(0..1));
        let mut job = start();
        job.expect(0..1);
        let mut second = File::options().append(true).open(folder.path("app.log")).unwrap();
        folder.rename("app.log", "app.log.1");
        folder.append("app.log", numbered(1..2));
        job.expect(1..2);
        second.write_all(numbered(2..3).as_bytes()).unwrap();
        job.expect(2..3);
        folder.remove("app.log.1");
        second.write_all(numbered(3..4).as_bytes()).unwrap();
        job.expect(3..4);
        job.expect_no_more();
    });
}

/// Has a sink block at the first of many lines while `rotate` runs. Bad records are sent as text.
fn blocked_during(folder: &Folder, rotate: impl FnOnce()) -> Running {
    folder.append("app.log", numbered(0..5000));
    let (log, (gate, waits)) = (folder.path("app.log"), mpsc::sync_channel(0));
    let job = running! {
        let lines = file(log, follow = true, errors = lost)
            -> inspect(move |line| if *line == "line 0" { [(); 2].iter().for_each(|()| gate.send(()).unwrap()) })
            -> map(String::from);
        lines | (lost -> map(|bad| bad.to_string()))
    };
    waits.recv().unwrap();
    rotate();
    waits.recv().unwrap();
    job
}

#[test]
fn rotations_while_a_sink_blocks_lose_nothing() {
    for rotate in [Folder::rename, Folder::copy_and_truncate] {
        let folder = Folder::new();
        let mut job = blocked_during(&folder, || {
            rotate(&folder, "app.log", "app.log.1");
            folder.append("app.log", numbered(5000..6000));
            folder.rename("app.log.1", "app.log.2");
            rotate(&folder, "app.log", "app.log.1");
            folder.append("app.log", numbered(6000..12000));
        });
        job.expect(0..12000);
        job.expect_no_more();
    }
}

#[test]
fn bytes_that_are_truncated_away_are_reported_and_tear_no_line() {
    let folder = Folder::new();
    let mut job = blocked_during(&folder, || fs::write(folder.path("app.log"), "new\n").unwrap());
    let mut read = 0;
    let loss = loop {
        match job.1.one() {
            line if line == format!("line {read}") => read += 1,
            other => break other,
        }
    };
    let lost = numbered(0..5000).len() - 4096;
    assert_mentions(loss, &["app.log", &format!("at least {lost} bytes")]);
    assert_eq!(job.1.one(), "new");
}

#[test]
fn the_zeros_of_an_earlier_truncation_are_dropped() {
    each_way(|folder, start| {
        folder.append("app.log", "\0".repeat(10_000) + &numbered(0..2));
        start().expect(0..2);
        let lines = dataflow! { file(folder.path("app.log")) -> collect }.run().unwrap();
        assert_eq!(lines, ["line 0", "line 1"]);
    });
}

#[test]
fn new_files_are_found_in_new_folders_and_known_under_any_name() {
    let folder = Folder::new();
    let pattern = folder.path("logs/**/*.log");
    let mut job = running!(files(pattern, watch = true));
    for name in ["logs/a.log", "logs/2027/01/b.log", "logs/c.log"] {
        // Files that say the same are still different files.
        folder.append(name, numbered(0..3));
        job.expect(0..3);
    }
    folder.rename("logs/a.log", "logs/2027/other.log");
    folder.append("logs/2027/other.log", numbered(3..4));
    job.expect(3..4);
    folder.remove("logs/c.log");
    folder.append("logs/d.log", numbered(0..5));
    job.expect(0..5);
    job.expect_no_more();
}

#[test]
fn rotated_files_are_read_oldest_first_if_the_pattern_names_them() {
    let folder = Folder::new();
    for (name, first) in [("app.log", 30), ("app.log.1", 20), ("app.log.2", 10), ("app.log.10", 0)]
    {
        folder.append(name, numbered(first..first + 10));
    }
    for (pattern, first) in [("app.log*", 0), ("*.log", 30)] {
        let pattern = folder.path(pattern);
        let mut job = running!(files(pattern, watch = true));
        job.expect(first..40);
        job.expect_no_more();
    }
}

#[test]
fn a_finished_file_holds_no_time_back_and_its_log_may_go_on() {
    let folder = Folder::new();
    folder.append("old.log.1", "1000\n");
    folder.append("new.log", "2000\n61000\n");
    let logs = folder.path("");
    let mut job = running! {
        files(logs, watch = true) -> parse::<i64> -> timestamps(|time| *time)
            -> window(tumbling(1min), late = drop) -> count -> map(|(_, count)| count.to_string())
    };
    assert_eq!(job.1.one(), "2");
    folder.append("old.log", "62000\n121000\n");
    eventually(|| (job.0.metrics().inputs[0].records == 5).then_some(()));
    folder.append("new.log", "122000\n");
    assert_eq!(job.1.one(), "2");
}

#[test]
fn from_the_end_needs_a_log_that_is_followed() {
    let job = dataflow! { files("*.log", from = end) -> print };
    assert_fails(job.run(), &["`from = end`", "`watch = true`"]);
}

#[cfg(unix)]
#[test]
fn thousands_of_files_need_few_descriptors() {
    const FILES: usize = 1500;
    let Some(logs) = std::env::var_os("MANY_LOGS").map(std::path::PathBuf::from) else {
        let folder = Folder::new();
        (0..FILES).for_each(|file| folder.append(&format!("{file}.log"), numbered(0..2)));
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", r#"ulimit -n 1024 && exec "$0" thousands_of_files"#]);
        let output = limited
            .arg(std::env::current_exe().unwrap())
            .env("MANY_LOGS", folder.path(""))
            .output()
            .unwrap();
        return assert!(output.status.success(), "{output:?}");
    };
    let job = dataflow! {
        union(for n in 0..FILES { file(logs.join(format!("{n}.log"))) }) | files(logs, watch = true)
            -> take(4 * FILES)
            -> window(all)
            -> count
            -> collect
    };
    assert_eq!(job.run().unwrap(), [4 * FILES as u64]);
}

#[cfg(not(feature = "compression"))]
#[test]
fn a_compressed_file_names_the_feature_that_it_needs() {
    let folder = Folder::new();
    folder.append("app.log", "1\n");
    folder.compress("app.log");
    assert_fails(
        dataflow! { file(folder.path("app.log.gz")) -> print }.run(),
        &["--features compression"],
    );
}

#[cfg(not(feature = "s3"))]
#[test]
fn a_url_names_the_feature_that_it_needs() {
    assert_fails(dataflow! { files("s3://bucket/logs") -> print }.run(), &["--features s3"]);
}

#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[test]
#[ignore = "it waits for ten seconds, so .ci/checks/logs runs it"]
fn a_cluster_watches_in_its_first_process() {
    crate::cluster::pass_on_three_processes("watching::in_a_cluster");
}

#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[test]
#[ignore = "a process of a cluster"]
fn in_a_cluster() {
    let (folder, hosts) = (Folder::new(), std::env::var("DATAFLOW_HOSTS").unwrap());
    let logs = std::env::temp_dir().join(format!("dataflow-logs-{}", hosts.replace(':', "-")));
    let (sender, lines) = crate::support::output();
    let job = dataflow! {
        #![parallel(2)]
        #![checkpoint(folder.path("state"), every = 10ms)]
        files(logs, watch = true)
            -> key_by(|line| *line)
            -> count
            -> map(|(line, count)| format!("{line} {count}"))
            -> send(sender)
    };
    let mut job = Running(job.cluster(dataflow::Cluster::from_env().unwrap()).spawn(), lines);
    if crate::cluster::process() > 0 {
        return job.0.join().unwrap();
    }
    let size = |job: &Running| job.0.metrics().checkpoint.map_or(0, |last| last.bytes);
    // The logs end, are forgotten, and come again.
    for round in 0..2 {
        (0..20).for_each(|log| folder.append(&format!("new/{log}.log.1"), "line\n"));
        fs::rename(folder.path("new"), &logs).unwrap();
        (1..=20).for_each(|count| job.expect(20 * round + count..20 * round + count + 1));
        eventually(|| (size(&job) > 3000).then_some(()));
        fs::remove_dir_all(&logs).unwrap();
        eventually(|| (size(&job) < 1000).then_some(()));
    }
    job.expect_no_more();
}
