//! One partition that this process fetches.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};

use super::agent::{Context, out_of_range};
use super::client::Address;
use super::messages::Messages;
use crate::engine::{Assignment, Phase, Position};

/// A process's consumer of a topic. The last copy may block as it closes, so that is the agent's.
#[derive(Clone)]
pub(crate) struct Client {
    pub(super) address: Arc<Address>,
    pub(super) consumer: Arc<BaseConsumer<Context>>,
}

pub(crate) struct Partition {
    address: Arc<Address>,
    queue: PartitionQueue<Context>,
    /// How far it has been fetched, and whether the last that came was its end.
    at: Assignment,
}

impl Client {
    pub(super) fn new(address: &Address, context: Context) -> Result<Self, String> {
        let consumer = address.config.create_with_context(context);
        let consumer = Arc::new(consumer.map_err(|error| address.explain(&error))?);
        Ok(Self { address: Arc::new(address.clone()), consumer })
    }

    /// Starts to fetch partitions. Each wakes its waker when it has news.
    pub fn open(&self, assigned: Vec<(Assignment, Waker)>) -> Result<Vec<Partition>, String> {
        let assign = || {
            let starts = assigned.iter().map(|(at, _)| at.position);
            let list = self.list(starts.map(|at| (at.partition, Offset::Offset(at.offset))))?;
            // Split off before its partition is assigned, a queue gets every message.
            let partitions = assigned.into_iter().map(|(at, waker)| self.split_off(at, waker));
            let partitions = partitions.collect::<KafkaResult<_>>()?;
            self.consumer.incremental_assign(&list).map(|()| partitions)
        };
        assign().map_err(|error| self.address.cannot_read(self.address.explain(&error)))
    }

    fn split_off(&self, at: Assignment, waker: Waker) -> KafkaResult<Partition> {
        let queue = self.consumer.split_partition_queue(&self.address.topic, at.position.partition);
        let mut queue = queue.ok_or(KafkaError::MetadataFetch(Code::UnknownPartition))?;
        queue.set_nonempty_callback(move || waker.wake_by_ref());
        Ok(Partition { address: Arc::clone(&self.address), queue, at })
    }

    pub(super) fn list(
        &self,
        offsets: impl Iterator<Item = (i32, Offset)>,
    ) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition_offset(&self.address.topic, partition, offset)?;
        }
        Ok(list)
    }
}

impl Partition {
    pub fn seat(&self) -> usize {
        self.at.position.seat
    }

    /// Fills `messages` with at most `limit`, and returns the phase that this leaves its input in.
    /// After an error it has those before the error.
    pub fn fetch(&mut self, limit: usize, messages: &mut Messages) -> Result<Phase, String> {
        let Assignment { topic, position: Position { partition, offset, .. }, is_at_end } =
            &mut self.at;
        messages.clear(*topic, *partition);
        let fetched = loop {
            if messages.is_full(limit) {
                break Ok(Phase::Ready);
            }
            match self.queue.poll(Duration::ZERO) {
                Some(Ok(message)) => {
                    messages.push(&message);
                    *is_at_end = false;
                }
                Some(Err(KafkaError::PartitionEOF(_))) => *is_at_end = true,
                Some(Err(error)) => break Err(error),
                None => break Ok(if *is_at_end { Phase::Waiting } else { Phase::Behind }),
            }
        };
        *offset = messages.end().unwrap_or(*offset);
        fetched.map_err(|error| {
            self.address.cannot_read(match error.rdkafka_error_code() {
                Some(Code::AutoOffsetReset | Code::OffsetOutOfRange) => {
                    out_of_range(*partition, *offset)
                }
                _ => format!("partition {partition}: {}", self.address.explain(&error)),
            })
        })
    }
}
