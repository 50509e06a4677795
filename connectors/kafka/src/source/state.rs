//! What a process's readers and enumerator share with the threads of its consumer.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::batch::Chunk;
use super::discovery::Start;
use crate::address::Address;
use crate::client::{ClientThread, lock};
use crate::native::TopicId;

/// Where a partition is read next.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Position {
    pub(super) partition: i32,
    /// Until the partition's leader has answered, librdkafka's negative code for its start or end.
    pub(super) offset: i64,
    #[serde(default)]
    pub(super) topic_id: Option<TopicId>,
}

pub(super) struct Shared {
    pub address: Address,
    pub start: Start,
    /// How many bytes the inboxes may hold together.
    pub budget: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub thread: Option<ClientThread>,
    pub is_closed: bool,
    /// Why the whole source cannot go on.
    pub failure: Option<String>,

    /// The positions in the checkpoint.
    pub resumed: Vec<Position>,
    /// Set once the topic is found, and is the one that the checkpoint has.
    pub topic: Option<Topic>,
    /// Whether to ask for the topic's metadata ahead of time.
    pub is_stale: bool,
    /// Only process 0 has one.
    pub enumerator: Option<Waker>,
    /// New partitions, for the enumerator. `None` before the first.
    pub found: Option<Vec<Position>>,

    /// Partitions that have a reader, and are not fetched yet.
    pub unassigned: Vec<Position>,
    /// Partitions that are fetched, and whose reader is gone.
    pub released: Vec<i32>,
    pub inboxes: BTreeMap<i32, Inbox>,
    /// What the chunks in all inboxes hold.
    pub bytes: usize,

    /// For each partition, an offset that the group has yet to store.
    pub uncommitted: BTreeMap<i32, i64>,
    /// When `uncommitted` was last empty, or a commit last succeeded.
    pub waiting_since: Option<Instant>,
}

#[derive(Clone, Copy)]
pub(super) struct Topic {
    pub id: Option<TopicId>,
    pub partitions: usize,
}

/// What is fetched from one partition, and waits for its reader.
#[derive(Default)]
pub(super) struct Inbox {
    pub chunks: VecDeque<Chunk>,
    /// The offset after the chunks, and after any transaction markers at the partition's end.
    pub next: i64,
    /// Whether the last thing fetched was the partition's end.
    pub is_at_end: bool,
    pub leader: Leader,
    /// What ends the partition, after the chunks.
    pub failure: Option<String>,
    pub waker: Option<Waker>,
}

/// What is known of a partition's leader.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Leader {
    Unreachable,
    /// It is connected, but has not said lately where the partition ends.
    #[default]
    Silent,
    EndsAt(i64),
}

impl Inbox {
    pub fn is_caught_up(&self) -> bool {
        self.is_at_end && matches!(self.leader, Leader::EndsAt(end) if end <= self.next)
    }

    pub fn wake(&mut self) {
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}

impl Shared {
    pub fn new(address: Address, start: Start) -> Self {
        let budget = address.number("queued.max.messages.kbytes").unwrap_or(1) as usize * 1024;
        Self { address, start, budget, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Has the threads in [`Self::wait`] look again.
    pub fn notify(&self) {
        self.changed.notify_all();
    }

    /// Waits until `is_ready`, or at most `timeout`. Returns `None` once the source is closed.
    pub fn wait(
        &self,
        timeout: Duration,
        is_ready: impl Fn(&State) -> bool,
    ) -> Option<MutexGuard<'_, State>> {
        let waits = |state: &mut State| !state.is_closed && !is_ready(state);
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, waits);
        Some(waited.unwrap_or_else(PoisonError::into_inner).0).filter(|state| !state.is_closed)
    }

    pub fn fail(&self, cause: String) {
        let mut state = self.lock();
        state.failure.get_or_insert(cause);
        state.enumerator.iter().for_each(Waker::wake_by_ref);
        state.inboxes.values_mut().for_each(Inbox::wake);
    }

    /// Tells the threads to end.
    pub fn close(&self) -> Option<ClientThread> {
        let mut state = self.lock();
        (state.is_closed, state.enumerator) = (true, None);
        state.inboxes.clear();
        self.notify();
        state.thread.take()
    }
}
