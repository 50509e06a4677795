//! Kafka in a parallel job. Each process fetches its own partitions, and its workers share them.
//! The leader finds them, knows how far each has been read, and commits.

use std::collections::BTreeMap;
use std::sync::MutexGuard;
use std::task::{Context, Waker};

use super::hand::Hand;
use super::letters::{ChunkId, Offer};
use super::shift::Duty;
use super::supply::Supply;
use crate::engine::{Assignment, Engine, Intake, Phase, Worker};
use crate::kafka::{self, Client};
use crate::wiring::Flow;

/// This process's clients, by the input of their topic.
pub(super) struct Topics(BTreeMap<usize, Client>);

impl Topics {
    /// Connects to the topics that workers share. If one cannot be, the engine holds the error.
    pub fn connect(engine: &mut Engine<'_>, is_led_here: bool) -> Self {
        let count = engine.worker.inputs.borrow().len();
        let clients = (0..count).filter_map(|input| {
            engine.worker.inputs.borrow()[input].partitions.unassigned.as_ref()?;
            Some((input, engine.start_topic(input, is_led_here).ok()?))
        });
        Self(clients.collect())
    }

    /// Fails if a client has. Where the leader is, each topic's own turn does that.
    pub fn watch(&self, engine: &mut Engine<'_>) -> Flow {
        let waker = Waker::from(engine.control());
        let mut cx = Context::from_waker(&waker);
        self.0.keys().try_for_each(|&input| engine.poll_topic(input, &mut cx).map(drop))
    }
}

impl Hand<'_> {
    /// Starts to fetch those of the partitions that belong to this process.
    pub fn open_partitions(&mut self, worker: &Worker, assignments: &[Assignment]) {
        let (layout, process) = (self.layout, self.post.index() / self.layout.local_workers);
        let waker = |seat: usize| {
            layout.leader_waker.clone().unwrap_or_else(|| worker.inputs.borrow()[seat].waker())
        };
        for (&topic, client) in &layout.topics.0 {
            let is_own =
                |at: &&Assignment| at.topic == topic && self.reader_of(at.position.seat) == process;
            let own: Vec<_> = assignments
                .iter()
                .filter(is_own)
                .map(|&at| (at, waker(at.position.seat)))
                .collect();
            if own.is_empty() {
                continue;
            }
            let node = worker.inputs.borrow()[topic].node;
            let offer = Offer { input: topic, node, member: 0, closing: false, is_ahead: false };
            for partition in self.or_fail(
                worker,
                offer,
                ChunkId::Released,
                client.open(own).map_err(kafka::error),
            ) {
                let seat = partition.seat();
                layout.supplies.add(seat, Intake::Partition(partition), false, waker(seat));
            }
        }
    }

    pub fn draw_messages(
        &mut self,
        worker: &Worker,
        offer: Offer,
        mut supply: MutexGuard<'_, Supply>,
        limit: usize,
    ) -> usize {
        if offer.closing {
            supply.harvest.phase = Phase::Ended;
            return 0;
        }
        let chunk = supply.next_chunk();
        let Supply { intake: Intake::Partition(partition), harvest, is_paused, .. } = &mut *supply
        else {
            return 0;
        };
        let mut messages = std::mem::take(&mut self.messages);
        let fetched = partition.fetch(limit, &mut messages).map(|phase| harvest.phase = phase);
        *is_paused = fetched.is_err();
        harvest.records += messages.len() as u64;
        harvest.offset = messages.end().or(harvest.offset);
        drop(supply);
        if let Some(batch) = messages.batch(worker, offer.turn(limit)) {
            self.desk.order.set(0);
            self.run(&batch, Duty::Draw, chunk);
        }
        self.or_fail(worker, offer, chunk, fetched.map_err(kafka::error));
        let count = messages.len();
        self.back_moved_records(|| std::mem::take(&mut messages));
        self.messages = messages;
        count
    }
}
