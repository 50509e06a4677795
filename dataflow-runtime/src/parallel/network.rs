//! The timely dataflow: for each stage, an operator that takes its messages to their workers. It
//! knows nothing of the job's types, so timely is compiled once and not for each job.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use timely::WorkerConfig;
use timely::communication::AllocatorBuilder;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Exchange, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::ProgressMode;

use super::epochs::Time;
use super::message::Message;

/// The output of one stage.
struct Channel {
    input: InputHandle<Time, CapacityContainerBuilder<Vec<(usize, Message)>>>,
    probe: ProbeHandle<Time>,
}

pub(super) struct Network {
    channels: Vec<Channel>,
    arrivals: Rc<RefCell<Vec<Message>>>,
    worker: timely::worker::Worker,
}

impl Network {
    pub fn new(allocator: AllocatorBuilder, stages: usize) -> Self {
        let config = WorkerConfig::default().progress_mode(ProgressMode::Demand);
        let mut worker = crate::cluster::build_worker(allocator, config);
        let arrivals = Rc::new(RefCell::new(Vec::new()));
        let channels = worker.dataflow(|scope| {
            let channel = |_| {
                let (mut input, probe, arrivals) =
                    (InputHandle::new(), ProbeHandle::new(), Rc::clone(&arrivals));
                input
                    .to_stream(scope)
                    .exchange(|(to, _): &(usize, Message)| *to as u64)
                    .map(move |(_, message)| arrivals.borrow_mut().push(message))
                    .probe_with(&probe);
                Channel { input, probe }
            };
            (0..stages).map(channel).collect()
        });
        Self { channels, arrivals, worker }
    }

    /// This worker's number, and how many there are in all processes.
    pub fn place(&self) -> (usize, usize) {
        (self.worker.index(), self.worker.peers())
    }

    pub fn send(&mut self, stage: usize, to: usize, message: Message) {
        self.channels[stage].input.send_batch(&mut vec![(to, message)]);
    }

    /// Promises that this worker's task of `stage` sends nothing before `time`.
    pub fn advance(&mut self, stage: usize, time: &Time) {
        let input = &mut self.channels[stage].input;
        if input.time() < time {
            input.advance_to(time.clone());
        }
    }

    /// Every message that the tasks of `stage` send before this time has been received. `None` if
    /// it is still `known`, or if the workers have left.
    pub fn frontier_after(&self, stage: usize, known: &Time) -> Option<Time> {
        self.channels[stage]
            .probe
            .with_frontier(|times| times.first().filter(|time| *time != known).cloned())
    }

    /// Sends and receives what it can without waiting.
    pub fn receive(&mut self) -> Vec<Message> {
        // One step sends this worker's progress, and the next takes that in.
        self.worker.step();
        self.worker.step();
        self.arrivals.take()
    }

    /// Waits until there is something to receive, the thread is unparked, or `timeout` has passed.
    pub fn park(&mut self, timeout: Option<Duration>) {
        self.worker.step_or_park(timeout);
    }
}
