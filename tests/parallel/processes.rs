//! What the processes of a cluster do when one of them fails, dies, is told to stop or does not belong.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use dataflow::{Cluster, dataflow};

use crate::cluster::{command, hosts, process};
use crate::support::eventually;

/// A process of an endless, nearly idle job. `ACT` says what process 1 does once it has had work.
#[test]
#[ignore = "the other tests of this file run it, as their processes"]
fn member() {
    let Ok(cluster) = Cluster::from_env() else { return };
    let act = std::env::var("ACT").unwrap();
    let (stop, mut stopped) = tokio::sync::mpsc::unbounded_channel();
    let job = dataflow! {
        #![parallel(2)]
        interval(20ms)
            -> key_by(|tick| *tick)
            -> count
            -> inspect(|_| {
                eprintln!("working");
                match &*act {
                    "panic" if process() == 1 => panic!("out of order"),
                    "stop" if process() == 1 => drop(stop.send(())),
                    _ => {}
                }
            })
            -> for_each(drop)
    };
    let job = match &*act {
        "another job" => dataflow! {
            #![parallel(2)]
            interval(20ms) -> for_each(drop)
        },
        _ => job,
    };
    match job.cluster(cluster).stop_on(stopped.recv()).run() {
        Ok(()) => eprintln!("ended well"),
        Err(error) => eprintln!("ended with: {error}"),
    }
}

/// Kills its process when the test ends, however it does.
struct Member(Child);

impl Drop for Member {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Member {
    fn start(hosts: &str, index: usize, variables: &[(&str, &str)]) -> Self {
        let mut command = command("processes::member", hosts, index);
        Self(command.env("ACT", "nothing").envs(variables.iter().copied()).spawn().unwrap())
    }

    fn lines(&mut self) -> impl Iterator<Item = String> {
        BufReader::new(self.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap)
    }

    /// All that it says until it ends, but that it is working.
    fn last_words(&mut self) -> String {
        self.lines().filter(|line| line != "working").collect::<Vec<_>>().join("\n")
    }
}

fn start(act: &str) -> (String, [Member; 3]) {
    let hosts = hosts(3);
    (hosts.clone(), [0, 1, 2].map(|index| Member::start(&hosts, index, &[("ACT", act)])))
}

fn others_name_a_process_that_gets(signal: &str, victim: usize) {
    let (hosts, mut members) = start("nothing");
    assert_eq!(members[victim].lines().next().unwrap(), "working");
    let pid = members[victim].0.id();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {pid}")])
            .status()
            .unwrap()
            .success()
    );
    for other in (0..3).filter(|&other| other != victim) {
        let words = members[other].last_words();
        assert!(words.contains("ended with") && !words.contains("panicked"), "{words}");
        assert!(words.contains(hosts.split(',').nth(victim).unwrap()), "{words}");
    }
}

#[test]
fn a_killed_process_is_named() {
    others_name_a_process_that_gets("KILL", 2);
    others_name_a_process_that_gets("KILL", 0);
}

#[test]
#[ignore = "slow: .ci/checks/parallel runs it"]
fn a_frozen_process_is_named() {
    others_name_a_process_that_gets("STOP", 1);
}

#[test]
fn a_failure_in_one_process_ends_all() {
    for mut member in start("panic").1 {
        let words = member.last_words();
        assert!(words.contains("ended with") && words.contains("out of order"), "{words}");
    }
}

#[test]
fn any_process_can_stop_the_job() {
    for mut member in start("stop").1 {
        assert_eq!(member.last_words(), "ended well");
    }
}

#[test]
fn a_wrong_secret_another_job_and_a_stranger_are_refused_and_disturb_nobody() {
    let hosts = hosts(2);
    let mut first = Member::start(&hosts, 0, &[]);
    for (variable, cause) in [
        (("DATAFLOW_SECRET", "not the secret of this cluster"), "different secrets"),
        (("ACT", "another job"), "different jobs"),
    ] {
        let words = Member::start(&hosts, 1, &[variable]).last_words();
        assert!(words.contains("ended with") && words.contains(cause), "{words}");
    }
    let mut stranger = eventually(|| TcpStream::connect(hosts.split(',').next()?).ok());
    stranger.write_all("GET / HTTP/1.1\r\n".repeat(20).as_bytes()).unwrap();
    // The connection ends, by a close or a reset.
    drop(stranger.read_to_end(&mut Vec::new()));

    assert_eq!(Member::start(&hosts, 1, &[("ACT", "stop")]).last_words(), "ended well");
    let words = first.last_words();
    for part in ["different secrets", "different jobs", "cluster protocol", "ended well"] {
        assert!(words.contains(part), "{words}");
    }
}

#[test]
fn processes_whose_loops_differ_refuse_each_other() {
    let hosts = hosts(2);
    let [first, second] = [(0, ["a", "b"]), (1, ["a", "c"])].map(|(process, paths)| {
        let cluster = Cluster::new(hosts.split(','), process, "a secret for the tests alone");
        let job = dataflow! {
            #![parallel(1)]
            union(for path in paths { file(path) }) -> print
        };
        job.cluster(cluster.unwrap()).spawn()
    });
    let error = second.join().unwrap_err().to_string();
    assert!(error.contains("different jobs"), "{error}");
    first.cancel();
}
