//! Watches the topic: that it is still the same one, which partitions it has, and where each starts.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Waker;
use std::time::{Duration, Instant};

use dataflow_core::{Context, Splits, Status};
use rdkafka::bindings::{RD_KAFKA_OFFSET_BEGINNING, RD_KAFKA_OFFSET_END};
use rdkafka::consumer::Consumer as _;
use rdkafka::error::KafkaResult;
use rdkafka::metadata::{Metadata, MetadataPartition};
use rdkafka::{Offset, TopicPartitionList};

use super::commits;
use super::consumer::{Consumer, list};
use super::state::{Position, Shared, Topic};
use crate::client::{NO_SUCH_TOPIC, RequestError, metadata};
use crate::native::{Queue, TopicId};

/// Where a group starts that has no offsets: the user's `auto.offset.reset`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Earliest,
    Latest,
    Refuse,
}

/// The enumerator: hands the job the partitions that [`run`] has found.
pub(super) fn take_found(
    shared: &Shared,
    splits: &mut Splits<Position>,
    cx: &Context<'_>,
) -> dataflow_core::Result<Status> {
    let mut state = shared.lock();
    if let Some(cause) = &state.failure {
        return Err(shared.address.cannot("read", cause));
    }
    if state.enumerator.replace(cx.waker().clone()).is_none() {
        state.is_stale = true;
        shared.notify();
    }
    let Some(found) = &mut state.found else { return Ok(Status::Pending) };
    for position in found.drain(..) {
        let name = format!("topic {}, partition {}", shared.address.topic, position.partition);
        splits.add_at(name, position);
    }
    Ok(Status::CaughtUp)
}

pub(super) fn run(shared: &Shared, consumer: &Consumer) -> Result<(), String> {
    let interval = shared.address.number("topic.metadata.refresh.interval.ms");
    let interval = interval.filter(|&ms| ms > 0).map_or(Duration::MAX, Duration::from_millis);
    let mut watch = Watch { shared, consumer, listed: BTreeSet::new() };
    let mut outcome = watch.accept(&consumer.context().retry(|| watch.describe())?);
    let mut unknown_since = None;
    loop {
        let pause = if outcome.is_ok() { interval } else { Duration::from_secs(1) };
        match outcome {
            Ok(()) => unknown_since = None,
            Err(RequestError::Retriable(_)) => {}
            Err(RequestError::Fatal(cause)) => return Err(cause),
            Err(RequestError::UnknownTopic) => {
                let since = unknown_since.get_or_insert_with(Instant::now);
                if since.elapsed() >= shared.address.timeout {
                    return Err(NO_SUCH_TOPIC.into());
                }
            }
        }
        let Some(mut state) = shared.wait(pause, |state| state.is_stale) else { return Ok(()) };
        state.is_stale = false;
        drop(state);
        outcome = watch.describe().and_then(|it| watch.accept(&it));
    }
}

/// Refuses a topic whose ID has changed.
pub(super) fn check_topic(old: Option<TopicId>, new: Option<TopicId>) -> Result<(), String> {
    match old.zip(new) {
        Some((old, new)) if old != new => Err(
            "the topic was made anew, or is in another cluster, so the job's offsets are those of \
             another topic. To read this one, delete the job's checkpoint if it has one"
                .into(),
        ),
        _ => Ok(()),
    }
}

struct Watch<'w> {
    shared: &'w Shared,
    consumer: &'w Consumer,
    /// The partitions that the enumerator has been given.
    listed: BTreeSet<i32>,
}

