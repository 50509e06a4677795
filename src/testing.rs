//! Tests a flow record by record: feed it, move the clock, and see what has come out so far.
//!
//! ```
//! use dataflow::testing::{self, Input, Output};
//!
//! let (clicks, counts) = (Input::new(), Output::new());
//! let job = dataflow::dataflow! {
//!     testing::timed(clicks.clone())
//!         -> window(tumbling(10s), late = drop) -> count -> testing::record(counts.clone())
//! }
//! .spawn();
//!
//! clicks.send("home");
//! clicks.advance_to(9_999);
//! assert!(counts.take().is_empty());
//! clicks.advance_to(10_000);
//! assert_eq!(counts.take()[0].1, 1);
//! job.cancel();
//! # job.join()?;
//! # Ok::<(), dataflow::Error>(())
//! ```
//!
//! The job must not have `#![parallel]`, and records that wait in a `map_async` are not waited for.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::wiring::futures_core;

/// How long an input waits for its job before it takes that for stuck, or never started.
const PATIENCE: Duration = Duration::from_secs(60);

/// A stream that a test feeds, through [`timed`] or [`untimed`]. Its clones are the same stream.
///
/// Each method returns once the job has done all that follows from it, or has ended. It panics if
/// the job does not run.
pub struct Input<T>(Arc<(Mutex<Script<T>>, Condvar)>);

struct Script<T> {
    /// Each has a time. One without a record only moves the clock.
    queue: VecDeque<(i64, Option<T>)>,
    clock: i64,
    /// Set while the job waits for more.
    waker: Option<Waker>,
    is_closed: bool,
}

impl<T> Input<T> {
    /// An input whose clock stands at 0.
    pub fn new() -> Self {
        let script = Script { queue: VecDeque::new(), clock: 0, waker: None, is_closed: false };
        Self(Arc::new((Mutex::new(script), Condvar::new())))
    }

    /// Feeds a record at the clock's time.
    pub fn send(&self, record: T) {
        let time = lock(&self.0.0).clock;
        self.send_at(time, record);
    }

    /// Feeds a record of this time, in milliseconds. A later time than the clock's moves the clock,
    /// and a record of an earlier one may be late.
    pub fn send_at(&self, time: i64, record: T) {
        self.feed(time, Some(record));
    }

    /// Moves the clock, so that all that is due before `time` happens. A step with several inputs
    /// goes by the slowest clock.
    pub fn advance_to(&self, time: i64) {
        self.feed(time, None);
    }

    fn feed(&self, time: i64, record: Option<T>) {
        let mut script = lock(&self.0.0);
        script.clock = script.clock.max(time);
        script.queue.push_back((time, record));
        // The job first finds the queue empty while it takes the batch, and only on its next turn
        // has it also advanced its steps.
        for _turn in 0..2 {
            script.waker.take().into_iter().for_each(Waker::wake);
            let is_busy = |script: &mut Script<T>| script.waker.is_none() && !script.is_closed;
            let waited = self.0.1.wait_timeout_while(script, PATIENCE, is_busy);
            let (guard, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            assert!(
                !wait.timed_out(),
                "no job reads this input: `spawn` the job before feeding it"
            );
            script = guard;
        }
    }
}

impl<T> Default for Input<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Input<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// The job's end of an input.
struct Reader<T>(Input<T>);

impl<T> futures_core::Stream for Reader<T> {
    type Item = (i64, Option<T>);

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let (script, changed) = &*self.0.0;
        let mut script = lock(script);
        let Some(item) = script.queue.pop_front() else {
            script.waker = Some(cx.waker().clone());
            changed.notify_all();
            return Poll::Pending;
        };
        Poll::Ready(Some(item))
    }
}

impl<T> Drop for Reader<T> {
    fn drop(&mut self) {
        let (script, changed) = &*self.0.0;
        lock(script).is_closed = true;
        changed.notify_all();
    }
}

/// What has come out of a job, through [`record`]. Its clones hold the same records.
pub struct Output<T>(Arc<Mutex<Vec<T>>>);

impl<T> Output<T> {
    /// An empty output.
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// The records that have come since the last call.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut lock(&self.0))
    }
}

impl<T> Default for Output<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A test that fails must not make its job panic too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

crate::__flow! {
    crate

    /// The records of `input`, with its clock as their event time.
    pub fn timed<T: Send + 'static>(input: Input<T>) -> Timed<T> {
        stream(Reader(input)) -> timestamps(|item| item.0, max_ahead = any) -> filter_map(|item| item.1)
    }

    /// The records of `input`, without event time.
    pub fn untimed<T: Send + 'static>(input: Input<T>) -> Stream<T> {
        stream(Reader(input)) -> filter_map(|item| item.1)
    }

    /// Puts each record in `output`.
    pub fn record<T: Send>(records: Stream<T>, output: Output<T>) {
        records -> for_each(|record| lock(&output.0).push(record))
    }
}
