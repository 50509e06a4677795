//! What an open page is sent: the throughput so far, then the figures as they change.
//!
//! They are pushed, so that the last ones arrive even if the process exits when the job ends.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::Event;
use dataflow_runtime::wiring::{MetricsScope, ReadMetrics};
use dataflow_runtime::{JobState, Metrics, Role, StepMetrics};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

const PERIOD: Duration = Duration::from_millis(500);
/// Two minutes' worth, which is what the page's chart spans.
const HISTORY: usize = 240;

#[derive(Clone)]
pub(super) struct Feed {
    metrics: ReadMetrics,
    has_ended: watch::Receiver<bool>,
    history: Arc<Mutex<VecDeque<Sample>>>,
}

/// What the sources had yielded and the sinks had taken at one time.
#[derive(Clone, Copy)]
struct Sample {
    elapsed: Duration,
    read: u64,
    written: u64,
}

impl Feed {
    pub fn new(metrics: ReadMetrics, has_ended: watch::Receiver<bool>) -> Self {
        Self { metrics, has_ended, history: Arc::default() }
    }

    pub fn metrics(&self, scope: MetricsScope) -> Metrics {
        (self.metrics)(scope)
    }

    pub async fn ended(mut self) {
        let _dropped_has_ended_too = self.has_ended.wait_for(|&has_ended| has_ended).await;
    }

    /// Waits until the next figures are due, and returns whether the job still runs.
    async fn tick(&self) -> bool {
        timeout(PERIOD, self.clone().ended()).await.is_err()
    }

    /// Samples the throughput until the job ends, so that a page opens with its chart drawn.
    pub async fn keep_history(&self) {
        let mut sample = Sample { elapsed: Duration::ZERO, read: 0, written: 0 };
        loop {
            let mut history = self.history.lock().await;
            if history.len() == HISTORY {
                history.pop_front();
            }
            history.push_back(sample);
            drop(history);
            if !self.tick().await {
                return;
            }
            sample = Sample::of(&self.metrics(MetricsScope::Cluster));
        }
    }

    /// A `history` event, then `metrics` events, the last of which says how the job ended.
    pub async fn events(self) -> impl Stream<Item = Result<Event, Infallible>> {
        let history: Vec<String> =
            self.history.lock().await.iter().copied().map(Sample::to_json).collect();
        let history = Event::default().event("history").data(format!("[{}]", history.join(",")));
        let figures = stream::unfold(Some((self, true)), |next| async {
            let (feed, is_first) = next?;
            if !is_first {
                feed.tick().await;
            }
            let metrics = feed.metrics(MetricsScope::Cluster);
            let event = Event::default().event("metrics").data(metrics.to_json());
            Some((event, (metrics.state == JobState::Running).then_some((feed, false))))
        });
        stream::iter([history]).chain(figures).map(Ok)
    }
}

impl Sample {
    fn of(metrics: &Metrics) -> Self {
        let total = |role, count: fn(&StepMetrics) -> u64| {
            metrics.steps.iter().filter(|step| step.role == role).map(count).sum()
        };
        Self {
            elapsed: metrics.elapsed,
            read: total(Role::Source, |step| step.records_out),
            written: total(Role::Sink, |step| step.records_in),
        }
    }
    fn to_json(self) -> String {
        let Self { elapsed, read, written } = self;
        format!(r#"{{"elapsed":{:.6},"read":{read},"written":{written}}}"#, elapsed.as_secs_f64())
    }
}
