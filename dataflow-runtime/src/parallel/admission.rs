//! How much a worker may read and send before the later stages have taken it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use super::epochs::Time;

/// The bounds for a job of some size.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// What an epoch should take in the slowest stage.
    pub epoch_time: Duration,
    /// So many may be on their way, which covers the latency of a network. With `epoch_time`, it
    /// bounds what a job that is stopped has yet to work off.
    pub epochs: usize,
    /// How many bytes a task may have on their way.
    pub budget: usize,
}

impl Limits {
    /// Each epoch costs a process messages to all the others, so epochs grow with their number.
    pub fn new(processes: usize, workers_in_each: usize) -> Self {
        let scale = processes.min(16);
        let mebibytes =
            if processes == 1 { 4 } else { (32 / workers_in_each).max(12).max(6 * scale) };
        Self {
            epoch_time: Duration::from_millis(10) * scale as u32,
            epochs: (24 / scale).max(8),
            budget: mebibytes << 20,
        }
    }
}

/// How many records a worker reads in one epoch. It starts small, since the sinks may be slow.
pub(super) struct EpochSize(Cell<usize>);

impl Default for EpochSize {
    fn default() -> Self {
        Self(Cell::new(1))
    }
}

impl EpochSize {
    pub fn get(&self) -> usize {
        self.0.get()
    }

    /// Notes an epoch in which this worker has read `records`, and over which a stage was `busy`.
    /// Waiting does not count: behind a slow network, smaller epochs would be no shorter.
    pub fn adjust(&self, records: usize, busy: Duration, target: Duration) {
        const MAX_GROWTH: f64 = 256.0;
        let fitting = (records as f64 * target.div_duration_f64(busy).min(MAX_GROWTH)) as usize;
        self.0.update(|epoch_size| match busy > target {
            true if records > 0 => epoch_size.min(fitting).max(1),
            _ => epoch_size.max(fitting),
        });
    }
}

/// The bytes that one task has sent, with those that its records borrow, until they have been taken.
pub(super) struct Credit {
    budget: usize,
    /// Each amount, with the time before which it was sent.
    sent: RefCell<VecDeque<(Time, usize)>>,
    total: Cell<usize>,
}

impl Credit {
    pub fn new(budget: usize) -> Self {
        Self { budget, sent: RefCell::default(), total: Cell::new(0) }
    }

    /// How much a task gathers before it sends.
    pub fn portion(&self) -> usize {
        self.budget / 4
    }

    pub fn spend(&self, until: &Time, bytes: usize) {
        if bytes > 0 {
            self.sent.borrow_mut().push_back((until.clone(), bytes));
            self.total.update(|total| total + bytes);
        }
    }

    /// Its receivers have all `completed` what was sent before this time.
    pub fn refund(&self, completed: &Time) {
        while let Some((_, bytes)) =
            self.sent.borrow_mut().pop_front_if(|(until, _)| *until <= *completed)
        {
            self.total.update(|total| total - bytes);
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.total.get() > self.budget
    }
}
