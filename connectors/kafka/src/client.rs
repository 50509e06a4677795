//! What a consumer and a producer share: librdkafka's callbacks, retries, and a thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use rdkafka::ClientContext;
use rdkafka::client::{Client, OAuthToken};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::metadata::Metadata;

use crate::address::Address;

/// How long a job that is ending waits for a broker that does not answer.
pub(crate) const GRACE: Duration = Duration::from_secs(5);
/// How long a thread waits inside librdkafka before it looks whether the job has ended.
pub(crate) const TICK: Duration = Duration::from_millis(50);
/// A request cannot be interrupted, so this is how long its thread may outlive the job.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);
/// A broker that has just started may not know a topic yet.
const UNKNOWN_TOPIC_GRACE: Duration = Duration::from_secs(3);

/// Why a request has failed.
pub(crate) enum RequestError {
    /// Trying again may help.
    Retriable(KafkaError),
    UnknownTopic,
    Fatal(String),
}

pub(crate) const NO_SUCH_TOPIC: &str = "there is no such topic. Create it, or check its name";

impl From<KafkaError> for RequestError {
    fn from(error: KafkaError) -> Self {
        match error.rdkafka_error_code() {
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => Self::UnknownTopic,
            Some(code @ (Code::TopicAuthorizationFailed | Code::GroupAuthorizationFailed)) => {
                Self::Fatal(code.to_string())
            }
            _ => Self::Retriable(error),
        }
    }
}

/// Takes a client's callbacks. `reports` holds those that only a consumer or a producer gets.
pub(crate) struct Callbacks<R> {
    pub address: Address,
    pub reports: R,
    /// Why a connection last failed. Requests only say that they timed out.
    connection_error: Mutex<Option<String>>,
    is_closed: AtomicBool,
}

/// What a kind of client does with librdkafka's statistics.
pub(crate) trait Reports: Send + Sync {
    fn statistics(&self, _statistics: rdkafka::Statistics) {}
}

impl<R: Reports> ClientContext for Callbacks<R> {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            *lock(&self.connection_error) = Some(reason.to_owned());
        }
    }

    fn stats(&self, statistics: rdkafka::Statistics) {
        self.reports.statistics(statistics);
    }

    fn generate_oauth_token(
        &self,
        _config: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        let provider = self.address.token.as_deref().ok_or("the step has no `token`")?;
        let provided = catch_unwind(AssertUnwindSafe(provider)).map_err(|_| "`token` panicked")?;
        let (token, lifetime) = provided.map_err(|error| error.to_string())?;
        let expiry = SystemTime::UNIX_EPOCH.elapsed()?.saturating_add(lifetime).as_millis();
        // librdkafka turns it into microseconds.
        let lifetime_ms = expiry.min(i64::MAX as u128 / 1000) as i64;
        // The broker takes the principal from the token.
        Ok(OAuthToken { token, principal_name: String::new(), lifetime_ms })
    }
}

impl<R: Reports> Callbacks<R> {
    pub fn new(address: &Address, reports: R) -> Self {
        let (connection_error, is_closed) = Default::default();
        Self { address: address.clone(), reports, connection_error, is_closed }
    }

    /// Tells the client's threads to end.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// How long one request may take.
    pub fn patience(&self) -> Duration {
        self.address.timeout.min(LONGEST_REQUEST)
    }

    /// Repeats `request` until it succeeds, `timeout` has passed, or the job has ended.
    pub fn retry<T>(
        &self,
        mut request: impl FnMut() -> Result<T, RequestError>,
    ) -> Result<T, String> {
        let (started, timeout, mut unknown_since) = (Instant::now(), self.address.timeout, None);
        loop {
            let error = match request() {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let is_over = started.elapsed() >= timeout || self.is_closed();
            match error {
                RequestError::Fatal(cause) => return Err(cause),
                RequestError::UnknownTopic => {
                    let since = unknown_since.get_or_insert_with(Instant::now);
                    if is_over || since.elapsed() >= UNKNOWN_TOPIC_GRACE {
                        return Err(NO_SUCH_TOPIC.into());
                    }
                }
                RequestError::Retriable(error) if is_over => {
                    let cause =
                        lock(&self.connection_error).clone().unwrap_or_else(|| error.to_string());
                    return Err(format!(
                        "no broker has answered within {timeout:?} ({}). Check the address and `config`, or raise `timeout`",
                        self.address.without_secrets(cause)
                    ));
                }
                RequestError::Retriable(_) => {}
            }
            thread::sleep(BETWEEN_ATTEMPTS);
        }
    }
}

/// Asks for the metadata of the client's topic, which is then the first of its `topics`.
pub(crate) fn metadata<R: Reports>(
    client: &Client<Callbacks<R>>,
) -> Result<Metadata, RequestError> {
    let callbacks = client.context();
    let metadata = client.fetch_metadata(Some(&callbacks.address.topic), callbacks.patience())?;
    match metadata.topics().first().ok_or(RequestError::UnknownTopic)?.error() {
        Some(code) => Err(KafkaError::MetadataFetch(code.into()).into()),
        None => Ok(metadata),
    }
}

/// The thread that owns a client. It may be stuck on a dead broker, so it is never joined.
pub(crate) struct ClientThread(mpsc::Receiver<()>);

impl ClientThread {
    pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let (running, ended) = mpsc::channel();
        thread::Builder::new().name("kafka".into()).spawn(move || {
            work();
            drop(running);
        })?;
        Ok(Self(ended))
    }

    /// Gives the client a moment to shut down, so that its connections end with the job.
    pub fn wait(&self, deadline: Instant) {
        let left = deadline.saturating_duration_since(Instant::now());
        let _ended_or_stuck = self.0.recv_timeout(left.min(Duration::from_secs(1)));
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
