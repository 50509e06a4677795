//! Every stage runs on every worker, and the splits of a source go to every process.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use dataflow::{Cluster, dataflow};

use crate::cluster::{command, hosts};
use crate::file_of;
use crate::support::{assert_fails, assert_mentions};

#[test]
fn each_of_three_keyed_steps_is_shared() {
    let threads: [Mutex<HashSet<_>>; 3] = Default::default();
    let add = |step: usize, sum: u64, n: u64| {
        threads[step].lock().unwrap().insert(thread::current().id());
        sum + n
    };
    let job = dataflow! {
        #![parallel(3)]
        iter(0..1000u64)
            -> key_by(|n| *n % 500)
            -> window(all)
            -> fold(0, |sum, n| add(0, sum, n))
            -> key_by(|(key, _)| *key % 250)
            -> window(all)
            -> fold(0, |sum, (_, n)| add(1, sum, n))
            -> key_by(|(key, _)| *key % 125)
            -> window(all)
            -> fold(0, |sum, (_, n)| add(2, sum, n))
            -> collect
    };
    let mut sums = job.run().unwrap();
    sums.sort_unstable();
    assert_eq!(sums, Vec::from_iter((0..125).map(|key| (key, (key..1000).step_by(125).sum()))));
    assert_eq!(threads.map(|seen| seen.into_inner().unwrap().len()), [3; 3]);
}

#[test]
fn records_before_a_bad_one_leave_async_steps() {
    async fn later(n: u32) -> u32 {
        tokio::time::sleep(Duration::from_millis(20)).await;
        n
    }
    for good in [1, 9, 64] {
        let file = file_of((0..99).map(|n| if n == good { "x".into() } else { n.to_string() }));
        let seen = Mutex::new(Vec::new());
        let job = dataflow! {
            #![parallel(3)]
            file(file.path())
                -> parse::<u32>
                -> map_async(16, later)
                -> key_by(|n| *n)
                -> max(|n| *n)
                -> map(|(_, n)| n)
                -> map_async(16, later)
                -> for_each(|n| seen.lock().unwrap().push(n))
        };
        assert_fails(job.run(), &["\"x\""]);
        let mut seen = seen.into_inner().unwrap();
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(0..good));
    }
}

#[test]
fn files_are_dealt_out_among_processes() {
    let folder = tempfile::tempdir().unwrap();
    for file in 0..6 {
        fs::write(folder.path().join(file.to_string()), format!("{file}\n").repeat(100)).unwrap();
    }
    let (hosts, path) = (hosts(3), folder.path());
    let run = |process| {
        let read = AtomicUsize::new(0);
        let job = dataflow! {
            #![parallel(2)]
            files(path) -> inspect(|_| _ = read.fetch_add(1, SeqCst)) -> parse::<u8> -> collect
        };
        let cluster = Cluster::new(hosts.split(','), process, "a secret for the tests alone");
        (job.cluster(cluster.unwrap()).run().unwrap().len(), read.into_inner())
    };
    let counts = thread::scope(|scope| {
        [0, 1, 2].map(|process| scope.spawn(move || run(process))).map(|it| it.join().unwrap())
    });
    assert_eq!(counts, [(600, 200), (0, 200), (0, 200)]);
}

#[test]
fn a_process_that_waits_for_the_others_can_be_stopped() {
    let cluster = Cluster::new(hosts(2).split(','), 0, "a secret for the tests alone").unwrap();
    let job = dataflow! {
        #![parallel(1)]
        elements(1) -> collect
    };
    let job = job.cluster(cluster.connect_within(Duration::from_secs(3600)));
    assert_eq!(job.stop_on(async {}).run().unwrap(), [0; 0]);
}

#[test]
#[ignore = "the test below runs it, as its processes"]
fn member() {
    let Ok(cluster) = Cluster::from_env() else { return };
    let job = dataflow! {
        #![parallel(1)]
        files("*.log") -> for_each(drop)
    };
    eprintln!("{}", job.cluster(cluster).run().unwrap_err());
}

#[test]
fn a_process_that_cannot_see_its_file_says_so() {
    let (folders, hosts) = ([(); 2].map(|()| tempfile::tempdir().unwrap()), hosts(2));
    for name in ["a.log", "b.log"] {
        fs::write(folders[0].path().join(name), "line\n").unwrap();
    }
    let start = |process: usize| {
        command("stages::member", &hosts, process).current_dir(&folders[process]).spawn()
    };
    for member in [0, 1].map(start) {
        let said = member.unwrap().wait_with_output().unwrap().stderr;
        assert_mentions(String::from_utf8(said).unwrap(), &["process 1", "b.log"]);
    }
}
