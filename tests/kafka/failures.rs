use std::net::TcpListener;
use std::sync::mpsc;
use std::thread::{self, sleep};
use std::time::Duration;

use dataflow::dataflow;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use crate::support::{ALL, Seen, TWO_COMMITS, Topic, assert_fails, await_read};

const UNKNOWN_TOPIC: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;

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
        topic.mock().topic_error("absent", UNKNOWN_TOPIC).unwrap();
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
    sleep(Duration::from_millis(500));
    topic.mock().broker_up(ALL).unwrap();
    topic.send(0, [2]);
    assert_eq!(seen.at_least(2), [1, 2]);

    topic.mock().broker_down(ALL).unwrap();
    job.stop();
    job.join().unwrap();
    topic.mock().broker_up(ALL).unwrap();
}

#[test]
fn reading_outlives_a_fetch_that_times_out_and_a_topic_that_is_unknown_for_a_while() {
    let topic = Topic::mocked(1);
    topic.send(0, [1]);
    let ((brokers, name), (seen, sink)) = (topic.address(), Seen::pair());
    let config = [("topic.metadata.refresh.interval.ms", "100")];
    let job = dataflow! {
        kafka(brokers, name, group = name, config = config)
            -> parse::<u8>
            -> for_each(move |n| sink.push(n))
    }
    .spawn();
    seen.at_least(1);
    let timed_out = RDKafkaRespErr::RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT;
    topic.mock().request_errors(RDKafkaApiKey::Fetch, &[timed_out]);
    topic.send(0, [2]);
    seen.at_least(2);

    topic.mock().topic_error(&topic.name, UNKNOWN_TOPIC).unwrap();
    sleep(Duration::from_millis(1500));
    topic.mock().topic_error(&topic.name, RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR).unwrap();
    topic.send(0, [3]);
    assert_eq!(seen.at_least(3), [1, 2, 3]);
    job.stop();
    job.join().unwrap();
}

#[test]
fn a_topic_that_stays_unknown_fails_a_running_job() {
    let topic = Topic::mocked(1);
    topic.send(0, [1]);
    let (brokers, name) = topic.address();
    let config = [("topic.metadata.refresh.interval.ms", "100")];
    let job = dataflow! {
        kafka(brokers, name, group = name, config = config, timeout = 5s) -> for_each(drop)
    }
    .spawn();
    await_read(&job, 1);
    topic.mock().topic_error(&topic.name, UNKNOWN_TOPIC).unwrap();
    assert_fails(job.join(), "no such topic");
}

#[test]
fn a_job_starts_on_a_slow_broker() {
    let (input, output) = (Topic::mocked(1), Topic::mocked(1));
    input.send(0, ["a"]);
    let round_trip = |topic: &Topic, millis| {
        topic.mock().broker_round_trip_time(ALL, Duration::from_millis(millis)).unwrap();
    };
    round_trip(&input, 2100);
    round_trip(&output, 2100);
    let ((brokers, name), (others, other)) = (input.address(), output.address());
    let reading =
        dataflow! { kafka(brokers, name, group = name, timeout = 40s) -> take(1) -> collect }
            .spawn();
    dataflow! { elements("b") -> kafka_sink(others, other, timeout = 40s) }.run().unwrap();
    assert_eq!(reading.join().unwrap(), ["a"]);
    round_trip(&output, 0);
    assert_eq!(output.read(1).unwrap(), ["b"]);
}

#[test]
fn a_job_starts_while_a_partition_has_no_leader() {
    let topic = Topic::mocked(2);
    (0..2).for_each(|partition| topic.send(partition, [partition]));
    topic.mock().partition_leader(&topic.name, 1, None).unwrap();
    let ((brokers, name), (seen, sink)) = (topic.address(), Seen::pair());
    let job = dataflow! {
        kafka(brokers, name, group = name) -> parse::<u8> -> for_each(move |n| sink.push(n))
    }
    .spawn();
    assert_eq!(seen.at_least(1), [0]);
    topic.mock().partition_leader(&topic.name, 1, Some(1)).unwrap();
    assert_eq!(seen.at_least(2), [0, 1]);
    job.stop();
    job.join().unwrap();
}

#[test]
fn sources_and_sinks_share_their_wait_for_dead_brokers() {
    let (input, output) = (Topic::mocked(1), Topic::mocked(1));
    let refusals = [RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_COORDINATOR; 10_000];
    input.mock().request_errors(RDKafkaApiKey::OffsetCommit, &refusals);
    input.send(0, ["a"]);
    let ((brokers, name), (others, other)) = (input.address(), output.address());
    let (records, receiver) = tokio::sync::mpsc::unbounded_channel::<u8>();
    let job = dataflow! {
        union(for group in 0..8 { kafka(brokers, name, group = format!("{name}-{group}")) })
            -> for_each(drop);
        let numbers = channel(receiver);
        numbers -> kafka_sink(others, other, timeout = 1d);
        numbers -> kafka_sink(others, other, timeout = 1d);
        numbers -> kafka_sink(others, other, timeout = 1d);
        numbers -> kafka_sink(others, other, timeout = 1d);
        numbers -> kafka_sink(others, other, timeout = 1d);
        numbers -> kafka_sink(others, other, timeout = 1d);
    }
    .spawn();
    await_read(&job, 8);
    sleep(TWO_COMMITS);
    [&input, &output].iter().for_each(|topic| topic.mock().broker_down(ALL).unwrap());
    records.send(1).unwrap();
    await_read(&job, 9);
    job.stop();
    // One after another, the sinks would wait 30 seconds, and the sources 40.
    let (ended, result) = mpsc::channel();
    thread::spawn(move || ended.send(job.join()));
    let result = result.recv_timeout(Duration::from_secs(25)).expect("the job should have ended");
    assert_fails(result, "no broker has confirmed its last 1 records");
    [&input, &output].iter().for_each(|topic| topic.mock().broker_up(ALL).unwrap());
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
