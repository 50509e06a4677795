//! `write_files` and `parquet` on `s3://`.

use std::time::Duration;

use dataflow::dataflow;

use crate::kills::{self, RECORDS, given};
use crate::s3::{Server, passed};

#[test]
#[ignore = "a client"]
fn writes() {
    let saved = given("SAVED");
    kills::run(dataflow! {
        #![parallel(kills::workers())]
        #![checkpoint(saved, every = 5ms)]
        let numbers = iter(0..RECORDS)
            -> inspect(|_| kills::pace())
            -> key_by(|n| *n)
            -> count
            -> map(|(n, _)| n);
        numbers
            -> write_files(
                "s3://bucket/lines",
                path = |n| ["..", "odd"][*n as usize % 2],
                roll = 300ms
            );
        numbers -> write_files("s3://bucket/table/", roll = 300ms, format = parquet);
    });
}

#[test]
#[ignore = "a client"]
fn reads() {
    for pattern in ["s3://bucket/table", "s3://bucket/tab*/*.parquet"] {
        kills::assert_each_once(dataflow! { parquet::<u64>(pattern) -> collect }.run().unwrap());
    }
    let error = dataflow! { parquet::<u64>("s3://bucket/none") -> collect }.run().unwrap_err();
    assert!(error.message().contains("s3://bucket/none: no file matches"), "{error}");
}

fn each_record_is_written_once(processes: usize, kills: usize) {
    let (server, saved) = (Server::start(), tempfile::tempdir().unwrap());
    let link = &server.link;
    std::thread::scope(|scope| {
        let jobs = scope.spawn(|| {
            kills::through_kills("parts::writes", processes, kills, |command| {
                command.envs(server.environment()).env("SAVED", saved.path());
            })
        });
        while !jobs.is_finished() {
            link.cut();
            std::thread::sleep(Duration::from_millis(100));
            link.restore();
            std::thread::sleep(Duration::from_millis(900));
        }
    });
    assert!(link.refused() > 0);
    let (staged, keys): (Vec<_>, _) =
        server.keys("lines/").into_iter().partition(|key| key.starts_with("lines/.staged/"));
    assert!(staged.is_empty() || processes > 1, "{staged:?}");
    assert!(keys.iter().all(|key| key.starts_with("lines/%2E./") || key.starts_with("lines/odd/")));
    let text = String::from_utf8(keys.iter().flat_map(|key| server.get(key)).collect()).unwrap();
    kills::assert_each_once(text.lines().map(|line| line.parse().unwrap()));
    passed(server.client("parts::reads").output().unwrap());
}

#[test]
fn parts_are_exactly_once_through_kills_and_outages() {
    each_record_is_written_once(1, 12);
}

#[test]
fn parts_are_exactly_once_in_a_cluster() {
    each_record_is_written_once(2, 4);
}

#[test]
fn a_job_that_waits_for_the_server_can_be_cancelled() {
    let server = Server::start();
    server.link.cut();
    passed(server.client("parts::is_cancelled").output().unwrap());
    assert!(server.link.refused() > 0);
}

#[test]
#[ignore = "a client"]
fn is_cancelled() {
    let job = dataflow! { elements(1) -> write_files("s3://bucket/out") }.spawn();
    std::thread::sleep(Duration::from_millis(500));
    job.cancel();
    job.join().unwrap();
}
