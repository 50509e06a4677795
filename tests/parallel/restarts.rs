//! With checkpoints, a cluster outlives the loss of any process.

use std::fs;
use std::process::Child;
use std::time::Duration;

use dataflow::{Cluster, ErrorKind, dataflow};

use crate::cluster::{command, hosts};
use crate::effort::effort;
use crate::support::eventually;

const LINES: u64 = 6000;

#[test]
#[ignore = "the test below runs it, as its processes"]
fn member() {
    let Ok(cluster) = Cluster::from_env() else { return };
    loop {
        let job = dataflow! {
            #![parallel(2)]
            #![checkpoint("state", every = 20ms)]
            files("*.in")
                -> parse::<u64>
                -> key_by(|n| *n % 10)
                -> count
                -> map(|(key, count)| format!("{key} {count}"))
                -> inspect(|_| std::thread::sleep(Duration::from_micros(500)))
                -> write("out")
        };
        match job.batch_limit(10).cluster(cluster.clone()).run() {
            Err(error) if error.kind() == ErrorKind::ProcessLost => continue,
            outcome => return outcome.unwrap(),
        }
    }
}

/// Kills its processes when the test ends, however it does.
struct Members(Vec<Child>);

impl Drop for Members {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.kill().and_then(|()| child.wait())));
    }
}

#[test]
fn the_others_wait_for_a_restart_and_nothing_is_lost_or_doubled() {
    let (folder, hosts) = (tempfile::tempdir().unwrap(), hosts(3));
    for file in 0..6 {
        let lines = (file..LINES).step_by(6).map(|n| format!("{n}\n"));
        fs::write(folder.path().join(format!("{file}.in")), String::from_iter(lines)).unwrap();
    }
    let start = |process| {
        command("restarts::member", &hosts, process).current_dir(&folder).spawn().unwrap()
    };
    let written = || fs::read_to_string(folder.path().join("out")).unwrap_or_default();
    let (mut members, kills) = (Members((0..3).map(start).collect()), effort(3, 9));
    for kill in 1..=kills {
        let lines = LINES as usize * kill / (2 * kills);
        eventually(|| (written().lines().count() > lines).then_some(()));
        let victim = &mut members.0[kill % 3];
        victim.kill().and_then(|()| victim.wait()).unwrap();
        *victim = start(kill % 3);
    }
    for member in &mut members.0 {
        let said = std::io::read_to_string(member.stderr.take().unwrap()).unwrap();
        assert!(member.wait().unwrap().success(), "{said}");
    }
    let mut found = Vec::from_iter(written().lines().map(String::from));
    let mut expected = Vec::from_iter((0..LINES).map(|n| format!("{} {}", n % 10, n / 10 + 1)));
    found.sort();
    expected.sort();
    assert!(found == expected, "{} lines", found.len());
}
