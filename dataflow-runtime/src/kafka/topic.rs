//! `kafka(brokers, topic, group = g)`: the job's side of a topic that it reads.

use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::agent::{self, Agent, Commit, Found, Offsets};
use super::client::{Address, Complaints, Errand, GRACE, Setting};
use super::commits::Commits;
use super::messages::Reading;
use super::partition::Client;
use crate::engine::{Intake, Worker};
use crate::warning::warn;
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
    let commits = Commits::default();
    let topic =
        Topic { address, starts_at_end, link: None, is_connected: false, commits, deadline: None };
    setup.input(name, Intake::Topic(Box::new(topic)));
    reading
}

pub(crate) struct Topic {
    address: Address,
    starts_at_end: bool,
    /// Made when the job runs.
    link: Option<Link>,
    /// Whether it has found its partitions.
    pub is_connected: bool,
    commits: Commits,
    /// Until when the end of the job waits for the brokers.
    deadline: Option<Instant>,
}

struct Link {
    client: Client,
    news: UnboundedReceiver<Result<Vec<Found>, String>>,
    commits: mpsc::Sender<Commit>,
    complaints: Arc<Complaints>,
    agent: Errand,
}

impl Topic {
    /// Connects, unless it has. See [`Agent::resumed`].
    pub fn start(&mut self, resumed: impl FnOnce() -> Option<Offsets>) -> Result<&Client, String> {
        let link = match self.link.take() {
            Some(link) => link,
            None => self.connect(resumed()).map_err(|cause| self.address.cannot_read(cause))?,
        };
        Ok(&self.link.insert(link).client)
    }

    fn connect(&self, resumed: Option<Offsets>) -> Result<Link, String> {
        let ((sender, news), (commits, receiver)) = (unbounded_channel(), mpsc::channel());
        let complaints = Arc::<Complaints>::default();
        let client = Client::new(&self.address, agent::Context(Arc::clone(&complaints)))?;
        let agent = Agent {
            client: client.clone(),
            starts_at_end: self.starts_at_end,
            resumed,
            complaints: Arc::clone(&complaints),
            news: sender,
            commits: receiver,
        };
        let agent = Errand::start(|| agent.run()).map_err(|error| error.to_string())?;
        Ok(Link { client, news, commits, complaints, agent })
    }

    /// The next partitions that the agent has found, or why it has given up.
    pub fn poll_found(&mut self, cx: &mut Context<'_>) -> Poll<Result<Vec<Found>, String>> {
        let Some(link) = &mut self.link else { return Poll::Pending };
        let news = ready!(link.news.poll_recv(cx));
        let found = news.unwrap_or_else(|| Err("the client's thread has panicked".into()));
        self.is_connected |= found.is_ok();
        Poll::Ready(found.map_err(|cause| self.address.cannot_read(cause)))
    }

    /// Gives the group the offsets that have become safe. `input` is the topic's own.
    pub fn commit_what_is_safe(
        &mut self,
        worker: &Worker,
        input: usize,
        cx: &mut Context<'_>,
    ) -> Flow {
        let Some(link) = self.link.as_ref().filter(|_| self.is_connected) else {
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
        let Some(link) = self.link.as_ref().filter(|_| self.is_connected && !offsets.is_empty())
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
        let Some(Link { client, news, commits, complaints, agent }) = self.link.take() else {
            return;
        };
        complaints.abandon();
        drop((client, news, commits));
        agent.wait_until(self.deadline.unwrap_or_else(Self::deadline));
    }
}
