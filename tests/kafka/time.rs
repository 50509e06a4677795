use std::time::Duration;

use dataflow::dataflow;

use crate::proxy::{Link, Proxy};
use crate::support::{Seen, Topic, await_read};

fn counts(
    (brokers, name): (String, String),
    idle: Duration,
) -> (dataflow::JobHandle, Seen<(i64, u64)>) {
    let (seen, sink) = Seen::pair();
    let job = dataflow! {
        kafka(brokers, name, group = name)
            -> parse::<i64>
            -> timestamps(|time| *time, idle = idle, all_idle = advance)
            -> window(tumbling(1h), late = drop)
            -> count
            -> for_each(move |(window, count)| sink.push((window.start / HOUR, count)))
    };
    (job.spawn(), seen)
}

const HOUR: i64 = 3_600_000;

#[test]
fn each_partition_has_its_own_watermark() {
    let topic = Topic::new(2);
    topic.send(0, [1, 9 * HOUR]);
    let (job, seen) = counts(topic.address(), Duration::from_secs(3600));
    await_read(&job, 2);
    topic.send(1, [2, HOUR + 1]);
    assert_eq!(seen.at_least(1), [(0, 2)]);
    job.stop();
    job.join().unwrap();
    assert_eq!(seen.at_least(3), [(0, 2), (1, 1), (9, 1)]);
}

#[test]
fn empty_and_silent_partitions_obey_idle() {
    let topic = Topic::new(3);
    topic.send(0, [1, HOUR + 1]);
    topic.send(1, [2]);
    let (job, seen) = counts(topic.address(), Duration::from_millis(50));
    assert_eq!(seen.at_least(1), [(0, 2)]);
    job.cancel();
}

#[test]
fn a_partition_whose_broker_is_slow_is_not_idle() {
    let topic = Topic::mocked(2);
    topic.separate_leaders();
    topic.send(0, [1, HOUR + 1]);
    topic.send(1, [2]);
    topic.mock().broker_round_trip_time(2, Duration::from_millis(300)).unwrap();
    let (job, seen) = counts(topic.address(), Duration::from_millis(10));
    assert_eq!(seen.at_least(1), [(0, 2)]);
    job.cancel();
}

fn is_not_idle_behind(outage: Link) {
    let (topic, idle) = (Topic::mocked(2), Duration::from_secs(6));
    topic.separate_leaders();
    topic.send(0, [1, HOUR + 1]);
    topic.send(1, [2]);
    let proxy = Proxy::new(&topic);
    let (job, seen) = counts((proxy.brokers.clone(), topic.name.clone()), idle);
    await_read(&job, 3);
    // So that it has seen the partition's end.
    std::thread::sleep(idle / 4);
    proxy.set_link(2, outage);
    topic.send(1, [3]);
    std::thread::sleep(idle * 3 / 2);
    proxy.set_link(2, Link::Open);
    assert_eq!(seen.at_least(1), [(0, 3)]);
    job.cancel();
}

#[test]
fn a_partition_whose_leader_is_down_is_not_idle() {
    is_not_idle_behind(Link::Closed);
}

#[test]
fn a_partition_whose_leader_hangs_is_not_idle() {
    is_not_idle_behind(Link::Stalled);
}
