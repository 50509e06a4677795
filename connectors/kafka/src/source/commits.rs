//! Gives the group the offsets that the job has acknowledged.

use std::time::{Duration, Instant};

use dataflow_core::warn;
use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer as _};

use super::consumer::{Consumer, list};
use super::state::{Position, Shared, State};

const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);
/// What the last commit gets even if the job has used up its grace in other ways.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

pub(super) fn request(shared: &Shared, positions: impl Iterator<Item = Position>) {
    let mut state = shared.lock();
    if state.uncommitted.is_empty() {
        state.waiting_since = Some(Instant::now());
    }
    state
        .uncommitted
        .extend(positions.filter(|at| at.offset >= 0).map(|at| (at.partition, at.offset)));
    shared.notify();
}

fn is_due(state: &State) -> bool {
    state.topic.is_some() && !state.uncommitted.is_empty()
}

pub(super) fn run(shared: &Shared, consumer: &Consumer) -> Result<(), String> {
    let mut is_refused = false;
    while let Some(offsets) = shared.wait(Duration::MAX, is_due).map(|it| it.uncommitted.clone()) {
        let stored = list(shared, offsets.iter().map(|(&id, &at)| (id, Offset::Offset(at))))
            .and_then(|list| consumer.commit(&list, CommitMode::Sync));
        if let Err(error) = &stored {
            if !is_refused && !consumer.context().is_closed() {
                let address = &shared.address;
                warn(format_args!("cannot commit offsets of {address}, trying again: {error}"));
            }
            drop(shared.wait(BETWEEN_ATTEMPTS, |_| false));
        } else {
            let mut state = shared.lock();
            state.uncommitted.retain(|partition, offset| offsets.get(partition) != Some(offset));
            state.waiting_since = Some(Instant::now());
            shared.notify();
        }
        is_refused = stored.is_err();
    }
    Ok(())
}

/// Waits for the last commit.
pub(super) fn wait(shared: &Shared, deadline: Instant) {
    let Some(since) = shared.lock().waiting_since else { return };
    let left = deadline.max(since + SHORTEST_WAIT).saturating_duration_since(Instant::now());
    if shared.wait(left, |state| !is_due(state)).is_some_and(|state| is_due(&state)) {
        warn(format_args!(
            "the last offsets of {} are not committed, so the group may read some records again",
            shared.address
        ));
    }
}
