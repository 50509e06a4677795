//! Starts a process's consumer, and its threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::state::Shared;
use super::{commits, discovery, fetching, health};
use crate::client::{Callbacks, ClientThread};

pub(super) type Consumer = BaseConsumer<Callbacks<health::Latest>>;

impl ConsumerContext for Callbacks<health::Latest> {}

/// What one thread does until the source is closed. An error fails the job.
type Task = fn(&Shared, &Consumer) -> Result<(), String>;

/// Connects, unless it has.
pub(super) fn start(shared: &Arc<Shared>) -> dataflow_core::Result<()> {
    let mut state = shared.lock();
    if state.thread.is_none() {
        let shared = Arc::clone(shared);
        let work = move || run(&shared).unwrap_or_else(|cause| shared.fail(cause));
        state.thread = Some(ClientThread::spawn(work)?);
    }
    Ok(())
}

fn run(shared: &Shared) -> Result<(), String> {
    let address = &shared.address;
    let callbacks = Callbacks::new(address, health::Latest::default());
    let consumer = address.config.create_with_context(callbacks);
    let consumer: &Consumer = &consumer.map_err(|error| address.explain(&error))?;
    let perform = |task: Task| {
        let outcome = catch_unwind(AssertUnwindSafe(|| task(shared, consumer)));
        let outcome = outcome.unwrap_or_else(|_| Err("the client's thread has panicked".into()));
        outcome.unwrap_or_else(|cause| shared.fail(cause));
    };
    thread::scope(|scope| {
        for task in [discovery::run, fetching::run, commits::run] {
            let thread = thread::Builder::new().name("kafka".into());
            if let Err(error) = thread.spawn_scoped(scope, move || perform(task)) {
                shared.fail(error.to_string());
            }
        }
        perform(health::run);
        rdkafka::consumer::Consumer::context(consumer).close();
    });
    Ok(())
}

/// Partitions and their offsets, as librdkafka takes them.
pub(super) fn list(
    shared: &Shared,
    offsets: impl IntoIterator<Item = (i32, Offset)>,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        list.add_partition_offset(&shared.address.topic, partition, offset)?;
    }
    Ok(list)
}
