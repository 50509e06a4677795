//! Carries letters between workers, on timely. It knows nothing of the job's types, so timely is
//! compiled once and not for each job.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use timely::WorkerConfig;
use timely::communication::AllocatorBuilder;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::operators::{Exchange, Probe, vec::Map};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::ProgressMode;

use super::letters::Letter;
use super::lock;
use crate::Error;
use crate::wiring::{Flow, Halt};

/// Stops workers from waiting for one that will never answer.
#[derive(Default)]
pub(super) struct Alarm {
    is_released: AtomicBool,
    cause: OnceLock<Error>,
    sleepers: Mutex<Vec<Thread>>,
}

impl Alarm {
    /// Ends the job with an error.
    pub fn raise(&self, cause: Error) {
        self.cause.get_or_init(|| cause);
        self.release();
    }

    pub fn release(&self) {
        self.is_released.store(true, Ordering::Release);
        lock(&self.sleepers).iter().for_each(Thread::unpark);
    }

    pub fn cause(&self) -> Option<Error> {
        self.cause.get().map(|cause| Error::new(cause.kind(), cause))
    }
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Envelope {
    to: usize,
    from: usize,
    time: u64,
    letter: Letter,
}

pub(super) struct Post {
    input: InputHandle<u64, CapacityContainerBuilder<Vec<Envelope>>>,
    probe: ProbeHandle<u64>,
    inbox: Rc<RefCell<Vec<Envelope>>>,
    worker: timely::worker::Worker,
    alarm: Arc<Alarm>,
}

impl Post {
    pub fn new(allocator: AllocatorBuilder, alarm: &Arc<Alarm>) -> Self {
        // About what it costs to park a thread and wake it again.
        const SPIN: Duration = Duration::from_micros(50);
        lock(&alarm.sleepers).push(thread::current());
        let config = WorkerConfig::default().progress_mode(ProgressMode::Eager).idle_spin(SPIN);
        let mut worker = crate::cluster::build_worker(allocator, config);
        let (mut input, probe) = (InputHandle::new(), ProbeHandle::new());
        let inbox = Rc::new(RefCell::new(Vec::new()));
        let arrivals = Rc::clone(&inbox);
        worker.dataflow(|scope| {
            input
                .to_stream(scope)
                .exchange(|envelope: &Envelope| envelope.to as u64)
                .map(move |envelope| arrivals.borrow_mut().push(envelope))
                .probe_with(&probe);
        });
        Self { input, probe, inbox, worker, alarm: Arc::clone(alarm) }
    }

    pub fn index(&self) -> usize {
        self.worker.index()
    }

    pub fn workers(&self) -> usize {
        self.worker.peers()
    }

    pub fn send(&mut self, to: usize, letter: Letter) {
        let (from, time) = (self.index(), *self.input.time());
        self.input.send(Envelope { to, from, time, letter });
    }

    /// Ends this worker's part of a timestamp. Once every worker has, it returns the letters for
    /// this one, in the order of their senders.
    pub fn collect(&mut self) -> Flow<Vec<Letter>> {
        let time = *self.input.time();
        self.input.advance_to(time + 1);
        while self.probe.less_equal(&time) {
            if self.alarm.is_released.load(Ordering::Acquire) {
                return Err(Halt::Job);
            }
            self.worker.step_or_park(None);
        }
        let mut due: Vec<_> =
            self.inbox.borrow_mut().extract_if(.., |envelope| envelope.time == time).collect();
        due.sort_by_key(|envelope| envelope.from);
        Ok(due.into_iter().map(|envelope| envelope.letter).collect())
    }
}
