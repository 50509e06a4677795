use dataflow::dataflow;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use crate::support::{Topic, assert_fails};

#[test]
fn records_arrive_in_order_though_the_queue_is_small() {
    let topic = Topic::new(1);
    let (brokers, name) = topic.address();
    let config = [("queue.buffering.max.messages", "100")];
    dataflow! { iter(0..1000) -> kafka_sink(brokers, name, config = config) }.run().unwrap();
    assert_eq!(topic.read(1000).unwrap(), Vec::from_iter((0..1000).map(|n| n.to_string())));
}

#[test]
fn keys_bytes_and_tombstones_are_written_as_they_are() {
    let topic = Topic::new(1);
    let (brokers, name) = topic.address();
    dataflow! { elements(&b"\xff\n"[..]) -> kafka_sink(brokers, name, key = |bytes| bytes.len()) }
        .run()
        .unwrap();
    let job = dataflow! {
        elements(("a", Some("x\ny")), ("b", None))
            -> kafka_sink(brokers, name, key = |pair| pair.0, payload = |pair| pair.1)
    };
    job.run().unwrap();
    dataflow! { elements((1, "c")) -> kafka_sink(brokers, name) }.run().unwrap();
    let job = dataflow! {
        kafka(brokers, name, group = name, yields = messages)
            -> take(4)
            -> map(|message| (message.key, message.payload))
            -> collect
    };
    let some = |bytes: &[u8]| Some(bytes.to_vec());
    let expected = [
        (some(b"2"), some(b"\xff\n")),
        (some(b"a"), some(b"x\ny")),
        (some(b"b"), None),
        (None, some(b"(1, \"c\")")),
    ];
    assert_eq!(job.run().unwrap(), expected);
}

#[test]
fn a_failed_delivery_fails_the_job_and_commits_nothing() {
    let (input, output) = (Topic::new(1), Topic::mocked(1));
    input.send(0, ["a"]);
    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    output.mock().request_errors(RDKafkaApiKey::Produce, &[refusal]);
    let ((brokers, name), (others, other)) = (input.address(), output.address());
    let job = dataflow! { kafka(brokers, name, group = name) -> kafka_sink(others, other) };
    assert_fails(job.run(), "a record was not delivered");
    assert_eq!(input.committed(), [0]);
}

#[test]
fn a_record_that_is_too_large_fails_the_job_after_those_before_it() {
    let topic = Topic::new(1);
    let (brokers, name) = topic.address();
    let job =
        dataflow! { elements(1, 2 << 20) -> map(|n| "x".repeat(n)) -> kafka_sink(brokers, name) };
    assert_fails(job.run(), "too large");
    assert_eq!(topic.read(1).unwrap(), ["x"]);
}

#[test]
fn a_message_may_be_larger_than_the_queue() {
    let topic = Topic::mocked(1);
    let (brokers, name) = topic.address();
    let (large, config) = ("x".repeat(33 << 20), [("message.max.bytes", "40000000")]);
    dataflow! { elements("a", &large) -> kafka_sink(brokers, name, config = config) }
        .run()
        .unwrap();
    // The mock counts a message of this size, but does not keep it.
    assert_eq!(topic.end(0), 2);
}

#[test]
fn several_workers_keep_the_order_of_each_key_and_of_messages_without_one() {
    let (keyed, plain) = (Topic::new(3), Topic::new(1));
    let ((brokers, name), (others, other)) = (keyed.address(), plain.address());
    let job = dataflow! {
        #![parallel(3)]
        let numbers = iter(0..3000_u32);
        numbers -> kafka_sink(brokers, name, key = |n| n % 7);
        numbers -> kafka_sink(others, other);
    };
    job.batch_limit(16).run().unwrap();
    let read = |topic: &Topic| -> Vec<u32> {
        topic.read(3000).unwrap().iter().map(|n| n.parse().unwrap()).collect()
    };
    let (mut by_key, mut expected) = (read(&keyed), Vec::from_iter(0..3000));
    assert_eq!(read(&plain), expected);
    by_key.sort_by_key(|n| n % 7);
    expected.sort_by_key(|n| n % 7);
    assert_eq!(by_key, expected);
}
