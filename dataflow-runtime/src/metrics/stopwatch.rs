//! Divides a worker's time among its activities.

use std::time::{Duration, Instant};

use super::Activity;

#[derive(Clone)]
pub(super) struct Stopwatch {
    pub activity: Activity,
    since: Instant,
    pub waiting: Duration,
    pub computing: Duration,
    /// One for each node.
    pub blocked: Vec<Duration>,
}

impl Stopwatch {
    pub fn new(nodes: usize) -> Self {
        Self {
            activity: Activity::Computing,
            since: Instant::now(),
            waiting: Duration::ZERO,
            computing: Duration::ZERO,
            blocked: vec![Duration::ZERO; nodes],
        }
    }

    /// Books the time until `now` to the present activity.
    pub fn book(&mut self, now: Instant) {
        *match self.activity {
            Activity::Waiting => &mut self.waiting,
            Activity::Computing => &mut self.computing,
            Activity::Blocked(node) => &mut self.blocked[node],
        } += now.saturating_duration_since(self.since);
        self.since = now;
    }

    /// Starts `activity`, and returns the one that it interrupts.
    pub fn switch(&mut self, activity: Activity) -> Activity {
        self.book(Instant::now());
        std::mem::replace(&mut self.activity, activity)
    }
}
