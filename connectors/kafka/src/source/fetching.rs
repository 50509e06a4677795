//! Moves messages from the client to the inboxes of their partitions.
//!
//! librdkafka bounds each queue, so all partitions share one. While the inboxes are full nothing
//! is taken from it, and when it is full too the client stops fetching.

use std::iter;
use std::mem::take;
use std::time::Duration;

use dataflow_core::warn;
use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use super::batch::Chunk;
use super::consumer::{Consumer, list};
use super::discovery::check_topic;
use super::state::{Inbox, Leader, Position, Shared, State};
use crate::KafkaMessage;
use crate::client::TICK;
use crate::native::Queue;

/// The most messages that are moved while the readers are locked out.
const ROUND: usize = 1024;

pub(super) fn run(shared: &Shared, consumer: &Consumer) -> Result<(), String> {
    let queue = Queue::new(consumer.client(), &shared.address.topic);
    let (mut fetched, mut is_assigned, mut warned) = (Vec::new(), false, Vec::new());
    loop {
        let can_assign = |state: &State| {
            state.topic.is_some() && state.unassigned.len() + state.released.len() > 0
        };
        let can_fetch = |state: &State| is_assigned && state.bytes < shared.budget;
        let Some(mut state) = shared.wait(Duration::MAX, |it| can_assign(it) || can_fetch(it))
        else {
            return Ok(());
        };
        if let Some(topic) = state.topic.filter(|_| can_assign(&state)) {
            let (positions, released) = (take(&mut state.unassigned), take(&mut state.released));
            // Process 0 has found a partition that this client does not know yet.
            state.is_stale |= positions.iter().any(|at| at.partition as usize >= topic.partitions);
            drop(state);
            shared.notify();
            positions.iter().try_for_each(|at| check_topic(at.topic_id, topic.id))?;
            // Before it is assigned, or its first messages would go to the consumer's own queue.
            positions.iter().for_each(|at| queue.receive_from(at.partition));
            assign(shared, consumer, &positions, &released)
                .map_err(|error| shared.address.explain(&error))?;
            is_assigned = true;
            continue;
        }
        let mut room = shared.budget.saturating_sub(state.bytes);
        drop(state);

        let mut waits = iter::once(TICK).chain(iter::repeat_n(Duration::ZERO, ROUND));
        while let Some(next) = waits.next().filter(|_| room > 0).and_then(|it| queue.poll(it)) {
            room = room.saturating_sub(Chunk::size_of(&next.get().1));
            fetched.push(next);
        }
        let mut state = shared.lock();
        let State { inboxes, bytes, .. } = &mut *state;
        let mut passing = None;
        for (code, message) in fetched.iter().map(|fetched| fetched.get()) {
            let inbox = inboxes.get_mut(&message.partition);
            let Some(inbox) = inbox.filter(|inbox| inbox.failure.is_none()) else { continue };
            match code {
                Code::NoError => *bytes += deliver(inbox, &message),
                Code::PartitionEOF => {
                    (inbox.next, inbox.is_at_end) = (inbox.next.max(message.offset), true);
                }
                _ if is_passing(code) => (inbox.leader, passing) = (Leader::Silent, Some(code)),
                _ => inbox.failure = Some(explain(code, &message, inbox.next)),
            }
            inbox.wake();
        }
        drop(state);
        fetched.clear();
        if let Some(code) = passing.filter(|code| !warned.contains(code)) {
            warned.push(code);
            warn(format_args!("cannot fetch from {}, trying again: {code}", shared.address));
        }
    }
}

fn assign(
    shared: &Shared,
    consumer: &Consumer,
    new: &[Position],
    released: &[i32],
) -> KafkaResult<()> {
    let released = released.iter().map(|&partition| (partition, Offset::Invalid));
    consumer.incremental_unassign(&list(shared, released)?)?;
    let new = new.iter().map(|at| (at.partition, Offset::from_raw(at.offset)));
    consumer.incremental_assign(&list(shared, new)?)
}

/// Returns how many bytes the inbox has grown by.
fn deliver(inbox: &mut Inbox, message: &KafkaMessage<'_>) -> usize {
    // The client may fetch a message again when it has lost the topic and found it anew.
    if message.offset < inbox.next {
        return 0;
    }
    (inbox.next, inbox.is_at_end) = (message.offset + 1, false);
    match inbox.chunks.back_mut().filter(|chunk| !chunk.is_full()) {
        Some(chunk) => chunk.push(message),
        None => inbox.chunks.push_back_mut(Chunk::default()).push(message),
    }
    Chunk::size_of(message)
}

/// Whether the client fetches the same offset again, and may succeed. After others, such as that
/// of a corrupt message, it would skip ahead.
fn is_passing(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        RequestTimedOut
            | OperationTimedOut
            | NetworkException
            | BrokerTransportFailure
            | UnknownTopicOrPartition
            | UnknownTopic
            | UnknownPartition
            | UnknownTopicId
            | InconsistentTopicId
            | Unknown
    )
}

fn explain(code: Code, message: &KafkaMessage<'_>, next: i64) -> String {
    let (partition, offset) = (message.partition, if next < 0 { message.offset } else { next });
    match code {
        Code::AutoOffsetReset | Code::OffsetOutOfRange => format!(
            "partition {partition} no longer has offset {offset}: retention has deleted records \
             that were not read, or the topic was made anew. To go on without them, reset the \
             group's offsets or name a new group, and delete the job's checkpoint if it has one"
        ),
        _ => format!("partition {partition}: {}", KafkaError::MessageConsumption(code)),
    }
}
