//! What reading and writing share: the client's settings, its complaints, and finding the topic.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use rdkafka::client::Client;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext};

use crate::secrets::{MASK, names_secret};
use crate::wiring::Setup;

/// How long one request may block its thread.
pub(super) const ATTEMPT: Duration = Duration::from_secs(2);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(100);
/// How long a job that is ending waits for a broker that does not answer.
pub(super) const GRACE: Duration = Duration::from_secs(5);

/// A topic, and how to reach it.
#[derive(Clone)]
pub(super) struct Address {
    pub brokers: String,
    pub topic: String,
    pub config: ClientConfig,
    pub timeout: Duration,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {} at {}", self.topic, self.brokers)
    }
}

impl Address {
    pub fn new(setup: &mut Setup<'_>, brokers: &str, topic: &str, timeout: Duration) -> Self {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=249).contains(&topic.len()) || !topic.chars().all(is_legal) {
            setup.refuse(format_args!(
                "{topic:?} is not a topic's name: expected 1 to 249 letters, digits, `.`, `_` or `-`"
            ));
        }
        if brokers.trim().is_empty() || brokers.contains('@') {
            setup.refuse("expected brokers such as \"a:9092,b:9092\"; credentials go in `config`");
        }
        setup.positive_millis("`timeout`", timeout);
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", brokers).set("allow.auto.create.topics", "false");
        Self { brokers: brokers.to_owned(), topic: topic.to_owned(), config, timeout }
    }

    /// Adds the user's settings, and refuses those that the step's promises rest on.
    pub fn configure(
        &mut self,
        setup: &mut Setup<'_>,
        settings: impl IntoIterator<Item = impl Setting>,
        reserved: &[&str],
    ) {
        for setting in settings {
            let (name, value) = setting.parts();
            if reserved.contains(&name)
                || ["bootstrap.servers", "metadata.broker.list"].contains(&name)
            {
                setup
                    .refuse(format_args!("`config` cannot set `{name}`: this step sets it itself"));
            }
            self.config.set(name, value);
        }
        if let Err(error) = self.config.create_native_config() {
            setup.refuse(self.explain(&error));
        }
    }

    pub fn cannot_read(&self, cause: impl fmt::Display) -> String {
        format!("cannot read {self}: {cause}")
    }

    /// The client's error, without any secret that it quotes.
    pub fn explain(&self, error: &KafkaError) -> String {
        self.without_secrets(match error {
            KafkaError::ClientConfig(_, cause, name, _) => format!("bad setting `{name}`: {cause}"),
            _ => error.to_string(),
        })
    }

    fn without_secrets(&self, text: String) -> String {
        let settings = self.config.config_map();
        let secrets = settings.into_keys().filter(|name| names_secret(name));
        let secrets =
            secrets.filter_map(|name| self.config.get(name)).filter(|secret| !secret.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, MASK))
    }

    /// The topic's partitions.
    pub fn partitions(&self, client: &Client<impl ClientContext>) -> Result<Vec<i32>, Trouble> {
        let metadata = client.fetch_metadata(Some(&self.topic), ATTEMPT)?;
        let topic = metadata.topics().first();
        match topic
            .map_or(Some(Code::UnknownTopicOrPartition), |topic| topic.error().map(Code::from))
        {
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => {
                Err(Trouble::Lasting("there is no such topic. Create it, or check its name".into()))
            }
            Some(code) => Err(KafkaError::MetadataFetch(code).into()),
            None => {
                let partitions = topic.into_iter().flat_map(|topic| topic.partitions());
                let mut ids: Vec<i32> = partitions.map(|partition| partition.id()).collect();
                ids.sort_unstable();
                Ok(ids)
            }
        }
    }

    /// Repeats `attempt` until it succeeds, `timeout` has passed, or the job has ended.
    pub fn insist<T>(
        &self,
        complaints: &Complaints,
        mut attempt: impl FnMut() -> Result<T, Trouble>,
    ) -> Result<T, String> {
        let started = Instant::now();
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Trouble::Lasting(cause)) => return Err(cause),
                Err(Trouble::Passing(error))
                    if started.elapsed() >= self.timeout || complaints.is_abandoned() =>
                {
                    let cause = complaints.last().unwrap_or_else(|| error.to_string());
                    return Err(format!(
                        "no broker has answered within {:?} ({}). Check the address and `config`, or raise `timeout`",
                        self.timeout,
                        self.without_secrets(cause)
                    ));
                }
                Err(Trouble::Passing(_)) => thread::sleep(BETWEEN_ATTEMPTS),
            }
        }
    }
}

/// One of the client's settings.
#[diagnostic::on_unimplemented(
    message = "expected a Kafka setting as a pair of strings, found `{Self}`",
    label = "expected settings such as `[(\"security.protocol\", \"ssl\")]`"
)]
pub trait Setting {
    fn parts(&self) -> (&str, &str);
}

#[diagnostic::do_not_recommend]
impl<N: AsRef<str>, V: AsRef<str>> Setting for (N, V) {
    fn parts(&self) -> (&str, &str) {
        (self.0.as_ref(), self.1.as_ref())
    }
}

#[diagnostic::do_not_recommend]
impl<S: Setting> Setting for &S {
    fn parts(&self) -> (&str, &str) {
        S::parts(self)
    }
}

pub(super) enum Trouble {
    /// Trying again may help.
    Passing(KafkaError),
    Lasting(String),
}

impl From<KafkaError> for Trouble {
    fn from(error: KafkaError) -> Self {
        match error.rdkafka_error_code() {
            Some(code @ (Code::TopicAuthorizationFailed | Code::GroupAuthorizationFailed)) => {
                Self::Lasting(code.to_string())
            }
            _ => Self::Passing(error),
        }
    }
}

/// Keeps the reason for which a connection last failed. Requests only say that they timed out.
#[derive(Default)]
pub(super) struct Complaints {
    last: Mutex<Option<String>>,
    is_abandoned: AtomicBool,
}

impl Complaints {
    pub fn note(&self, error: &KafkaError, reason: &str) {
        if !matches!(error.rdkafka_error_code(), Some(Code::AllBrokersDown | Code::PartitionEOF)) {
            *self.last.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.to_owned());
        }
    }

    fn last(&self) -> Option<String> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Says that the job no longer waits for a connection.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Ordering::Relaxed)
    }
}

/// A thread that may be stuck on a dead broker, so that nothing waits for it long.
pub(super) struct Errand(mpsc::Receiver<()>);

impl Errand {
    pub fn start(work: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let (running, done) = mpsc::channel();
        thread::Builder::new().name("kafka".into()).spawn(move || {
            work();
            drop(running);
        })?;
        Ok(Self(done))
    }

    pub fn wait_until(self, deadline: Instant) {
        let _ended_or_stuck =
            self.0.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }
}
