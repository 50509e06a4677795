//! `kafka(brokers, topic, group = g)`.
//!
//! Each process has one consumer. Whatever may block on a broker runs on its threads, a module
//! each: [`discovery`], [`fetching`], [`health`] and [`commits`]. The job's workers only touch the
//! [`state`] that these share.

mod batch;
mod commits;
mod consumer;
mod discovery;
mod fetching;
mod health;
mod reader;
mod state;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use batch::{KafkaMessage, Yields};
use dataflow_core::{BoxError, Context, Enumerator, Result, Source, Split, Splits};

use self::batch::Reading;
use self::discovery::Start;
use self::reader::PartitionReader;
use self::state::{Position, Shared};
use crate::address::{Address, Setting};
use crate::client::GRACE;

const DEFAULTS: [(&str, &str); 5] = [
    ("auto.offset.reset", "earliest"),
    ("queued.max.messages.kbytes", "8192"),
    // A job empties a full queue long before the client's default of a second has passed.
    ("fetch.queue.backoff.ms", "10"),
    ("topic.metadata.refresh.interval.ms", "30000"),
    // Otherwise a topic that a broker did not know for a moment is left unread for 30 seconds.
    ("topic.metadata.propagation.max.ms", "0"),
];
const RESERVED: [&str; 3] = ["group.id", "enable.auto.commit", "enable.partition.eof"];

/// The messages of a topic, each in the form that `R` gives it.
pub struct KafkaSource<R> {
    address: Address,
    start: Start,
    /// Made once the options are all set.
    shared: OnceLock<Arc<Shared>>,
    reading: PhantomData<fn() -> R>,
}

/// Declares `kafka`.
pub fn kafka<R: Reading>(
    brokers: &(impl AsRef<str> + ?Sized),
    topic: &(impl AsRef<str> + ?Sized),
    group: &(impl AsRef<str> + ?Sized),
    _reading: R,
    settings: impl IntoIterator<Item = impl Setting>,
    timeout: Duration,
) -> KafkaSource<R> {
    let mut address = Address::new(brokers.as_ref(), topic.as_ref(), timeout);
    address.configure(&DEFAULTS, settings, &RESERVED);
    if group.as_ref().is_empty() {
        address.refuse("`group` must have a name");
    }
    let start = match &*address.setting("auto.offset.reset") {
        "largest" => Start::Latest,
        "error" => Start::Refuse,
        _ => Start::Earliest,
    };
    for (name, value) in RESERVED.into_iter().zip([group.as_ref(), "false", "true"]) {
        address.config.set(name, value);
    }
    // The client would otherwise skip what retention has deleted.
    address.config.set("auto.offset.reset", "error");
    address.config.set("statistics.interval.ms", health::INTERVAL.as_millis().to_string());
    KafkaSource { address, start, shared: OnceLock::new(), reading: PhantomData }
}

impl<R> KafkaSource<R> {
    /// Logs in with OAUTHBEARER. `token` returns a token and how long it is valid.
    pub fn token<E: Into<BoxError>>(
        mut self,
        token: impl Fn() -> Result<(String, Duration), E> + Send + Sync + 'static,
    ) -> Self {
        self.address.set_token(token);
        self
    }

    fn shared(&self) -> &Arc<Shared> {
        self.shared.get_or_init(|| Arc::new(Shared::new(self.address.clone(), self.start)))
    }
}

impl<R: Reading> Source for KafkaSource<R> {
    type Reader = PartitionReader<R>;

    const BLOCKS: bool = false;
    const SPAWNS: bool = false;

    fn name(&self) -> Option<String> {
        Some(format!("topic {}", self.address.topic))
    }

    fn validate(&self) -> Result<()> {
        self.address.validate()
    }

    fn resume(&mut self, splits: &[Split<Position>], _: &Context<'_>) -> Result<()> {
        self.shared().lock().resumed = splits.iter().filter_map(|split| split.position).collect();
        Ok(())
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position>>> {
        let shared = Arc::clone(self.shared());
        Some(Box::new(move |splits: &mut Splits<Position>, cx: &Context<'_>| {
            consumer::start(&shared)?;
            discovery::take_found(&shared, splits, cx)
        }))
    }

    fn open(
        &mut self,
        split: &str,
        position: Option<Position>,
        _: &Context<'_>,
    ) -> Result<Self::Reader> {
        let position = position.ok_or_else(|| format!("{split} has no offset"))?;
        consumer::start(self.shared())?;
        Ok(PartitionReader::new(self.shared(), position))
    }

    fn acknowledge(&mut self, splits: &[Split<Position>], _: &Context<'_>) -> Result<()> {
        commits::request(self.shared(), splits.iter().filter_map(|split| split.position));
        Ok(())
    }

    fn close(&mut self, cx: &Context<'_>) {
        let deadline = cx.interrupted_at().unwrap_or_else(Instant::now) + GRACE;
        commits::wait(self.shared(), deadline);
        if let Some(thread) = self.shared().close() {
            thread.wait(deadline);
        }
    }
}

impl<R> Drop for KafkaSource<R> {
    fn drop(&mut self) {
        self.shared.get().and_then(|shared| shared.close());
    }
}
