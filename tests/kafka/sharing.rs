//! Partitions among workers and processes. Each process is a job of its own, on its own threads.

use std::collections::BTreeSet;
use std::time::Duration;

use dataflow::{Cluster, Job, JobHandle, dataflow};

use crate::support::{Seen, Topic, assert_fails, await_read, eventually};

pub fn spawn_cluster(processes: usize, job: impl Fn(usize) -> Job<'static>) -> Vec<JobHandle> {
    let hosts = crate::cluster::hosts(processes);
    let cluster = |process| Cluster::new(hosts.split(','), process, "a secret for the tests alone");
    (0..processes).map(|process| job(process).cluster(cluster(process).unwrap()).spawn()).collect()
}

fn stop(jobs: Vec<JobHandle>) {
    jobs[0].stop();
    jobs.into_iter().for_each(|job| job.join().unwrap());
}

#[test]
fn each_process_reads_its_own_partitions() {
    let (topic, (fetched, _), (arrived, _)) = (Topic::new(6), Seen::pair(), Seen::pair());
    (0..6).for_each(|partition| topic.send(partition, 0..200));
    let (brokers, name) = topic.address();
    let jobs = spawn_cluster(3, |process| {
        let (fetched, arrived) = (fetched.clone(), arrived.clone());
        dataflow! {
            #![parallel(2)]
            kafka(brokers, name, group = name, yields = messages)
                -> inspect(move |message| fetched.push((message.partition, process)))
                -> for_each(move |message| arrived.push((message.partition, message.offset)))
        }
    });
    arrived.at_least(1200);
    eventually(|| topic.committed() == [200; 6]);
    // All are asleep by now, and whichever process has the news must wake the first.
    for partition in 0..6 {
        topic.send(partition, [200]);
        arrived.at_least(1201 + partition as usize);
    }
    stop(jobs);

    let mut arrived = arrived.at_least(0);
    arrived.sort_by_key(|&(partition, _)| partition);
    let expected = (0..6).flat_map(|partition| (0..=200).map(move |offset| (partition, offset)));
    assert!(arrived.into_iter().eq(expected));
    let readers = BTreeSet::from_iter(fetched.at_least(0));
    let shares = [0, 1, 2].map(|own| readers.iter().filter(|(_, process)| *process == own).count());
    assert_eq!((shares, topic.committed()), ([2, 2, 2], vec![201; 6]));
}

#[test]
fn one_partition_keeps_several_workers_busy() {
    let (topic, (threads, sink)) = (Topic::new(1), Seen::pair());
    topic.send(0, 0..400);
    let (brokers, name) = topic.address();
    let job = dataflow! {
        #![parallel(2)]
        kafka(brokers, name, group = name)
            -> inspect(move |_| {
                sink.push(std::thread::current().id());
                std::thread::sleep(Duration::from_millis(1));
            })
            -> parse::<u32>
            -> collect
    }
    .spawn();
    await_read(&job, 400);
    job.stop();
    assert!(job.join().unwrap().into_iter().eq(0..400));
    let threads = threads.at_least(400);
    assert!(threads.iter().any(|thread| *thread != threads[0]));
}

#[test]
fn partitions_in_other_processes_have_their_own_watermarks_and_obey_idle() {
    for (idle, late_comers) in [(3_600_000, 1..3), (50, 0..0)] {
        let (topic, (seen, _)) = (Topic::new(3), Seen::pair());
        topic.send(0, [1, 2, 7_200_000]);
        let (brokers, name) = topic.address();
        let jobs = spawn_cluster(3, |_| {
            let seen = seen.clone();
            dataflow! {
                #![parallel(1)]
                kafka(brokers, name, group = name)
                    -> parse::<i64>
                    -> timestamps(
                        |time| *time,
                        idle = Duration::from_millis(idle),
                        all_idle = advance
                    )
                    -> window(tumbling(1h), late = drop)
                    -> count
                    -> for_each(move |(window, count)| seen.push((window.start, count)))
            }
        });
        await_read(&jobs[0], 3);
        late_comers.clone().for_each(|partition| topic.send(partition, [3, 3_600_000]));
        assert_eq!(seen.at_least(1)[0], (0, 2 + late_comers.len() as u64));
        stop(jobs);
    }
}

#[test]
fn a_process_that_reaches_no_broker_ends_them_all() {
    let topic = Topic::new(2);
    let (brokers, name) = topic.address();
    let nobody = crate::cluster::hosts(1);
    let jobs = spawn_cluster(2, |process| {
        let (brokers, timeout) = [(&brokers, 60), (&nobody, 1)][process];
        dataflow! {
            #![parallel(1)]
            kafka(brokers, name, group = name, timeout = Duration::from_secs(timeout))
                -> for_each(drop)
        }
    });
    for job in jobs {
        assert!(assert_fails(job.join(), "no broker has answered").contains(&nobody));
    }
}
