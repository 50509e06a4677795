//! Each row arrives once, whatever is interrupted.

use std::time::Duration;

use dataflow::dataflow;

use crate::kills::{self, RECORDS, given};
use crate::proxy::Proxy;
use crate::server::{Server, url};

/// It has no key, so that it would show a row twice.
const TABLE: &str = "create table t (n int8)";
const INSERT: &str = "insert into t values ($1)";

fn assert_each_once(server: &Server) {
    kills::assert_each_once(server.query("select n from t").lines().map(|n| n.parse().unwrap()));
}

#[test]
#[ignore = "the job that is killed"]
fn job() {
    let (url, saved) = (given("URL"), given("SAVED"));
    kills::run(dataflow! {
        #![parallel(kills::workers())]
        #![checkpoint(saved, every = 5ms)]
        iter(0..RECORDS)
            -> inspect(|_| kills::pace())
            -> key_by(|n| *n)
            -> count
            -> postgres(url, INSERT, |(n, _)| n)
    });
}

fn kill(server: &Server, processes: usize, kills: usize) {
    kills::through_kills("once::job", processes, kills, |command| {
        command.env("URL", server.url()).env("SAVED", server.path("saved"));
    });
}

#[test]
fn through_kills_of_the_job() {
    for (processes, kills) in [(1, 40), (2, 6)] {
        let server = Server::start(TABLE);
        assert_eq!(server.query("show max_prepared_transactions"), "0");
        kill(&server, processes, kills);
        assert_each_once(&server);
        let ids: usize = server.query("select count(*) from dataflow_commits").parse().unwrap();
        assert!(ids <= kills + 1, "{ids}");
    }
}

#[test]
fn through_restarts_of_the_server() {
    let server = Server::start(TABLE);
    let (url, saved) = (server.url(), server.path("saved"));
    let (senders, receivers): (Vec<_>, Vec<_>) =
        (0..2).map(|_| tokio::sync::mpsc::channel(8)).unzip();
    let [even, odd] = receivers.try_into().unwrap();
    let jobs = [
        dataflow! { channel(even) -> postgres(url, INSERT, |n| n) }.spawn(),
        dataflow! {
            #![checkpoint(saved, every = 5ms)]
            channel(odd, replay = false) -> postgres(url, INSERT, |n| n)
        }
        .spawn(),
    ];
    std::thread::scope(|scope| {
        let mut modes = ["immediate", "fast"].into_iter().cycle();
        let mut restart = None::<std::thread::ScopedJoinHandle<'_, ()>>;
        for n in 0..RECORDS {
            senders[n as usize % 2].blocking_send(n).unwrap();
            if n % 5000 == 2500 {
                restart.take().into_iter().for_each(|last| last.join().unwrap());
                let (server, mode) = (&server, modes.next().unwrap());
                restart = Some(scope.spawn(move || server.restart(mode)));
            }
            if n % 100 == 0 {
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    });
    drop(senders);
    jobs.into_iter().for_each(|job| job.join().unwrap());
    assert_each_once(&server);
}

#[test]
fn when_the_answer_to_a_commit_is_lost() {
    let server = Server::start(TABLE);
    let link = Proxy::new(server.port);
    link.lose_answer_to(b"\x0bcommit\0");
    dataflow! { iter(0..RECORDS) -> postgres(url(link.port), INSERT, |n| n) }.run().unwrap();
    assert_eq!(link.refused(), 1);
    assert_each_once(&server);
}

#[test]
fn a_refused_row_is_in_no_checkpoint() {
    for rule in ["n int8 check (n >= 0)", "n int8 unique deferrable initially deferred"] {
        let server = Server::start(&format!("create table t ({rule})"));
        let bad = if rule.contains("check") { -1 } else { 5 };
        let run = |skips: bool| {
            let rows = (0..20_000).chain([bad]).chain(20_000..RECORDS as i64).enumerate();
            let job = dataflow! {
                #![checkpoint(server.path("saved"), every = 5ms)]
                iter(rows)
                    -> filter(move |&(at, _)| !skips || at != 20_000)
                    -> postgres(server.url(), INSERT, |(_, n)| n)
            };
            job.run()
        };
        for _ in 0..2 {
            let error = run(false).unwrap_err();
            assert!(
                error.message().contains("violates")
                    && error.message().contains(&format!("({bad})")),
                "{error}"
            );
        }
        run(true).unwrap();
        assert_each_once(&server);
    }
}
