//! `kafka(brokers, topic, group = g)`: the job's side of a topic that it reads.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::agent::{self, Agent, Commit, Found, Offsets, out_of_range};
use super::client::{Address, Complaints, Errand, GRACE, Setting};
use super::commits::Commits;
use super::messages::{Messages, Reading};
use crate::engine::{Intake, Worker};
use crate::error::warn;
use crate::wiring::{Flow, Setup};

const DEFAULTS: [(&str, &str); 3] = [
    // Each partition has a queue of this size.
    ("queued.max.messages.kbytes", "16384"),
    // A job empties a full queue long before the client's default of a second has passed.
    ("fetch.queue.backoff.ms", "10"),
    ("topic.metadata.refresh.interval.ms", "30000"),
];
const RESERVED: [&str; 3] = ["group.id", "enable.auto.commit", "enable.partition.eof"];

/// The messages of a topic, each in the form that `reading` gives it.
pub fn kafka<R: Reading>(
    mut setup: Setup<'_>,
    brokers: &(impl AsRef<str> + ?Sized),
    topic: &(impl AsRef<str> + ?Sized),
    group: &(impl AsRef<str> + ?Sized),
    reading: R,
    settings: impl IntoIterator<Item = impl Setting>,
    timeout: Duration,
) -> R {
    let mut address = Address::new(&mut setup, brokers.as_ref(), topic.as_ref(), timeout);
    DEFAULTS.into_iter().for_each(|(name, value)| _ = address.config.set(name, value));
    address.configure(&mut setup, settings, &RESERVED);
    if group.as_ref().is_empty() {
        setup.refuse("`group` must have a name");
    }
    let starts_at_end =
        matches!(address.config.get("auto.offset.reset"), Some("latest" | "largest" | "end"));
    for (name, value) in RESERVED.into_iter().zip([group.as_ref(), "false", "true"]) {
        address.config.set(name, value);
    }
    // The client would otherwise skip what retention has deleted.
    address.config.set("auto.offset.reset", "error");
    let name = format!("topic {}", address.topic);
    let topic =
        Topic { address, starts_at_end, link: None, commits: Commits::default(), deadline: None };
    setup.input(name, Intake::Topic(Box::new(topic)));
    reading
}

pub(crate) struct Topic {
    address: Address,
    starts_at_end: bool,
    /// Made when the job runs.
    link: Option<Link>,
    commits: Commits,
    /// Until when the end of the job waits for the brokers.
    deadline: Option<Instant>,
}

struct Link {
    /// Each partition's queue, and whether the last that it brought was the partition's end.
    queues: BTreeMap<i32, (PartitionQueue<agent::Context>, bool)>,
    news: UnboundedReceiver<Result<Vec<Found>, String>>,
    commits: mpsc::Sender<Commit>,
    complaints: Arc<Complaints>,
    agent: Errand,
}

/// What is left of a partition after a batch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fetched {
    More,
    /// Nothing for now, but the broker may have more.
    Behind,
    All,
}

impl Topic {
    fn cannot_read(&self, cause: impl std::fmt::Display) -> String {
        format!("cannot read {}: {cause}", self.address)
    }

    pub fn is_connected(&self) -> bool {
        self.link.as_ref().is_some_and(|link| !link.queues.is_empty())
    }

    /// Connects, unless it has. `resumed` has the offsets of a checkpoint.
    pub fn start(&mut self, resumed: impl FnOnce() -> Offsets) -> Result<(), String> {
        if self.link.is_some() {
            return Ok(());
        }
        let ((sender, news), (commits, receiver)) = (unbounded_channel(), mpsc::channel());
        let complaints = Arc::<Complaints>::default();
        let agent = Agent {
            address: self.address.clone(),
            starts_at_end: self.starts_at_end,
            resumed: resumed(),
            complaints: Arc::clone(&complaints),
            news: sender,
            commits: receiver,
        };
        let agent = Errand::start(|| agent.run()).map_err(|error| self.cannot_read(error))?;
        self.link = Some(Link { queues: Default::default(), news, commits, complaints, agent });
        Ok(())
    }

