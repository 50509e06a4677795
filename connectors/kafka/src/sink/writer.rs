//! Hands messages to a producer, and keeps track of their delivery.

use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Instant;

use dataflow_core::{Context, Ending, Result, Route, Write, Writer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{
    BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext, PurgeConfig,
};

use super::Message;
use crate::address::Address;
use crate::client::{Callbacks, ClientThread, GRACE, Reports, TICK, lock, metadata};

type Producer = BaseProducer<Callbacks<Deliveries>>;

/// What the producer's threads tell the writer.
struct Deliveries {
    /// Set once the topic is found.
    has_topic: OnceLock<()>,
    confirmed: AtomicU64,
    /// When a message was last confirmed, or was sent while none was unconfirmed.
    progress_at: Mutex<Instant>,
    failure: OnceLock<String>,
    /// Has `flush` called, to report the failure.
    job: Waker,
    /// That of a writer that waits.
    waiter: Mutex<Option<Waker>>,
}

impl Reports for Deliveries {}

impl Deliveries {
    fn fail(&self, cause: String) {
        self.failure.get_or_init(|| cause);
        self.job.wake_by_ref();
    }

    fn wake(&self) {
        lock(&self.waiter).take().into_iter().for_each(Waker::wake);
    }
}

impl ProducerContext for Callbacks<Deliveries> {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        match result {
            Ok(_) => {
                *lock(&self.reports.progress_at) = Instant::now();
                self.reports.confirmed.fetch_add(1, Ordering::Release);
            }
            Err(_) if self.reports.failure.get().is_some() => {}
            Err((error, _)) => {
                let cause = self.address.explain(error);
                self.reports.fail(format!("a record was not delivered: {cause}"));
            }
        }
        self.reports.wake();
    }
}

/// One worker's producer.
pub struct KafkaWriter {
    /// `None` once it is closed. The thread holds on to it longer, since dropping it blocks.
    producer: Option<Arc<Producer>>,
    callbacks: Arc<Callbacks<Deliveries>>,
    thread: ClientThread,
    sent: u64,
}

impl KafkaWriter {
    pub(super) fn open(address: &Address, cx: &Context<'_>) -> Result<Self> {
        let deliveries = Deliveries {
            has_topic: OnceLock::new(),
            confirmed: AtomicU64::new(0),
            progress_at: Mutex::new(Instant::now()),
            failure: OnceLock::new(),
            job: cx.waker().clone(),
            waiter: Mutex::default(),
        };
        let producer = address.config.create_with_context(Callbacks::new(address, deliveries));
        let producer: Arc<Producer> = Arc::new(
            producer.map_err(|error| address.cannot("write to", &address.explain(&error)))?,
        );
        let (callbacks, served) = (Arc::clone(producer.context()), Arc::clone(&producer));
        let thread = ClientThread::spawn(move || serve(&served))?;
        let writer = Self { producer: Some(producer), callbacks, thread, sent: 0 };
        let reports = &writer.callbacks.reports;
        let is_over = || reports.has_topic.get().is_some() || cx.interrupted_at().is_some();
        let _interrupted = cx.block_on(writer.until(is_over));
        writer.check().map(|()| writer)
    }

    fn unconfirmed(&self) -> u64 {
        self.sent - self.callbacks.reports.confirmed.load(Ordering::Acquire)
    }

    fn check(&self) -> Result<()> {
        let failure = self.callbacks.reports.failure.get();
        failure.map_or(Ok(()), |cause| Err(self.callbacks.address.cannot("write to", cause)))
    }