impl Watch<'_> {
    fn describe(&self) -> Result<(Metadata, Option<TopicId>), RequestError> {
        let (client, patience) = (self.consumer.client(), self.consumer.context().patience());
        let metadata = metadata(client)?;
        // A broker that is only known from the list of addresses has no number.
        let broker = match (metadata.orig_broker_id(), metadata.brokers()) {
            (..0, [first, ..]) => first.id(),
            (answered, _) => answered,
        };
        let id = Queue::new(client, &self.shared.address.topic).topic_id(broker, patience)?;
        Ok((metadata, id))
    }

    /// Lets the readers start, and lists the new partitions if this process has the enumerator.
    fn accept(&mut self, (metadata, id): &(Metadata, Option<TopicId>)) -> Result<(), RequestError> {
        let partitions = metadata.topics()[0].partitions();
        let mut state = self.shared.lock();
        // Nothing is committed to a topic that is refused.
        let before = state.topic.take();
        check_topic(before.and_then(|topic| topic.id), *id).map_err(RequestError::Fatal)?;
        for &Position { partition, topic_id, .. } in &state.resumed {
            check_topic(topic_id, *id).map_err(RequestError::Fatal)?;
            if before.is_none() && partition as usize >= partitions.len() {
                return Err(RequestError::Fatal(format!(
                    "the checkpoint has a partition {partition}, but the topic has not"
                )));
            }
        }
        let id = id.or(before.and_then(|topic| topic.id));
        state.topic = Some(Topic { id, partitions: partitions.len() });
        state.is_stale = false;
        self.shared.notify();
        if state.enumerator.is_none() {
            return Ok(());
        }
        let is_first = state.found.is_none();
        self.listed.extend(state.resumed.iter().map(|position| position.partition));
        drop(state);

        let new = Vec::from_iter(partitions.iter().filter(|it| !self.listed.contains(&it.id())));
        let stored = match is_first {
            true => {
                self.consumer.context().retry(|| self.stored(&new)).map_err(RequestError::Fatal)
            }
            false => self.stored(&new),
        }?;
        let found = self.starts(&new, &stored, is_first, id)?;
        self.listed.extend(new.iter().map(|partition| partition.id()));
        let mut state = self.shared.lock();
        state.found.get_or_insert_default().extend(found);
        state.enumerator.iter().for_each(Waker::wake_by_ref);
        Ok(())
    }

    /// The group's offsets.
    fn stored(
        &self,
        partitions: &[&MetadataPartition],
    ) -> Result<BTreeMap<i32, i64>, RequestError> {
        if partitions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let wanted = list(self.shared, partitions.iter().map(|it| (it.id(), Offset::Invalid)))?;
        Ok(offsets(&self.consumer.committed_offsets(wanted, self.consumer.context().patience())?)?)
    }

    fn starts(
        &self,
        partitions: &[&MetadataPartition],
        stored: &BTreeMap<i32, i64>,
        is_first: bool,
        topic_id: Option<TopicId>,
    ) -> Result<Vec<Position>, RequestError> {
        let ids = || partitions.iter().map(|partition| partition.id());
        let at = |offsets: &BTreeMap<i32, i64>, otherwise: i32| {
            Vec::from_iter(ids().map(|partition| {
                let offset = offsets.get(&partition).copied().unwrap_or(otherwise.into());
                Position { partition, offset, topic_id }
            }))
        };
        match (self.shared.start, ids().find(|id| !stored.contains_key(id))) {
            (Start::Refuse, Some(partition)) if is_first => Err(RequestError::Fatal(format!(
                "the group has no offset for partition {partition}, and `auto.offset.reset` is \
                 `error`. Set the group's offsets, or say `earliest` or `latest`"
            ))),
            // A partition that is added later has nothing from before the job's start.
            (Start::Latest, _) if stored.is_empty() && self.listed.is_empty() => {
                let led = partitions.iter().filter(|partition| partition.leader() >= 0);
                let patience = self.consumer.context().patience();
                let ends = list(self.shared, led.map(|partition| (partition.id(), Offset::End)))
                    .and_then(|wanted| self.consumer.offsets_for_times(wanted, patience))
                    .and_then(|ends| offsets(&ends));
                // The client finds the other ends when their leaders are back.
                let starts = at(&ends.unwrap_or_default(), RD_KAFKA_OFFSET_END);
                // Or a second run would skip what has come since.
                commits::request(self.shared, starts.iter().copied());
                Ok(starts)
            }
            _ => Ok(at(stored, RD_KAFKA_OFFSET_BEGINNING)),
        }
    }
}

/// Leaves out the partitions that have no offset.
fn offsets(list: &TopicPartitionList) -> KafkaResult<BTreeMap<i32, i64>> {
    let mut offsets = BTreeMap::new();
    for entry in list.elements() {
        entry.error()?;
        if let Offset::Offset(offset) = entry.offset() {
            offsets.insert(entry.partition(), offset);
        }
    }
    Ok(offsets)
}
