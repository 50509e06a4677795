//! Checkpoints on `s3://`: kills, outages, clusters and rivals.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::Duration;

use dataflow::dataflow;

use crate::every_step::{Calm, EMBEDDED};
use crate::s3::Server;
use crate::support::{Desk, number, run, test_process, watch};

const PLACE: &str = "s3://bucket/jobs/one";

static CALM: LazyLock<Calm> = LazyLock::new(|| Calm::new(900, true));

fn command(server: &Server, desk: &Desk, workers: usize) -> Command {
    let mut command = crate::every_step::command(desk, workers);
    command.envs(server.environment()).env_remove("AWS_SESSION_TOKEN").env("PLACE", PLACE);
    command
}

fn wait_until(holds: impl Fn() -> bool) {
    while !holds() {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Starts a slow job, and waits until it has saved a checkpoint.
fn start_saving(server: &Server, desk: &Desk) -> Child {
    let before = server.keys("jobs/one/checkpoint-");
    let job = command(server, desk, 2).env("SLOW", "1").spawn().unwrap();
    wait_until(|| server.keys("jobs/one/checkpoint-") != before);
    job
}

fn manifests(server: &Server) -> usize {
    server.keys("jobs/one/checkpoint-").len()
}

#[test]
fn a_job_survives_kills_during_uploads_and_compaction_with_any_workers() {
    let (server, desk, mut rng) = (Server::start(), CALM.prepared(), fastrand::Rng::with_seed(1));
    for _ in 0..14 {
        let mut doomed = command(&server, &desk, rng.usize(..3));
        let (moment, count) = if rng.bool() { ("DIE_AT_STEP", 40) } else { ("DIE_AT_RECORD", 150) };
        run(doomed.env("SLOW", "1").env(moment, rng.usize(..count).to_string()));
    }
    let collected = run(&mut command(&server, &desk, EMBEDDED)).unwrap();
    CALM.assert_same(&desk, &collected, false);
    assert!(manifests(&server) <= 2 && !desk.path("checkpoints").exists());
    assert!((1..20).contains(&server.keys("jobs/one/state-").len()));
}

#[test]
fn a_job_rides_out_an_outage_and_is_killed_in_another() {
    let (server, desk) = (Server::start(), CALM.prepared());
    for is_killed in [true, false] {
        let mut job = start_saving(&server, &desk);
        let refused = server.link.refused();
        server.link.cut();
        wait_until(|| server.link.refused() > refused + 2);
        if is_killed {
            job.kill().unwrap();
        }
        server.link.restore();
        if !is_killed {
            CALM.assert_same(&desk, &watch(&mut job).unwrap(), false);
        }
        job.wait().unwrap();
    }
}

#[test]
fn a_server_whose_disk_fills_during_an_upload_loses_nothing() {
    let (server, desk) = (Server::start(), CALM.prepared());
    for is_killed in [true, false] {
        let mut job = start_saving(&server, &desk);
        server.limit_files("1000");
        let mut said = BufReader::new(job.stderr.take().unwrap()).lines().map(Result::unwrap);
        let warning = said.next().unwrap();
        assert!(warning.contains("will try again: the server answers 5"), "{warning}");
        if is_killed {
            job.kill().unwrap();
        }
        server.limit_files("unlimited");
        if !is_killed {
            CALM.assert_same(&desk, &said.last().unwrap(), false);
        }
        job.wait().unwrap();
    }
}

#[test]
fn a_bucket_at_its_quota_is_an_error_that_leaves_the_last_checkpoint() {
    let (server, desk) = (Server::start(), CALM.prepared());
    assert_eq!(run(command(&server, &desk, 2).env("SLOW", "1").env("DIE_AT_STEP", "20")), None);
    server.set_quota(1000);
    let said = String::from_utf8(command(&server, &desk, 2).output().unwrap().stderr).unwrap();
    assert!(said.starts_with("failed: ") && said.contains("quota exceeded"), "{said}");
    assert!(manifests(&server) > 0);
    server.set_quota(0);
    CALM.assert_same(&desk, &run(&mut command(&server, &desk, EMBEDDED)).unwrap(), false);
}

/// Its state is too large to travel inside the manifest.
#[test]
#[ignore = "the test below runs it, as its processes"]
fn many_keys() {
    let Ok(cluster) = dataflow::Cluster::from_env() else { return };
    let job = dataflow! {
        #![parallel(1)]
        #![checkpoint(PLACE)]
        iter(0..100_000u64)
            -> key_by(|n| *n)
            -> count
            -> key_by(|_| ())
            -> window(all)
            -> count
            -> collect
    };
    eprintln!("{:?}", job.cluster(cluster).run().map_err(|error| error.to_string()));
}

#[test]
fn each_process_of_a_cluster_writes_its_own_parts() {
    let (server, desk) = (Server::start(), Desk::new());
    let start = |secret: &str| {
        let hosts = crate::cluster::hosts(2);
        let members = [0, 1].map(|index| {
            let mut command = test_process("checkpoints::many_keys", &desk);
            command.envs(server.environment()).env_remove("AWS_SESSION_TOKEN");
            command.env("DATAFLOW_HOSTS", &hosts).env("DATAFLOW_PROCESS", index.to_string());
            command.envs((index == 1).then_some(("AWS_SECRET_ACCESS_KEY", secret)));
            command.env("DATAFLOW_SECRET", "a secret for the tests alone").spawn().unwrap()
        });
        let [first, _] = members.map(|member| member.wait_with_output().unwrap().stderr);
        String::from_utf8(first).unwrap()
    };
    let said = start("not the secret");
    assert!(said.contains("cannot save a checkpoint") && said.contains("in process 1"), "{said}");
    assert_eq!(start(crate::s3::SECRET), "Ok([((), 100000)])\n");
}

/// Sums the ticks below `TICKS`.
#[test]
#[ignore = "the test below runs it, as its process"]
fn ticking() {
    let Some(ticks) = number("TICKS") else { return };
    let job = dataflow! {
        #![checkpoint(PLACE, every = 300ms)]
        interval(2ms)
            -> inspect(|&tick|
                if tick == 400 {
                    eprintln!("running")
                }
            )
            -> take(ticks)
            -> window(all)
            -> sum(|tick| *tick)
            -> collect
    };
    eprintln!("{:?}", job.run().map_err(|error| error.to_string()));
}

#[test]
fn a_second_job_takes_the_place_over_and_the_first_fails() {
    let (server, desk) = (Server::start(), Desk::new());
    let start = || {
        let mut command = test_process("checkpoints::ticking", &desk);
        command.envs(server.environment()).env_remove("AWS_SESSION_TOKEN").env("TICKS", "4000");
        command
    };
    let mut first = start().spawn().unwrap();
    let mut said = BufReader::new(first.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(said.next().unwrap(), "running");
    // It loses if the first saves at the very moment at which it starts.
    let attempts =
        std::iter::repeat_with(|| String::from_utf8(start().output().unwrap().stderr).unwrap());
    let second = attempts.take(20).find(|said| !said.contains("taken that place over")).unwrap();
    assert!(second.ends_with("Ok([7998000])\n"), "{second}");
    let last = said.last().unwrap();
    assert!(last.contains("another job has taken that place over"), "{last}");
    first.wait().unwrap();
}
