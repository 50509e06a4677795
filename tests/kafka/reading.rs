use dataflow::dataflow;

use crate::proxy::Proxy;
use crate::support::{TWO_COMMITS, Topic, assert_fails, await_read, eventually};

#[test]
fn every_partition_is_read_once_and_in_order() {
    let (topic, mut rng) = (Topic::new(4), fastrand::Rng::with_seed(9));
    let mut sent = vec![Vec::new(); 4];
    for number in 0..2000 {
        let partition = rng.usize(0..3);
        sent[partition].push(format!("{partition}\n{number}{}", "é".repeat(rng.usize(0..40))));
    }
    (0..).zip(&sent).for_each(|(partition, payloads)| topic.send(partition, payloads));
    let (brokers, name) = topic.address();
    for limit in [1, 7, 10_000] {
        let group = format!("{name}-{limit}");
        let job = dataflow! { kafka(brokers, name, group = group) -> take(2000) -> collect };
        let mut read: Vec<String> = job.batch_limit(limit).run().unwrap();
        read.sort_by_key(|payload| payload.as_bytes()[0]);
        assert_eq!(read, sent.concat());
    }
}

#[test]
fn topics_are_unioned() {
    let topics = [Topic::new(1), Topic::new(2), Topic::new(1)];
    topics.iter().zip(["a", "b", "c"]).for_each(|(topic, payload)| topic.send(0, [payload]));
    let ((brokers, name), others) =
        (topics[0].address(), [topics[1].address(), topics[2].address()]);
    let job = dataflow! {
        kafka(brokers, name, group = name)
            | union(for (brokers, name) in others { kafka(brokers, name, group = name) })
            | elements("d")
            -> take(4)
            -> collect
    };
    let mut read = job.run().unwrap();
    read.sort();
    assert_eq!(read, ["a", "b", "c", "d"]);
}

fn with_odd_messages() -> Topic {
    let topic = Topic::new(2);
    topic.send_all([
        topic.record(1).key(b"k").payload(b"").timestamp(4_000_000_000_000),
        topic.record(1).payload(b"\xff").timestamp(4_000_000_000_001),
        topic.record(1).key(b"k").timestamp(4_000_000_000_002),
        topic.record(1).payload(b"z").timestamp(4_000_000_000_003),
    ]);
    topic
}

#[test]
fn messages_have_their_key_place_and_time() {
    let topic = with_odd_messages();
    let (brokers, name) = topic.address();
    let job = dataflow! {
        kafka(brokers, name, group = name, yields = messages)
            -> take(3)
            -> map(|m| (m.key, m.payload, m.partition, m.offset, m.timestamp))
            -> collect
    };
    let expected = [
        (Some(b"k".to_vec()), Some(vec![]), 1, 0, Some(4_000_000_000_000)),
        (None, Some(vec![0xff]), 1, 1, Some(4_000_000_000_001)),
        (Some(b"k".to_vec()), None, 1, 2, Some(4_000_000_000_002)),
    ];
    assert_eq!(job.run().unwrap(), expected);
}

#[test]
fn tombstones_and_payloads_that_are_not_text_are_bad_records() {
    let topic = with_odd_messages();
    let (brokers, name) = topic.address();
    assert_fails(topic.read(4), "partition 1, offset 1: the payload is not UTF-8");
    let job = dataflow! {
        kafka(brokers, name, group = format!("{name}-bytes"), yields = bytes) -> collect
    };
    assert_fails(job.run(), "partition 1, offset 2: the message is a tombstone");
    let job = dataflow! {
        kafka(brokers, name, group = format!("{name}-new"), errors = bad) -> take(2) -> collect;
        bad -> take(2) -> map(|bad| bad.text) -> collect
    };
    let (good, bad) = job.run().unwrap();
    assert_eq!((good, bad), (vec![String::new(), "z".into()], vec![Some("\u{fffd}".into()), None]));
}

#[test]
fn a_new_group_may_start_at_the_end() {
    for setting in [("auto.offset.reset", "latest"), ("topic.auto.offset.reset", "LATEST")] {
        let topic = Topic::new(1);
        topic.send(0, ["old"]);
        let (brokers, name) = topic.address();
        let job = dataflow! {
            kafka(brokers, name, group = name, config = [setting]) -> take(1) -> collect
        }
        .spawn();
        eventually(|| topic.committed() == [1]);
        topic.send(0, ["new"]);
        assert_eq!(job.join().unwrap(), ["new"]);
    }
}

#[test]
fn a_group_without_offsets_may_be_refused() {
    let topic = Topic::new(1);
    topic.send_singly(0, ["a", "b"]);
    let (brokers, name) = topic.address();
    let config = [("auto.offset.reset", "error")];
    let read = || {
        dataflow! { kafka(brokers, name, group = name, config = config) -> take(1) -> collect }
            .run()
    };
    assert_fails(read(), "the group has no offset for partition 0");
    topic.commit(0, 1);
    assert_eq!(read().unwrap(), ["b"]);
}

#[test]
fn a_stalled_job_fetches_little_ahead_however_many_partitions_it_has() {
    const PARTITIONS: i32 = 1000;
    let (topic, payload) = (Topic::mocked(PARTITIONS), vec![b'x'; 160_000]);
    topic.send_all((0..PARTITIONS).map(|partition| topic.record(partition).payload(&payload[..])));
    let (proxy, name) = (Proxy::new(&topic), &topic.name);
    let (stall, stalled) = std::sync::mpsc::channel::<()>();
    let job = dataflow! {
        kafka(proxy.brokers, name, group = name) -> for_each(move |_| _ = stalled.recv())
    }
    .spawn();
    // Until it has stopped fetching. A slow machine only weakens the check.
    eventually(|| {
        let before = proxy.bytes_answered();
        std::thread::sleep(TWO_COMMITS);
        before > 4 << 20 && proxy.bytes_answered() - before < payload.len()
    });
    assert!(proxy.bytes_answered() < 48 << 20, "{}", proxy.bytes_answered());
    drop(stall);
    await_read(&job, PARTITIONS as u64);
    job.stop();
    job.join().unwrap();
    assert_eq!(topic.committed(), [1; PARTITIONS as usize]);
}

#[test]
fn workers_share_the_keys() {
    let topic = Topic::new(3);
    (0..3).for_each(|partition| topic.send(partition, (0..100).map(|number| number % 4)));
    let (brokers, name) = topic.address();
    let job = dataflow! {
        #![parallel(3)]
        kafka(brokers, name, group = name)
            -> parse::<u8>
            -> key_by(|n| *n)
            -> window(all)
            -> count
            -> collect
    }
    .spawn();
    await_read(&job, 300);
    job.stop();
    let mut counts = job.join().unwrap();
    counts.sort();
    assert_eq!(counts, [(0, 75), (1, 75), (2, 75), (3, 75)]);
    assert_eq!(topic.committed(), [100; 3]);
}

#[test]
fn a_failure_on_any_worker_names_the_offset() {
    let topic = Topic::new(2);
    topic.send(1, 0..4);
    let (brokers, name) = topic.address();
    for bad in 0..4 {
        let job = dataflow! {
            #![parallel(3)]
            kafka(brokers, name, group = format!("{name}-{bad}"))
                -> parse::<u8>
                -> key_by(|n| *n)
                -> process((), |_, n, ctx| {
                    assert_ne!(n, bad);
                    ctx.emit(n)
                })
                -> collect
        };
        assert_fails(job.run(), &format!("partition 1, offset {bad}: panicked"));
    }
}
