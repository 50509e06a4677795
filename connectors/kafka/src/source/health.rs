//! Serves the client's events, and tells a quiet partition from one whose leader is out of reach.
//!
//! A fetch that is never answered reports nothing, so that is read from librdkafka's statistics.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use dataflow_core::warn;
use rdkafka::Statistics;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::consumer::Consumer;
use super::state::{Leader, Shared};
use crate::client::{Reports, TICK, lock};

/// How often librdkafka gives its statistics.
pub(super) const INTERVAL: Duration = Duration::from_millis(500);

/// The statistics that have not been looked at.
#[derive(Default)]
pub(super) struct Latest(Mutex<Option<Statistics>>);

impl Reports for Latest {
    fn statistics(&self, statistics: Statistics) {
        *lock(&self.0) = Some(statistics);
    }
}

pub(super) fn run(shared: &Shared, consumer: &Consumer) -> Result<(), String> {
    // A broker answers a fetch after this time even if it has nothing.
    let fetch_wait = shared.address.number("fetch.wait.max.ms").unwrap_or_default();
    let longest_silence = 2 * Duration::from_millis(fetch_wait) + INTERVAL;
    let mut is_down = false;
    while !shared.lock().is_closed {
        match consumer.poll(TICK) {
            Some(Ok(_)) => return Err("a message has bypassed the partitions' queue".into()),
            Some(Err(error @ KafkaError::MessageConsumptionFatal(_))) => {
                return Err(shared.address.explain(&error));
            }
            Some(Err(error)) if error.rdkafka_error_code() == Some(Code::AllBrokersDown) => {
                let has_connected = shared.lock().topic.is_some();
                if has_connected && !std::mem::replace(&mut is_down, true) {
                    warn(format_args!("lost every broker of {}; waiting for one", shared.address));
                }
            }
            _ => {}
        }
        if let Some(statistics) = lock(&consumer.context().reports.0).take() {
            is_down &= statistics.brokers.values().all(|broker| broker.state != "UP");
            update(shared, &statistics, longest_silence);
        }
    }
    Ok(())
}

fn update(shared: &Shared, statistics: &Statistics, longest_silence: Duration) {
    let micros = |micros: i64| Duration::from_micros(micros.cast_unsigned());
    let up = statistics.brokers.values().filter(|it| it.state == "UP" && it.nodeid >= 0);
    let brokers: HashMap<_, _> = up.map(|broker| (broker.nodeid, broker)).collect();
    let topic = statistics.topics.get(&shared.address.topic);
    let leader_of = |partition: &i32| {
        let partition = topic?.partitions.get(partition).filter(|it| it.leader >= 0)?;
        let broker = brokers.get(&partition.broker)?;
        // On a new connection, the end may be that of before the outage.
        let is_current = partition.fetch_state == "active"
            && micros(broker.rxidle) <= longest_silence
            && micros(broker.stateage) >= INTERVAL;
        Some(if is_current { Leader::EndsAt(partition.ls_offset) } else { Leader::Silent })
    };
    let mut state = shared.lock();
    let mut is_any_unreachable = false;
    for (partition, inbox) in &mut state.inboxes {
        let leader = leader_of(partition).unwrap_or(Leader::Unreachable);
        is_any_unreachable |= leader == Leader::Unreachable;
        if std::mem::replace(&mut inbox.leader, leader) != leader {
            inbox.wake();
        }
    }
    if is_any_unreachable {
        state.is_stale = true;
        shared.notify();
    }
}
