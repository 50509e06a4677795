//! A wall clock that moves only when the job waits, or when a test says so.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use tokio::time::{self, Instant};

/// When scripted inputs that are "left open" end, in seconds.
pub const MUCH_LATER: u64 = 100_000;

#[derive(Clone, Default)]
pub struct Clock(Arc<OnceLock<Instant>>);

impl Clock {
    /// The first call, which must be on the job's thread, stops the real clock.
    fn start(&self) -> Instant {
        *self.0.get_or_init(|| {
            time::pause();
            Instant::now()
        })
    }

    /// Whole seconds since the start.
    pub fn seconds(&self) -> u64 {
        self.start().elapsed().as_secs()
    }

    /// Blocks the job for so many seconds, as a slow sink does.
    pub fn stall(&self, seconds: u64) {
        self.start();
        tokio::runtime::Handle::current().block_on(time::advance(Duration::from_secs(seconds)));
    }

    /// Yields each value at its second, and ends at the second `end`.
    pub fn script<T, I: IntoIterator<Item = (u64, T)>>(
        &self,
        values: I,
        end: u64,
    ) -> impl Stream<Item = T> + use<T, I> {
        let clock = self.clone();
        let steps = values.into_iter().map(|(second, value)| (second, Some(value)));
        stream::iter(steps.chain([(end, None)])).filter_map(move |(second, value)| {
            let due = clock.start() + Duration::from_secs(second);
            async move {
                if due > Instant::now() {
                    time::sleep_until(due).await;
                }
                value
            }
        })
    }
}
