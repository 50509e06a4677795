//! Reads a topic with `dataflow!` and with a hand-written rdkafka loop, and prints their times.
//! The README beside this file says how to run it.

use std::error::Error;
use std::time::{Duration, Instant};

use dataflow::dataflow;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

/// The mock cluster keeps 5 MiB of each partition, so a million records need many.
const PARTITIONS: i32 = 32;
const RECORDS: usize = 1_000_000;
const RUNS: usize = 7;
const TOPIC: &str = "benchmark";
/// The job's default, without which the loop would stall whenever its queue is full.
const BACKOFF: (&str, &str) = ("fetch.queue.backoff.ms", "10");

/// The payloads' total length.
type Outcome = Result<usize, Box<dyn Error>>;

fn ours(brokers: &str, group: &str) -> Outcome {
    let mut length = 0;
    dataflow! {
        kafka(brokers, TOPIC, group = group) -> take(RECORDS) -> for_each(|text| length += text.len())
    }
    .run()?;
    Ok(length)
}

fn by_hand(brokers: &str, group: &str) -> Outcome {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set("group.id", group).set(BACKOFF.0, BACKOFF.1);
    let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create()?;
    let mut partitions = TopicPartitionList::new();
    for partition in 0..PARTITIONS {
        partitions.add_partition_offset(TOPIC, partition, Offset::Offset(0))?;
    }
    consumer.assign(&partitions)?;
    let mut length = 0;
    for message in consumer.iter().take(RECORDS) {
        length += str::from_utf8(message?.payload().ok_or("a tombstone")?)?.len();
    }
    consumer.commit_consumer_state(CommitMode::Sync)?;
    Ok(length)
}

fn main() -> Result<(), Box<dyn Error>> {
    let cluster = MockCluster::new(1)?;
    cluster.create_topic(TOPIC, PARTITIONS, 1)?;
    let brokers = cluster.bootstrap_servers();
    dataflow! {
        iter(0..RECORDS) -> kafka_sink(brokers, TOPIC, key = |n| *n, payload = |n| format!("{n:064}"))
    }
    .run()?;

    let mut samples: [Vec<Duration>; 2] = Default::default();
    for run in 0..RUNS {
        for (index, read) in [ours, by_hand].into_iter().enumerate() {
            let started = Instant::now();
            assert_eq!(read(&brokers, &format!("{run}-{index}"))?, 64 * RECORDS);
            samples[index].push(started.elapsed());
        }
    }
    let [ours, by_hand] = samples.map(|mut times| *times.select_nth_unstable(RUNS / 2).1);
    let ratio = ours.div_duration_f64(by_hand);
    println!("{RECORDS} records: dataflow! {ours:.2?}, by hand {by_hand:.2?}, ratio {ratio:.2}");
    Ok(())
}
