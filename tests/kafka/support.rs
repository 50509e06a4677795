use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{DefaultProducerContext, FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

pub const PATIENCE: Duration = Duration::from_secs(90);
/// Long enough for a job to commit what it should not. A slow machine only weakens the check.
pub const TWO_COMMITS: Duration = Duration::from_millis(2500);
/// Every broker of a mock cluster.
pub const ALL: i32 = -1;

/// A new topic. Its name is also that of the group that reads it.
pub struct Topic {
    pub brokers: String,
    pub name: String,
    partitions: i32,
    producer: FutureProducer,
    consumer: BaseConsumer,
    mock: Option<MockCluster<'static, DefaultProducerContext>>,
}

impl Topic {
    pub fn new(partitions: i32) -> Self {
        // As a job does, for the tests' own clients, which come first.
        openssl_sys::init();
        let Ok(brokers) = std::env::var("KAFKA_BROKERS") else { return Self::mocked(partitions) };
        let topic = Self::at(brokers, new_name(), partitions, None);
        let admin: AdminClient<DefaultClientContext> = config(&topic.brokers).create().unwrap();
        let new = NewTopic::new(&topic.name, partitions, TopicReplication::Fixed(1));
        let created =
            futures::executor::block_on(admin.create_topics([&new], &AdminOptions::new()));
        created.unwrap().remove(0).unwrap();
        topic
    }

    pub fn mocked(partitions: i32) -> Self {
        Self::mocked_as(new_name(), partitions)
    }

    /// On a mock cluster of its own, with the brokers 1 and 2.
    pub fn mocked_as(name: String, partitions: i32) -> Self {
        openssl_sys::init();
        let mock = MockCluster::new(2).unwrap();
        let topic = Self::at(mock.bootstrap_servers(), name, partitions, Some(mock));
        topic.mock().create_topic(&topic.name, partitions, 2).unwrap();
        topic
    }

    fn at(
        brokers: String,
        name: String,
        partitions: i32,
        mock: Option<MockCluster<'static, DefaultProducerContext>>,
    ) -> Self {
        let producer = config(&brokers).set("enable.idempotence", "true").create().unwrap();
        let consumer = config(&brokers).set("group.id", &name).create().unwrap();
        Self { brokers, name, partitions, producer, consumer, mock }
    }

    pub fn address(&self) -> (String, String) {
        (self.brokers.clone(), self.name.clone())
    }

    pub fn mock(&self) -> &MockCluster<'static, DefaultProducerContext> {
        self.mock.as_ref().unwrap()
    }

    /// Makes broker 1 the leader of partition 0, and broker 2 that of partition 1.
    pub fn separate_leaders(&self) {
        (0..2).for_each(|id| self.mock().partition_leader(&self.name, id, Some(id + 1)).unwrap());
    }

    pub fn send(&self, partition: i32, payloads: impl IntoIterator<Item = impl ToString>) {
        let payloads: Vec<_> = payloads.into_iter().map(|payload| payload.to_string()).collect();
        self.send_all(
            payloads.iter().map(|payload| self.record(partition).payload(payload.as_bytes())),
        );
    }

    /// As `send`, for a test that resumes between them. Asked for an offset in the middle of a
    /// batch, Tansu skips the rest of that batch.
    pub fn send_singly(&self, partition: i32, payloads: impl IntoIterator<Item = impl ToString>) {
        payloads.into_iter().for_each(|payload| self.send(partition, [payload]));
    }

    pub fn record<'a>(&'a self, partition: i32) -> FutureRecord<'a, [u8], [u8]> {
        FutureRecord::to(&self.name).partition(partition)
    }

    pub fn send_all<'a>(&self, records: impl IntoIterator<Item = FutureRecord<'a, [u8], [u8]>>) {
        let sent: Vec<_> =
            records.into_iter().map(|record| self.producer.send_result(record).unwrap()).collect();
        for delivery in sent {
            futures::executor::block_on(delivery).unwrap().unwrap();
        }
    }

    /// The group's offset in each partition; 0 where it has none.
    pub fn committed(&self) -> Vec<i64> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name, 0, self.partitions - 1);
        let list = self.consumer.committed_offsets(list, PATIENCE).unwrap();
        list.elements().iter().map(|entry| entry.offset().to_raw().unwrap().max(0)).collect()
    }

    /// The offset after a partition's last message.
    pub fn end(&self, partition: i32) -> i64 {
        self.consumer.fetch_watermarks(&self.name, partition, PATIENCE).unwrap().1
    }

    pub fn commit(&self, partition: i32, offset: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, partition, Offset::Offset(offset)).unwrap();
        self.consumer.commit(&list, CommitMode::Sync).unwrap();
    }

    /// The next `count` payloads that the group has not read.
    pub fn read(&self, count: usize) -> dataflow::Result<Vec<String>> {
        let (brokers, name) = self.address();
        dataflow::dataflow! { kafka(brokers, name, group = name) -> take(count) -> collect }.run()
    }
}

fn new_name() -> String {
    static TOPICS: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    format!("t{now}-{}", TOPICS.fetch_add(1, Ordering::Relaxed))
}

pub fn config(brokers: &str) -> ClientConfig {
    security().into_iter().chain([("bootstrap.servers".into(), brokers.into())]).collect()
}

/// The settings for TLS, if there is a certificate to trust.
pub fn security() -> Vec<(String, String)> {
    let Ok(certificate) = std::env::var("KAFKA_CERTIFICATE") else { return Vec::new() };
    vec![("security.protocol".into(), "ssl".into()), ("ssl.ca.location".into(), certificate)]
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// What a running job has emitted.
#[derive(Clone, Default)]
pub struct Seen<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Seen<T> {
    pub fn pair() -> (Self, Self) {
        let seen = Self(Arc::default());
        (seen.clone(), seen)
    }

    pub fn push(&self, record: T) {
        self.0.lock().unwrap().push(record);
    }

    #[track_caller]
    pub fn at_least(&self, count: usize) -> Vec<T> {
        eventually(|| self.0.lock().unwrap().len() >= count);
        self.0.lock().unwrap().clone()
    }
}

#[track_caller]
pub fn await_read<T>(job: &dataflow::JobHandle<T>, records: u64) {
    eventually(|| {
        let metrics = job.metrics();
        assert!(metrics.failure.is_none(), "{:?}", metrics.failure);
        metrics.inputs.iter().map(|input| input.records).sum::<u64>() >= records
    });
}

#[track_caller]
pub fn assert_fails<T>(result: dataflow::Result<T>, expected: &str) -> String {
    let message = result.err().expect("the job should fail").to_string();
    assert!(message.contains(expected), "{message}");
    message
}