    /// Takes in new partitions. `seat` is given each with its first offset, and returns its waker.
    pub fn poll_partitions(
        &mut self,
        cx: &mut Context<'_>,
        mut seat: impl FnMut(i32, i64) -> Waker,
    ) -> Poll<String> {
        while let Some(link) = &mut self.link {
            let news = ready!(link.news.poll_recv(cx));
            let found = match news.unwrap_or_else(|| Err("the client's thread has panicked".into()))
            {
                Ok(found) => found,
                Err(cause) => return Poll::Ready(self.cannot_read(cause)),
            };
            for Found { partition, offset, is_at_end, mut queue } in found {
                let waker = seat(partition, offset);
                waker.wake_by_ref();
                queue.set_nonempty_callback(move || waker.wake_by_ref());
                link.queues.insert(partition, (queue, is_at_end));
            }
        }
        Poll::Pending
    }

    /// Fills `messages` with at most `limit` of a partition, which has been read up to `offset`.
    /// After an error it has those before the error.
    pub fn fetch(
        &mut self,
        partition: i32,
        offset: i64,
        limit: usize,
        messages: &mut Messages,
    ) -> Result<Fetched, String> {
        messages.clear(partition);
        let queue = self.link.as_mut().and_then(|link| link.queues.get_mut(&partition));
        let Some((queue, is_at_end)) = queue else { return Ok(Fetched::Behind) };
        let error = loop {
            if messages.is_full(limit) {
                return Ok(Fetched::More);
            }
            match queue.poll(Duration::ZERO) {
                Some(Ok(message)) => {
                    messages.push(&message);
                    *is_at_end = false;
                }
                Some(Err(KafkaError::PartitionEOF(_))) => *is_at_end = true,
                Some(Err(error)) => break error,
                None => return Ok(if *is_at_end { Fetched::All } else { Fetched::Behind }),
            }
        };
        Err(self.cannot_read(match error.rdkafka_error_code() {
            Some(Code::AutoOffsetReset | Code::OffsetOutOfRange) => {
                out_of_range(partition, messages.end().unwrap_or(offset))
            }
            _ => format!("partition {partition}: {}", self.address.explain(&error)),
        }))
    }

    /// Gives the group the offsets that have become safe. `input` is the topic's own.
    pub fn commit_what_is_safe(
        &mut self,
        worker: &Worker,
        input: usize,
        cx: &mut Context<'_>,
    ) -> Flow {
        let Some(link) = self.link.as_ref().filter(|link| !link.queues.is_empty()) else {
            return Ok(());
        };
        if let Some(offsets) = self.commits.poll(worker, input, cx)? {
            let _agent_has_failed = link.commits.send(Commit(offsets, None));
        }
        Ok(())
    }

    /// Whether it needs no turn when a partition has been read further.
    pub fn is_committing(&self) -> bool {
        self.commits.is_busy()
    }

    /// Commits for the last time, and waits for that until `deadline`. `is_complete` says that
    /// every input has ended and every sink is closed.
    pub fn finish(&mut self, worker: &Worker, input: usize, is_complete: bool, deadline: Instant) {
        self.deadline = Some(deadline);
        let offsets: Offsets = self.commits.last(worker, input, is_complete);
        let Some(link) =
            self.link.as_ref().filter(|link| !link.queues.is_empty() && !offsets.is_empty())
        else {
            return;
        };
        let (stored, answer) = mpsc::channel();
        let _agent_has_failed = link.commits.send(Commit(offsets, Some(stored)));
        if answer.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_err() {
            warn(format_args!(
                "the last offsets of {} are not committed, so the group may read some records again",
                self.address
            ));
        }
    }

    /// When a job that ends now gives up on its brokers.
    pub fn deadline() -> Instant {
        Instant::now() + GRACE
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        let Some(Link { queues, news, commits, complaints, agent }) = self.link.take() else {
            return;
        };
        complaints.abandon();
        drop((queues, news, commits));
        agent.wait_until(self.deadline.unwrap_or_else(Self::deadline));
    }
}
