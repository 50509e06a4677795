//! Hands messages to the client, and keeps track of their delivery.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{
    BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer,
};

use super::client::{Address, Complaints, Errand, GRACE};
use crate::engine::{Control, Destination, Worker};

/// How often a wait for the brokers looks whether it is over.
const GLANCE: Duration = Duration::from_millis(1);

/// What the client's threads tell the job.
struct Reports {
    control: Arc<Control>,
    complaints: Complaints,
    delivered: AtomicU64,
    failure: OnceLock<KafkaError>,
}

impl ClientContext for Reports {
    fn error(&self, error: KafkaError, reason: &str) {
        self.complaints.note(&error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        match result {
            Ok(_) => _ = self.delivered.fetch_add(1, Ordering::Release),
            Err((error, _)) => {
                self.failure.get_or_init(|| error.clone());
                self.control.ring();
            }
        }
    }
}

pub(super) struct Producer {
    address: Address,
    /// Made when the job runs.
    client: Option<ThreadedProducer<Reports>>,
    sent: u64,
    /// Whether a wait has been given up, so that no other need start.
    is_hopeless: bool,
}

impl Producer {
    pub fn new(address: Address) -> Self {
        Self { address, client: None, sent: 0, is_hopeless: false }
    }

    fn delivered(&self) -> u64 {
        self.client.as_ref().map_or(0, |client| client.context().delivered.load(Ordering::Acquire))
    }

    /// Waits until `is_done`. Once the job is ending, the brokers must keep making progress.
    fn wait(&self, worker: &Worker, mut is_done: impl FnMut() -> bool) -> io::Result<()> {
        let (mut progress, mut since) = (self.delivered(), Instant::now());
        while !is_done() {
            self.check()?;
            let is_ending = worker.control.is_stopping()
                || worker.control.is_cancelled()
                || worker.failure.borrow().is_some();
            if !is_ending || progress != self.delivered() {
                (progress, since) = (self.delivered(), Instant::now());
            } else if self.is_hopeless || since.elapsed() >= GRACE {
                let unconfirmed = self.sent - progress;
                return Err(io::Error::other(format!(
                    "the job is ending, and no broker has confirmed its last {unconfirmed} records"
                )));
            }
            std::thread::sleep(GLANCE);
        }
        Ok(())
    }
}

impl Destination for Producer {
    fn name(&self) -> String {
        self.address.to_string()
    }

    fn open(&mut self, worker: &Worker) -> io::Result<()> {
        let control = Arc::clone(&worker.control);
        let reports = Reports {
            control,
            complaints: Complaints::default(),
            delivered: AtomicU64::new(0),
            failure: OnceLock::new(),
        };
        let client = self.address.config.create_with_context(reports);
        let client: &ThreadedProducer<_> = self
            .client
            .insert(client.map_err(|error| io::Error::other(self.address.explain(&error)))?);

        let (answer, address, prober) =
            (Arc::new(OnceLock::new()), self.address.clone(), client.clone());
        let found = Arc::clone(&answer);
        Errand::start(move || {
            found.get_or_init(|| {
                address.insist(&prober.context().complaints, || address.partitions(prober.client()))
            });
        })?;
        let control = &worker.control;
        self.wait(worker, || {
            answer.get().is_some() || control.is_stopping() || control.is_cancelled()
        })?;
        answer.get().cloned().transpose().map(drop).map_err(io::Error::other)
    }

    fn write(&mut self, _unwritten: &mut &[u8], _worker: &Worker) -> io::Result<()> {
        unreachable!("`kafka_sink` sends messages, not lines")
    }

    fn send(
        &mut self,
        key: Option<&[u8]>,
        payload: Option<&[u8]>,
        worker: &Worker,
    ) -> io::Result<()> {
        let client = self.client.as_ref().expect("outlets are opened before the first batch");
        let mut refusal = None;
        let mut is_taken = || {
            refusal = client
                .send(BaseRecord { key, payload, ..BaseRecord::to(&self.address.topic) })
                .err()
                .map(|(error, _)| error);
            refusal != Some(KafkaError::MessageProduction(Code::QueueFull))
        };
        if !is_taken() {
            self.wait(worker, is_taken).inspect_err(|_| self.is_hopeless = true)?;
        }
        self.sent += u64::from(refusal.is_none());
        refusal.map_or(Ok(()), |error| Err(io::Error::other(self.address.explain(&error))))
    }

    fn check(&self) -> io::Result<()> {
        match self.client.as_ref().and_then(|client| client.context().failure.get()) {
            Some(error) => Err(io::Error::other(format!(
                "a record was not delivered: {}",
                self.address.explain(error)
            ))),
            None => Ok(()),
        }
    }

    fn confirm(&mut self, worker: &Worker) -> io::Result<()> {
        self.wait(worker, || self.delivered() == self.sent).inspect_err(|_| self.is_hopeless = true)
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        client.context().complaints.abandon();
        if let Ok(closing) = Errand::start(|| drop(client)) {
            closing.wait_until(Instant::now() + Duration::from_secs(1));
        }
    }
}
