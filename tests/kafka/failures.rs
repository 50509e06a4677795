use std::net::TcpListener;

use dataflow::dataflow;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use crate::support::{Seen, Topic, assert_fails, await_read};

/// Every broker of a mock cluster.
const ALL: i32 = -1;

#[test]
fn a_broker_that_does_not_answer_fails_the_job_but_holds_no_stop_up() {
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let brokers = mute.local_addr().unwrap().to_string();
    let expected = format!("topic t at {brokers}: no broker has answered within 100ms");
    assert_fails(
        dataflow! { kafka(brokers, "t", group = "g", timeout = 100ms) -> print }.run(),
        &expected,
    );
    assert_fails(
        dataflow! { elements(1) -> kafka_sink(brokers, "t", timeout = 100ms) }.run(),
        &expected,
    );

    let job = dataflow! {
        kafka(brokers, "t", group = "g", timeout = 1d) -> kafka_sink(brokers, "t", timeout = 1d)
    }
    .spawn();
    job.stop();
    job.join().unwrap();
}

#[test]
fn a_missing_topic_fails_the_job() {
    let topic = Topic::new(1);
    let brokers = &topic.brokers;
    if std::env::var_os("KAFKA_BROKERS").is_none() {
        let unknown = RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        topic.mock().topic_error("absent", unknown).unwrap();
    }
    assert_fails(
        dataflow! { kafka(brokers, "absent", group = "g") -> print }.run(),
        "no such topic",
    );
    assert_fails(dataflow! { elements(1) -> kafka_sink(brokers, "absent") }.run(), "no such topic");
}

#[test]
fn an_offset_that_retention_has_deleted_fails_the_job() {
    let topic = Topic::mocked(1);
    // The mock keeps 5 MiB of a partition.
    topic.send(0, (0..16).map(|_| "x".repeat(900_000)));
    topic.commit(0, 1);
    assert_fails(topic.read(1), "partition 0 no longer has offset 1: retention");
}

#[test]
fn retention_that_overtakes_a_running_job_fails_it() {
    let topic = Topic::mocked(1);
    topic.send(0, ["a"]);
    let (brokers, name) = topic.address();
    let job = dataflow! { kafka(brokers, name, group = name) -> for_each(drop) }.spawn();
    await_read(&job, 1);
    topic.mock().request_errors(
        RDKafkaApiKey::Fetch,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE],
    );
    assert_fails(job.join(), "partition 0 no longer has offset 1: retention");
}

#[test]
fn reading_outlives_an_outage_and_a_change_of_leader() {
    let topic = Topic::mocked(1);
    topic.mock().partition_leader(&topic.name, 0, Some(1)).unwrap();
    topic.send(0, [1]);
    let ((brokers, name), (seen, sink)) = (topic.address(), Seen::pair());
    let job = dataflow! {
        kafka(brokers, name, group = name) -> parse::<u8> -> for_each(move |n| sink.push(n))
    }
    .spawn();
    seen.at_least(1);
    topic.mock().broker_down(ALL).unwrap();
    topic.mock().partition_leader(&topic.name, 0, Some(2)).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    topic.mock().broker_up(ALL).unwrap();
    topic.send(0, [2]);
    assert_eq!(seen.at_least(2), [1, 2]);

    topic.mock().broker_down(ALL).unwrap();
    job.stop();
    job.join().unwrap();
    topic.mock().broker_up(ALL).unwrap();
}

#[test]
fn stopping_gives_up_on_a_dead_broker_and_says_what_is_unconfirmed() {
    let topic = Topic::mocked(1);
    let ((brokers, name), (records, receiver)) =
        (topic.address(), tokio::sync::mpsc::unbounded_channel::<u8>());
    let job = dataflow! { channel(receiver) -> kafka_sink(brokers, name, timeout = 1d) }.spawn();
    records.send(1).unwrap();
    await_read(&job, 1);
    topic.mock().broker_down(ALL).unwrap();
    records.send(2).unwrap();
    job.stop();
    assert_fails(job.join(), "no broker has confirmed its last");
    topic.mock().broker_up(ALL).unwrap();
}

#[test]
fn secrets_reach_no_error_graph_or_metric() {
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let brokers = mute.local_addr().unwrap().to_string();
    let job = dataflow! {
        kafka(
            brokers,
            "t",
            group = "g",
            timeout = 100ms,
            config = [
                ("security.protocol", "sasl_ssl"),
                ("sasl.mechanism", "SCRAM-SHA-512"),
                ("sasl.username", "ann"),
                ("sasl.password", concat!("hunter", r#"2"#)),
            ]
        )
        | elements("a")
        -> print
    };
    let graph = job.graph();
    let mut shown = vec![graph.to_string(), graph.to_json(), graph.to_dot(), graph.to_mermaid()];
    let job = job.spawn();
    shown.extend([job.metrics().to_json(), job.metrics().to_prometheus()]);
    // So TLS and SCRAM are built in: the client would refuse the settings otherwise.
    shown.push(assert_fails(job.join(), "no broker has answered"));
    let job = dataflow! {
        elements(1) -> kafka_sink(brokers, "t", config = [("sasl.pasword", "hunter2")])
    };
    shown.push(assert_fails(job.run(), "bad setting `sasl.pasword`"));
    for text in shown {
        assert!(text.contains("kafka") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn settings_that_would_lose_records_are_refused() {
    let topic = Topic::mocked(1);
    let (brokers, name) = topic.address();
    let config = [("enable.auto.commit", "true")];
    assert_fails(
        dataflow! { kafka(brokers, name, group = "g", config = config) -> print }.run(),
        "cannot set `enable.auto.commit`",
    );
    assert_fails(
        dataflow! { elements(1) -> kafka_sink(brokers, name, config = [("acks", "0")]) }.run(),
        "`acks` at 0",
    );
    assert_fails(
        dataflow! { elements(1) -> kafka_sink(brokers, "a b") }.run(),
        "not a topic's name",
    );
}
