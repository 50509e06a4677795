//! Reads one partition, from its inbox.

use std::marker::PhantomData;
use std::sync::Arc;

use dataflow_core::{Context, Reader, Result, Status, Volume};

use super::batch::{Chunk, Messages, Reading};
use super::state::{Inbox, Leader, Position, Shared, State};

/// The reader of a partition.
pub struct PartitionReader<R> {
    shared: Arc<Shared>,
    position: Position,
    /// The chunk that is being read, and how many of its messages have been.
    current: Option<(Arc<Chunk>, usize)>,
    is_connecting: bool,
    reading: PhantomData<fn() -> R>,
}

impl<R> PartitionReader<R> {
    pub(super) fn new(shared: &Arc<Shared>, position: Position) -> Self {
        let mut state = shared.lock();
        let inbox = Inbox { next: position.offset, ..Inbox::default() };
        state.inboxes.insert(position.partition, inbox);
        state.unassigned.push(position);
        shared.notify();
        let shared = Arc::clone(shared);
        Self { shared, position, current: None, is_connecting: true, reading: PhantomData }
    }

    /// Takes the inbox's next chunk, or says why there is none.
    fn next_chunk(&mut self, cx: &Context<'_>) -> Result<Result<Chunk, Status>> {
        let mut state = self.shared.lock();
        let State { inboxes, bytes, failure, topic, .. } = &mut *state;
        if let Some(cause) = failure {
            return Err(self.shared.address.cannot("read", cause));
        }
        let inbox = inboxes.get_mut(&self.position.partition).expect("it is open");
        self.is_connecting = topic.is_none() || inbox.leader == Leader::Unreachable;
        self.position.topic_id = self.position.topic_id.or(topic.and_then(|topic| topic.id));
        if let Some(chunk) = inbox.chunks.pop_front() {
            if *bytes >= self.shared.budget {
                self.shared.notify();
            }
            *bytes -= chunk.size();
            self.is_connecting = false;
            return Ok(Ok(chunk));
        }
        if let Some(cause) = &inbox.failure {
            return Err(self.shared.address.cannot("read", cause));
        }
        self.position.offset = inbox.next;
        inbox.waker = Some(cx.waker().clone());
        Ok(Err(if inbox.is_caught_up() { Status::CaughtUp } else { Status::Pending }))
    }
}

impl<R: Reading> Reader for PartitionReader<R> {
    type Batch = Messages<R>;
    type Position = Position;

    fn read(&mut self, batch: &mut Messages<R>, cx: &Context<'_>) -> Result<Status> {
        let (chunk, start) = match self.current.take() {
            Some(current) => current,
            None => match self.next_chunk(cx)? {
                Ok(chunk) => (Arc::new(chunk), 0),
                Err(status) => return Ok(status),
            },
        };
        let end = chunk.len().min(start.saturating_add(cx.limit()));
        self.position.offset = chunk.offset(end - 1) + 1;
        self.current = (end < chunk.len()).then(|| (Arc::clone(&chunk), end));
        batch.set(self.position.partition, chunk, start..end);
        Ok(Status::More)
    }

    fn position(&self) -> Position {
        self.position
    }

    fn position_in(&self, batch: &Messages<R>) -> Option<Position> {
        Some(Position { offset: batch.last_fed()? + 1, ..self.position })
    }

    fn volume(&self) -> Volume {
        let mut volume = Volume::default();
        volume.is_connecting = self.is_connecting;
        volume
    }
}

/// The rest of the job may go on, as after a `take`, so the partition is no longer fetched.
impl<R> Drop for PartitionReader<R> {
    fn drop(&mut self) {
        let (mut state, partition) = (self.shared.lock(), self.position.partition);
        if let Some(inbox) = state.inboxes.remove(&partition) {
            state.bytes -= inbox.chunks.iter().map(Chunk::size).sum::<usize>();
            let waiting = state.unassigned.extract_if(.., |at| at.partition == partition).count();
            state.released.extend((waiting == 0).then_some(partition));
            self.shared.notify();
        }
    }
}