    /// Completes when `is_over`, or a delivery has failed. It looks at least every [`TICK`].
    fn until(&self, mut is_over: impl FnMut() -> bool) -> impl Future<Output = ()> {
        poll_fn(move |task| {
            let reports = &self.callbacks.reports;
            *lock(&reports.waiter) = Some(task.waker().clone());
            if reports.failure.get().is_some() || is_over() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
    }

    /// Waits until `is_done`. Once the job is interrupted, the brokers must keep making progress.
    fn wait(&self, cx: &Context<'_>, mut is_done: impl FnMut() -> bool) -> Result<()> {
        // A job that has only come to its end waits as long as `timeout` lets a delivery take.
        let is_patient = matches!(cx.ending(), None | Some(Ending::Finished));
        if is_patient && cx.block_on(self.until(&mut is_done)).is_ok() {
            return self.check();
        }
        let interrupted_at = cx.interrupted_at().unwrap_or_else(Instant::now);
        let progress_at = &self.callbacks.reports.progress_at;
        let mut is_late = false;
        let mut is_over = || {
            is_done() || {
                is_late = interrupted_at.max(*lock(progress_at)).elapsed() >= GRACE;
                is_late
            }
        };
        while cx.block_on_patiently(GRACE, self.until(&mut is_over)).is_err() && !is_over() {
            // A job that has halted may refuse to wait at all.
            thread::sleep(TICK);
        }
        if is_late {
            let unconfirmed = self.unconfirmed();
            self.callbacks.reports.fail(format!(
                "the job is ending, and no broker has confirmed its last {unconfirmed} records"
            ));
        }
        self.check()
    }
}

/// Finds the topic, and runs the producer's callbacks until the writer is dropped.
fn serve(producer: &Producer) {
    let callbacks = producer.context();
    let reports = &callbacks.reports;
    thread::scope(|scope| {
        let find_topic = || {
            match callbacks.retry(|| metadata(producer.client())) {
                Ok(_) => _ = reports.has_topic.set(()),
                Err(cause) => reports.fail(cause),
            }
            reports.wake();
        };
        if let Err(error) = thread::Builder::new().spawn_scoped(scope, find_topic) {
            reports.fail(error.to_string());
        }
        while !callbacks.is_closed() {
            producer.poll(TICK);
            reports.wake();
        }
        // What the job has given up on must not be sent behind the back of its next run.
        producer.purge(PurgeConfig::default().queue());
    });
}

impl Write<Message> for KafkaWriter {
    fn write(&mut self, message: Message, cx: &Context<'_>) -> Result<()> {
        let producer = self.producer.as_ref().expect("it is open");
        let address = &self.callbacks.address;
        if self.unconfirmed() == 0 {
            *lock(&self.callbacks.reports.progress_at) = Instant::now();
        }
        let (key, payload) = (message.key.as_deref(), message.payload.as_deref());
        let mut refusal = None;
        let mut is_taken = || {
            let record = BaseRecord { key, payload, ..BaseRecord::to(&address.topic) };
            refusal = producer.send(record).err().map(|(error, _)| error);
            refusal != Some(KafkaError::MessageProduction(Code::QueueFull))
        };
        let waited = if is_taken() { Ok(()) } else { self.wait(cx, is_taken) };
        self.sent += u64::from(refusal.is_none());
        waited?;
        refusal.map_or(Ok(()), |error| Err(address.cannot("write to", &address.explain(&error))))
    }

    fn route(message: &Message) -> Route {
        // FNV-1a, which is the same in every process.
        let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = |key: &Vec<u8>| key.iter().fold(0xcbf2_9ce4_8422_2325, mix);
        message.key.as_ref().map(hash).map_or(Route::Input, Route::Key)
    }
}

impl Writer for KafkaWriter {
    type Prepared = ();

    fn prepare(&mut self, cx: &Context<'_>) -> Result<()> {
        if self.unconfirmed() == 0 {
            return self.check();
        }
        self.wait(cx, || self.unconfirmed() == 0)
    }

    fn flush(&mut self, _: &Context<'_>) -> Result<()> {
        self.check()
    }

    fn close(&mut self, cx: &Context<'_>) -> Result<()> {
        let confirmed = self.prepare(cx);
        self.producer = None;
        self.callbacks.close();
        self.thread.wait(cx.interrupted_at().unwrap_or_else(Instant::now) + GRACE);
        confirmed
    }
}

impl Drop for KafkaWriter {
    fn drop(&mut self) {
        self.producer = None;
        self.callbacks.close();
    }
}
