//! A user's splits and writers on several workers and processes.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;

use dataflow::{Cluster, dataflow};

use crate::cluster::{command, hosts, process};
use crate::fixtures::{Numbers, Store};

fn workers_of(store: &Store) -> Vec<usize> {
    let workers: BTreeSet<_> = store.committed().into_iter().map(|(_, worker)| worker).collect();
    workers.into_iter().collect()
}

#[test]
fn every_worker_writes_and_each_key_has_one_writer() {
    let store = Store::default();
    let job = dataflow! {
        #![parallel(3)]
        read_from(Numbers::new(4, 500)) -> write_to(store.clone())
    };
    job.run().unwrap();
    assert_eq!(store.numbers(), Vec::from_iter(0..2000));
    assert_eq!(workers_of(&store), [0, 1, 2]);
    let committed = store.committed();
    assert!(committed.iter().all(|&(number, worker)| worker == committed[number as usize % 100].1));
}

#[cfg(feature = "checkpoint")]
#[test]
fn splits_state_and_transactions_resume_on_another_number_of_workers() {
    let folder = tempfile::tempdir().unwrap();
    let (numbers, store) = (Numbers::new(3, 1000), Store::default());
    let start = |workers: usize, pause_at| {
        numbers.pause_at.store(pause_at, SeqCst);
        let job = dataflow! {
            #![parallel(workers)]
            #![checkpoint(folder.path(), every = 10ms)]
            let all = read_from(numbers.clone());
            all -> write_to(store.clone());
            all -> key_by(|number| number % 2) -> window(all) -> count -> collect;
        };
        job.spawn()
    };
    for (workers, pause_at) in [(3, 1200), (1, 1700)] {
        let job = start(workers, pause_at);
        let expected = Vec::from_iter((0..pause_at).chain(2000..3000));
        crate::support::eventually(|| (store.numbers() == expected).then_some(()));
        job.stop();
        assert_eq!(job.join().unwrap(), []);
    }
    let mut counts = start(2, i64::MAX).join().unwrap();
    counts.sort_unstable();
    assert_eq!(counts, [(0, 1500), (1, 1500)]);
    assert_eq!(store.numbers(), Vec::from_iter(0..3000));
    assert_eq!(numbers.read.load(SeqCst), 3000, "nothing is read twice");
}

#[test]
#[ignore = "the next test runs it, as its processes"]
fn member() {
    let Ok(cluster) = Cluster::from_env() else { return };
    let (numbers, store) = (Numbers::new(4, 500), Store::default());
    let job = dataflow! {
        #![parallel(2)]
        let all = read_from(numbers.clone());
        all -> write_to(store.clone());
        all -> collect;
    };
    let mut all = job.cluster(cluster).run().unwrap();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..if process() == 0 { 2000 } else { 0 }));
    assert_eq!(numbers.read.load(SeqCst), 1000, "each process reads two splits");
    assert_eq!(workers_of(&store), [2 * process(), 2 * process() + 1]);
    store.numbers().iter().for_each(|number| eprintln!("wrote {number}"));
}

#[test]
fn two_processes_share_the_splits_and_the_writing() {
    let hosts = hosts(2);
    let members = [0, 1].map(|index| command("parallel::member", &hosts, index).spawn().unwrap());
    let mut written: Vec<i64> = Vec::new();
    for output in members.map(|member| member.wait_with_output().unwrap()) {
        let text = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{text}");
        let numbers = text.lines().filter_map(|line| line.strip_prefix("wrote "));
        written.extend(numbers.map(|number| number.parse::<i64>().unwrap()));
    }
    written.sort_unstable();
    assert_eq!(written, Vec::from_iter(0..2000));
}
