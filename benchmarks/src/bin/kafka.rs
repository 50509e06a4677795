//! `kafka SCALE RUNS [CASE…]`: `kafka` and `kafka_sink` beside hand-written rdkafka loops, on
//! librdkafka's mock cluster. Each is timed from connecting until its client has shut down.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result};
use dataflow::dataflow;
use peers::cases::{Case, Driver, Fixture};
use peers::summed;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

/// The mock cluster keeps 5 MiB of each partition, so a million records need many.
const PARTITIONS: i32 = 32;
const INPUT: &str = "input";
const OUTPUT: &str = "output";
const PATIENCE: Duration = Duration::from_secs(30);

/// The jobs' defaults, which the loops get too.
const READING: &[(&str, &str)] = &[
    ("queued.max.messages.kbytes", "8192"),
    ("fetch.queue.backoff.ms", "10"),
    ("enable.auto.commit", "false"),
];
const WRITING: &[(&str, &str)] = &[
    ("queue.buffering.max.kbytes", "32768"),
    ("enable.idempotence", "true"),
    ("partitioner", "murmur2_random"),
];

const CASES: &[Case<Broker>] = &[
    Case::new("kafka", read, read_by_hand).on_millions(1.0),
    Case::new("kafka_sink", |broker, driver| write(broker, OUTPUT, driver), write_by_hand)
        .on_millions(1.0),
];

fn main() -> Result<()> {
    peers::cases::measure(CASES)
}

struct Broker {
    cluster: MockCluster<'static, DefaultProducerContext>,
    records: usize,
    groups: Cell<u32>,
    /// How many messages the output topic has been sent so far.
    written: Cell<i64>,
}

impl Broker {
    fn config(&self, settings: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.cluster.bootstrap_servers());
        settings.iter().for_each(|(name, value)| _ = config.set(*name, *value));
        config
    }

    fn new_group(&self) -> String {
        format!("group-{}", self.groups.replace(self.groups.get() + 1))
    }
}

impl Fixture for Broker {
    fn new(records: u64) -> Result<Self> {
        let cluster = MockCluster::new(1)?;
        cluster.create_topic(INPUT, PARTITIONS, 1)?;
        cluster.create_topic(OUTPUT, PARTITIONS, 1)?;
        let broker =
            Self { cluster, records: records as usize, groups: 0.into(), written: 0.into() };
        write(&broker, INPUT, &Driver::Run)?;
        Ok(broker)
    }

    fn take_output(&self) -> Result<u64> {
        let client: BaseConsumer = self.config(&[]).create()?;
        let ends = (0..PARTITIONS).map(|id| Ok(client.fetch_watermarks(OUTPUT, id, PATIENCE)?.1));
        let written = ends.sum::<Result<i64>>()?;
        Ok((written - self.written.replace(written)) as u64)
    }
}

fn payload(n: usize) -> String {
    format!("{n:064}")
}

fn weigh(payload: &str) -> u64 {
    payload.bytes().rev().take(4).map(u64::from).sum()
}

fn read(broker: &Broker, driver: &Driver) -> Result<u64> {
    let (brokers, group) = (broker.cluster.bootstrap_servers(), broker.new_group());
    summed!(driver: kafka(brokers, INPUT, group = group) -> take(broker.records) -> map(weigh))
}

fn read_by_hand(broker: &Broker) -> Result<u64> {
    let consumer: BaseConsumer =
        broker.config(READING).set("group.id", broker.new_group()).create()?;
    let mut partitions = TopicPartitionList::new();
    for partition in 0..PARTITIONS {
        partitions.add_partition_offset(INPUT, partition, Offset::Offset(0))?;
    }
    consumer.assign(&partitions)?;
    let mut sum = 0;
    for message in consumer.iter().take(broker.records) {
        sum += weigh(str::from_utf8(message?.payload().context("a tombstone")?)?);
    }
    consumer.commit_consumer_state(CommitMode::Sync)?;
    Ok(sum)
}

fn write(broker: &Broker, topic: &str, driver: &Driver) -> Result<u64> {
    let brokers = broker.cluster.bootstrap_servers();
    driver.write(dataflow! {
        iter(0..broker.records)
            -> kafka_sink(brokers, topic, key = |n| *n, payload = |n| payload(*n))
    })
}

fn write_by_hand(broker: &Broker) -> Result<u64> {
    let producer: BaseProducer = broker.config(WRITING).create()?;
    for n in 0..broker.records {
        let (key, payload) = (n.to_string(), payload(n));
        while let Err((error, _)) =
            producer.send(BaseRecord::to(OUTPUT).key(&key).payload(&payload))
        {
            match error {
                KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) => {
                    producer.poll(Duration::from_millis(1))
                }
                error => return Err(error.into()),
            }
        }
    }
    producer.flush(PATIENCE)?;
    Ok(0)
}
