use std::thread::sleep;

use dataflow::dataflow;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::{PATIENCE, TWO_COMMITS, Topic, assert_fails, await_read, config, eventually};

#[test]
fn a_group_goes_on_where_it_left_off() {
    let topic = Topic::new(1);
    topic.send_singly(0, 0..5);
    assert_eq!(topic.read(2).unwrap(), ["0", "1"]);
    assert_eq!(topic.read(3).unwrap(), ["2", "3", "4"]);
}

#[test]
fn a_take_in_the_middle_of_a_batch_leaves_the_rest_to_the_next_run() {
    let topic = Topic::mocked(1);
    topic.send(0, 0..1000);
    let (brokers, name) = topic.address();
    let job = dataflow! {
        #![parallel(2)]
        kafka(brokers, name, group = name) -> take(333) -> collect
    };
    assert_eq!((job.run().unwrap().len(), topic.committed()), (333, vec![333]));
    assert_eq!(topic.read(2).unwrap(), ["333", "334"]);
}

#[test]
fn records_that_were_read_but_not_processed_come_again() {
    let topic = Topic::new(1);
    topic.send_singly(0, ["a", "b"]);
    let (brokers, name) = topic.address();
    let job = dataflow! { kafka(brokers, name, group = name) -> for_each(|_| panic!("a crash")) };
    assert_fails(job.run(), "partition 0, offset 0: panicked");
    assert_eq!(topic.read(2).unwrap(), ["a", "b"]);
}

#[test]
fn the_offset_passes_a_transaction_marker() {
    let topic = Topic::mocked(1);
    let (brokers, name) = topic.address();
    let producer: BaseProducer = config(&brokers).set("transactional.id", "t").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    producer.send(BaseRecord::<(), _>::to(&name).payload("a")).unwrap();
    producer.commit_transaction(PATIENCE).unwrap();
    let job = dataflow! { kafka(brokers, name, group = name) -> collect }.spawn();
    eventually(|| topic.committed() == [2]);
    job.stop();
    assert_eq!(job.join().unwrap(), ["a"]);
}

/// A test of steps that hold the times 1 and 2 until a much later one comes, and then hold that.
macro_rules! holding {
    ($test:ident: -> $($steps:tt)*) => {
        #[test]
        fn $test() {
            let topic = Topic::new(1);
            topic.send(0, [1, 2]);
            let (brokers, name) = topic.address();
            let job = dataflow! {
                kafka(brokers, name, group = name) -> parse::<i64>
                    -> timestamps(|time| *time, lag = 1s) -> $($steps)* -> for_each(drop)
            };
            assert_holds(&topic, job.spawn());
        }
    };
}

fn assert_holds(topic: &Topic, job: dataflow::JobHandle) {
    await_read(&job, 2);
    sleep(TWO_COMMITS);
    assert_eq!(topic.committed(), [0]);
    // One more is enough, unless the job was too slow to have marked the first two.
    let mut sent = 2_i64;
    eventually(|| {
        sent += 1;
        topic.send(0, [sent * 100_000]);
        await_read(&job, sent.cast_unsigned());
        sleep(TWO_COMMITS);
        topic.committed() != [0]
    });
    assert!(topic.committed()[0] < sent);
    job.stop();
    job.join().unwrap();
    assert_eq!(topic.committed(), [sent]);
}

holding!(tumbling_windows_hold_offsets_back: -> window(tumbling(10s), late = drop) -> count);
holding!(sliding_windows_hold_offsets_back: -> window(sliding(10s, 2s), late = drop) -> count);
holding!(sorting_holds_offsets_back: -> in_time_order(late = drop));

#[test]
fn windows_on_other_workers_hold_offsets_back() {
    let topic = Topic::new(1);
    topic.send(0, [1, 2]);
    let (brokers, name) = topic.address();
    let job = dataflow! {
        #![parallel(2)]
        kafka(brokers, name, group = name)
            -> parse::<i64>
            -> timestamps(|time| *time)
            -> key_by(|time| *time)
            -> window(tumbling(10s), late = drop)
            -> count
            -> for_each(drop)
    };
    assert_holds(&topic, job.spawn());
}

#[test]
fn a_second_window_holds_what_the_first_has_let_out() {
    let topic = Topic::new(1);
    topic.send(0, [1]);
    let (brokers, name) = topic.address();
    let job = dataflow! {
        kafka(brokers, name, group = name)
            -> parse::<i64>
            -> timestamps(|time| *time)
            -> window(tumbling(1s), late = drop)
            -> count
            -> window(tumbling(1h), late = drop)
            -> count
            -> for_each(drop)
    }
    .spawn();
    await_read(&job, 1);
    sleep(TWO_COMMITS);
    topic.send(0, [5000]);
    sleep(TWO_COMMITS);
    job.cancel();
    let _cancelled = job.join();
    assert_eq!(topic.committed(), [0]);
}

#[test]
fn a_future_holds_its_offset_back() {
    let topic = Topic::new(1);
    topic.send(0, ["a"]);
    let (brokers, name) = topic.address();
    let gate = std::sync::Arc::new(tokio::sync::Notify::new());
    let opener = gate.clone();
    let job = dataflow! {
        kafka(brokers, name, group = name)
            -> map_async(4, move |_| gate.clone().notified_owned())
            -> for_each(drop)
    }
    .spawn();
    sleep(TWO_COMMITS);
    assert_eq!(topic.committed(), [0]);
    opener.notify_one();
    eventually(|| topic.committed() == [1]);
    job.cancel();
}
