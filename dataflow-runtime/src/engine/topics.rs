//! The turns of a Kafka topic, which finds partitions and commits, and of its partitions.

use std::task::{Context, Poll};

use super::turn::timed;
use super::{Assignment, Body, Engine, Intake, Party, Phase, Position, Turn, Worker, call};
use crate::kafka::{self, Client, Found, Topic};
use crate::wiring::Flow;

impl Engine<'_> {
    fn topic(&mut self, input: usize) -> (&mut Topic, &Worker) {
        let Intake::Topic(topic) = &mut self.intakes[input] else {
            unreachable!("a topic's intake stays, for the last commit")
        };
        (topic, &self.worker)
    }

    /// Connects to a topic, unless it has. Only one process of a cluster `finds` the partitions.
    pub fn start_topic(&mut self, input: usize, finds: bool) -> Flow<Client> {
        let (topic, worker) = self.topic(input);
        let node = worker.inputs.borrow()[input].node;
        let resumed = || {
            let read = &worker.inputs.borrow()[input].partitions.read;
            read.iter().map(|at| (at.partition, at.offset)).collect()
        };
        let client = topic.start(|| finds.then(resumed));
        client.cloned().map_err(|cause| worker.fail_openly(node, kafka::error(cause)))
    }

    /// Seats the partitions that a topic has found since it was last asked.
    pub fn poll_topic(&mut self, input: usize, cx: &mut Context<'_>) -> Flow<Vec<Assignment>> {
        let (topic, worker) = self.topic(input);
        let (node, mut assignments) = (worker.inputs.borrow()[input].node, Vec::new());
        while let Poll::Ready(found) = topic.poll_found(cx) {
            let found = found.map_err(|cause| worker.fail_openly(node, kafka::error(cause)))?;
            assignments.extend(found.into_iter().map(|found| worker.seat_found(input, found)));
        }
        Ok(assignments)
    }

    pub(super) fn tend_topic(&mut self, turn: Turn, cx: &mut Context<'_>) -> Flow {
        if turn.closing {
            self.worker.set_phase(turn.input, Phase::Ended);
            return Ok(());
        }
        let client = self.start_topic(turn.input, true)?;
        let mut found = self.poll_topic(turn.input, cx)?;
        let mut inputs = self.worker.inputs.borrow_mut();
        inputs[turn.input].partitions.unassigned.iter_mut().for_each(|all| all.append(&mut found));
        let own: Vec<_> = found.iter().map(|&at| (at, inputs[at.position.seat].waker())).collect();
        self.intakes.resize_with(inputs.len(), || Intake::None);
        drop(inputs);
        if !own.is_empty() {
            let opened = client.open(own);
            for partition in
                opened.map_err(|cause| self.worker.fail_openly(turn.node, kafka::error(cause)))?
            {
                let seat = partition.seat();
                self.intakes[seat] = Intake::Partition(partition);
            }
        }
        let (topic, worker) = self.topic(turn.input);
        worker.set_phase(turn.input, Phase::Behind);
        let flow = topic.commit_what_is_safe(worker, turn.input, cx);
        let input = &mut worker.inputs.borrow_mut()[turn.input];
        input.polls -= 1;
        input.is_connecting = !topic.is_connected;
        flow
    }

    pub(super) fn read_partition(&mut self, turn: Turn, body: &mut Body<'_>) -> Flow {
        let worker = &self.worker;
        if turn.closing || !worker.nodes[turn.node].wanted.get() {
            worker.set_phase(turn.input, Phase::Ended);
            return Ok(());
        }
        let Some(Intake::Partition(partition)) = self.intakes.get_mut(turn.input) else {
            // A checkpoint has seated it, and the brokers have yet to confirm it.
            self.note_fetch(turn.input, Phase::Behind, None);
            return Ok(());
        };
        let fetched = partition.fetch(turn.limit, &mut self.messages);
        let mut offset = None;
        if let Some(batch) = self.messages.batch(worker, turn) {
            timed(&mut self.pace, || call(body, &batch))?;
            offset = Some(batch.line.get().cast_signed());
        }
        let phase = fetched.map_err(|cause| worker.fail_openly(turn.node, kafka::error(cause)))?;
        self.note_fetch(turn.input, phase, offset);
        Ok(())
    }

    /// Notes how a partition's turn has left it, and its new offset if it has had messages.
    pub fn note_fetch(&mut self, seat: usize, phase: Phase, offset: Option<i64>) {
        self.worker.set_phase(seat, phase);
        let mut inputs = self.worker.inputs.borrow_mut();
        let (Party::Client { listener }, Some(index)) =
            (inputs[seat].party, inputs[seat].partition)
        else {
            unreachable!("a partition has a topic")
        };
        let Some(offset) = offset else {
            // Waiting for a broker is not silence.
            inputs[seat].polls -= u64::from(phase == Phase::Behind);
            return;
        };
        inputs[listener].partitions.read[index].offset = offset;
        if matches!(&self.intakes[listener], Intake::Topic(topic) if !topic.is_committing()) {
            inputs[listener].waker().wake();
        }
    }

    /// Commits each topic's offsets for the last time. See [`Topic::finish`].
    pub(super) fn finish_topics(&mut self, is_complete: bool) {
        let deadline = Topic::deadline();
        for (input, intake) in self.intakes.iter_mut().enumerate() {
            match intake {
                Intake::Topic(topic) => topic.finish(&self.worker, input, is_complete, deadline),
                // Before its topic, whose agent must be the last to hold the client.
                Intake::Partition(_) => *intake = Intake::None,
                _ => {}
            }
        }
    }
}

impl Worker {
    fn seat_found(&self, topic: usize, found: Found) -> Assignment {
        let Found { partition, offset, is_at_end } = found;
        let inputs = self.inputs.borrow();
        let resumed = inputs[topic].partitions.read.iter().find(|at| at.partition == partition);
        let position = *resumed.unwrap_or(&Position { partition, offset, seat: inputs.len() });
        drop(inputs);
        self.seat_partition(topic, position);
        self.inputs.borrow()[position.seat].waker().wake();
        Assignment { topic, position, is_at_end }
    }
}
