//! Configures `object_store`, and makes blocking calls of its requests, with retries.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use dataflow_core::{GiveUp, warn};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientConfigKey, RetryConfig};
use tokio::runtime::{Builder, Runtime};

use crate::failure::Failure;

const LONGEST_OUTAGE: Duration = Duration::from_secs(15 * 60);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// It doubles whenever it is reached, so that a slow link gets through in the end.
const FIRST_TIMEOUT: Duration = Duration::from_secs(20);
/// How often a call that waits asks whether to give up.
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// The caller's thread may belong to another runtime, or to none.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(2).thread_name("s3").enable_all().build()
});

#[derive(Clone)]
pub(crate) struct Client {
    store: AmazonS3,
    signs: bool,
    /// Whether there have been credentials. From then on, the lack of them is an outage.
    had_credentials: Arc<AtomicBool>,
    give_up: GiveUp,
}

impl Client {
    pub fn new(bucket: &str, give_up: GiveUp) -> io::Result<Self> {
        // `reqwest` takes the process's provider. If the program has chosen one, that stays.
        #[allow(deprecated, reason = "the alternative, aws-lc, takes minutes to build")]
        let _has_one = rustls::crypto::ring::default_provider().install_default();
        let builder = AmazonS3Builder::from_env();
        let setting = |key| builder.get_config_value(&key);
        let endpoint = setting(Key::S3Endpoint).or(setting(Key::Endpoint)).unwrap_or_default();
        let signs = setting(Key::SkipSignature).is_none_or(|skips| skips == "false");
        let allows_http = endpoint.starts_with("http://").to_string();
        let store = builder
            .with_bucket_name(bucket)
            .with_config(Key::Client(ClientConfigKey::AllowHttp), allows_http)
            // `call` times requests and repeats them, since a conditional put must know of that.
            .with_config(Key::Client(ClientConfigKey::Timeout), "1h")
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_disable_bulk_delete(true)
            .build()
            .map_err(|error| {
                let cause = Failure::from(error).cause;
                io::Error::new(
                    ErrorKind::InvalidInput,
                    format!("check the AWS_* variables: {cause}"),
                )
            })?;
        Ok(Self { store, signs, had_credentials: Arc::default(), give_up })
    }

    /// Runs `request` until it succeeds or fails for good. It is told whether it has run before.
    pub fn call<T, F>(
        &self,
        url: &str,
        mut request: impl FnMut(AmazonS3, bool) -> F,
    ) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let (started, mut pause, mut timeout) = (Instant::now(), Duration::ZERO, FIRST_TIMEOUT);
        let (mut cause, mut has_warned) = (String::from("the server has not answered"), false);
        loop {
            let attempt = self.clone().signed(request(self.store.clone(), !pause.is_zero()));
            let attempt = async move {
                // Even a sleep of no time waits for the timer's next tick.
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
                tokio::time::timeout(timeout, attempt).await
            };
            let failure = match self.wait(started, attempt)? {
                Some(Ok(Ok(value))) => return Ok(value),
                Some(Ok(Err(failure))) => failure,
                Some(Err(_elapsed)) => {
                    timeout *= 2;
                    Failure::transient("the server does not answer")
                }
                None => Failure::lasting(ErrorKind::TimedOut, format!("gave up waiting: {cause}")),
            };
            cause = failure.cause;
            if !failure.is_transient || started.elapsed() > LONGEST_OUTAGE {
                return Err(io::Error::new(failure.kind, cause));
            }
            if started.elapsed() > Duration::from_secs(1) && !has_warned {
                warn(format_args!("cannot reach {url}, and will try again: {cause}"));
                has_warned = true;
            }
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
    }

    async fn signed<T>(
        self,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Failure> {
        if self.signs && !self.had_credentials.load(Ordering::Relaxed) {
            self.store.credentials().get_credential().await.map_err(|error| {
                let advice =
                    "found no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
                let cause =
                    format!("{advice} (asking for a role's: {})", Failure::from(error).cause);
                Failure::lasting(ErrorKind::PermissionDenied, cause)
            })?;
            self.had_credentials.store(true, Ordering::Relaxed);
        }
        Ok(request.await?)
    }

    /// The output of `future`, or `None` if the caller gives up first.
    fn wait<F>(&self, started: Instant, future: F) -> io::Result<Option<F::Output>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let runtime = RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        let (sender, receiver) = mpsc::channel();
        let task = runtime.spawn(async move { drop(sender.send(future.await)) });
        loop {
            match receiver.recv_timeout(CHECK_EVERY) {
                Ok(output) => return Ok(Some(output)),
                Err(RecvTimeoutError::Timeout) if !(self.give_up)(started.elapsed()) => {}
                Err(RecvTimeoutError::Timeout) => {
                    task.abort();
                    return Ok(None);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("the S3 client has panicked"));
                }
            }
        }
    }
}
