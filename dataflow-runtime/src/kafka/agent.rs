//! The thread that talks to the brokers for a source: it finds partitions, and commits offsets.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rdkafka::consumer::{CommitMode, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use tokio::sync::mpsc::UnboundedSender;

use super::client::{ATTEMPT, Complaints, Trouble};
use super::partition::Client;
use crate::warning::warn;

/// How often the client's events are served.
const TICK: Duration = Duration::from_millis(250);

/// For each partition, the offset to read next.
pub(crate) type Offsets = BTreeMap<i32, i64>;

pub(super) struct Context(pub Arc<Complaints>);

impl ClientContext for Context {
    fn error(&self, error: KafkaError, reason: &str) {
        self.0.note(&error, reason);
    }
}

impl ConsumerContext for Context {}

/// A partition, and where to start in it.
pub(crate) struct Found {
    pub partition: i32,
    pub offset: i64,
    pub is_at_end: bool,
}

/// Offsets for the group, and who waits to hear that they are stored.
pub(super) struct Commit(pub Offsets, pub Option<std::sync::mpsc::Sender<()>>);

pub(super) struct Agent {
    pub client: Client,
    /// Where a partition starts that has no offset yet.
    pub starts_at_end: bool,
    /// The offsets of a checkpoint, which count for more than the group's. `None` if it is another
    /// process that finds the partitions.
    pub resumed: Option<Offsets>,
    pub complaints: Arc<Complaints>,
    pub news: UnboundedSender<Result<Vec<Found>, String>>,
    pub commits: Receiver<Commit>,
}

impl Agent {
    /// Runs until the job drops its end of `commits`.
    pub fn run(self) {
        if let Err(cause) = self.serve() {
            let _job_has_ended = self.news.send(Err(cause));
        }
        // The consumer may block as it closes, so the job must let go of it first.
        self.commits.iter().for_each(drop);
    }

    fn serve(&self) -> Result<(), String> {
        let interval = self.client.address.config.get("topic.metadata.refresh.interval.ms");
        let interval = interval
            .and_then(|millis| millis.parse().ok())
            .map_or(Duration::MAX, Duration::from_millis);
        let mut known = Vec::new();
        self.client.address.insist(&self.complaints, || {
            let found = self.discover(&mut known);
            self.serve_events().map_err(Trouble::Lasting).and(found)
        })?;
        let (mut looked_at, mut is_down, mut unstored, mut is_refused) =
            (Instant::now(), false, None, false);
        loop {
            match self.commits.recv_timeout(TICK) {
                Ok(commit) => unstored = self.commits.try_iter().last().or(Some(commit)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            if let Some(Commit(offsets, _)) = &unstored {
                let stored =
                    self.client.list(offsets.iter().map(|(&id, &at)| (id, Offset::Offset(at))));
                let stored =
                    stored.and_then(|list| self.client.consumer.commit(&list, CommitMode::Sync));
                match &stored {
                    Ok(()) => unstored
                        .take()
                        .and_then(|commit| commit.1)
                        .into_iter()
                        .for_each(|waiter| _ = waiter.send(())),
                    Err(_) if is_refused => {}
                    Err(error) => warn(format_args!(
                        "cannot commit offsets of {}, trying again: {error}",
                        self.client.address
                    )),
                }
                is_refused = stored.is_err();
            }
            if self.serve_events()? && !std::mem::replace(&mut is_down, true) {
                warn(format_args!("lost every broker of {}; waiting for one", self.client.address));
            }
            if is_down || looked_at.elapsed() >= interval {
                match self.discover(&mut known) {
                    Ok(()) => (is_down, looked_at) = (false, Instant::now()),
                    Err(Trouble::Passing(_)) => looked_at = Instant::now(),
                    Err(Trouble::Lasting(cause)) => return Err(cause),
                }
            }
        }
    }

    /// Returns whether the client has found every broker down.
    fn serve_events(&self) -> Result<bool, String> {
        let mut is_down = false;
        // With no time at all, a line of the client's log would end the poll.
        while let Some(event) = self.client.consumer.poll(Duration::from_millis(1)) {
            match event {
                Ok(_) => return Err("a message has bypassed its partition's queue".into()),
                Err(error @ KafkaError::MessageConsumptionFatal(_)) => {
                    return Err(self.client.address.explain(&error));
                }
                Err(error) => is_down |= error.rdkafka_error_code() == Some(Code::AllBrokersDown),
            }
        }
        Ok(is_down)
    }

    /// Tells the job of the partitions that are not yet `known`.
    fn discover(&self, known: &mut Vec<i32>) -> Result<(), Trouble> {
        let Client { address, consumer } = &self.client;
        let mut new = address.partitions(consumer.client())?;
        let Some(resumed) = &self.resumed else { return Ok(()) };
        if let Some(lost) = resumed.keys().find(|id| new.binary_search(id).is_err()) {
            return Err(Trouble::Lasting(format!(
                "the checkpoint has a partition {lost}, but the topic has not"
            )));
        }
        new.retain(|id| known.binary_search(id).is_err());
        if new.is_empty() {
            return Ok(());
        }
        let all_at = |offset| self.client.list(new.iter().map(|&id| (id, offset)));
        let committed = offsets(&consumer.committed_offsets(all_at(Offset::Invalid)?, ATTEMPT)?)?;
        let firsts = offsets(&consumer.offsets_for_times(all_at(Offset::Beginning)?, ATTEMPT)?)?;
        let ends = offsets(&consumer.offsets_for_times(all_at(Offset::End)?, ATTEMPT)?)?;
        // A partition that is added later has nothing from before the job's start.
        let skips =
            self.starts_at_end && known.is_empty() && resumed.is_empty() && committed.is_empty();

        let mut found = Vec::new();
        for &partition in &new {
            let unknown = || KafkaError::MetadataFetch(Code::UnknownPartition);
            let (&first, &end) =
                firsts.get(&partition).zip(ends.get(&partition)).ok_or_else(unknown)?;
            let stored = resumed.get(&partition).or(committed.get(&partition));
            let offset = stored.copied().unwrap_or(if skips { end } else { first });
            // Some brokers understate the end, so an offset beyond it is left for a fetch to find.
            if offset < first {
                return Err(Trouble::Lasting(out_of_range(partition, offset)));
            }
            found.push(Found { partition, offset, is_at_end: first == end });
        }
        known.extend(new);
        known.sort_unstable();
        let _job_has_ended = self.news.send(Ok(found));
        Ok(())
    }
}

/// Leaves out the partitions that have no offset.
fn offsets(list: &TopicPartitionList) -> KafkaResult<Offsets> {
    let mut offsets = Offsets::new();
    for entry in list.elements() {
        entry.error()?;
        if let Offset::Offset(offset) = entry.offset() {
            offsets.insert(entry.partition(), offset);
        }
    }
    Ok(offsets)
}

pub(super) fn out_of_range(partition: i32, offset: i64) -> String {
    format!(
        "partition {partition} no longer has offset {offset}: retention has deleted records that were \
         not read, or the topic was made anew. To go on without them, reset the group's offsets or \
         name a new group, and delete the job's checkpoint if it has one"
    )
}
