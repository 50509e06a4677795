//! The turns of a Kafka topic, which finds partitions and commits, and of its partitions.

use std::task::{Context, Poll};

use super::turn::timed;
use super::{Batch, Body, Engine, Intake, Party, Phase, Position, Turn, call};
use crate::kafka::{Fetched, Topic};
use crate::wiring::Flow;

impl Engine<'_> {
    pub(super) fn tend_topic(&mut self, turn: Turn, cx: &mut Context<'_>) -> Flow {
        let worker = &self.worker;
        let Intake::Topic(topic) = &mut self.intakes[turn.input] else {
            unreachable!("it is a topic's turn")
        };
        if turn.closing {
            // Its intake stays, for the last commit.
            worker.set_phase(turn.input, Phase::Ended);
            return Ok(());
        }
        let positions = || worker.inputs.borrow()[turn.input].partitions.read.clone();
        let started =
            topic.start(|| positions().iter().map(|at| (at.partition, at.offset)).collect());
        started.map_err(|cause| worker.fail_openly(turn.node, cause))?;
        let seat = |partition, offset| {
            let resumed = worker.inputs.borrow()[turn.input]
                .partitions
                .read
                .iter()
                .find(|at| at.partition == partition)
                .copied();
            let position = resumed.unwrap_or_else(|| {
                let position = Position { partition, offset, seat: worker.inputs.borrow().len() };
                worker.seat_partition(turn.input, position);
                position
            });
            worker.inputs.borrow()[position.seat].waker()
        };
        if let Poll::Ready(cause) = topic.poll_partitions(cx, seat) {
            return Err(worker.fail_openly(turn.node, cause));
        }
        worker.set_phase(turn.input, Phase::Behind);
        let flow = topic.commit_what_is_safe(worker, turn.input, cx);
        let input = &mut worker.inputs.borrow_mut()[turn.input];
        input.polls -= 1;
        input.is_connecting = !topic.is_connected();
        flow
    }

    /// The turn of the `index`th partition of a topic.
    pub(super) fn read_partition(&mut self, turn: Turn, index: usize, body: &mut Body<'_>) -> Flow {
        let worker = &self.worker;
        let Party::Client { listener } = worker.inputs.borrow()[turn.input].party else {
            unreachable!("a partition has a topic")
        };
        let Intake::Topic(topic) = &mut self.intakes[listener] else {
            unreachable!("a topic stays")
        };
        if turn.closing || !worker.nodes[turn.node].wanted.get() {
            worker.set_phase(turn.input, Phase::Ended);
            return Ok(());
        }
        let Position { partition, offset, .. } =
            worker.inputs.borrow()[listener].partitions.read[index];
        let fetched = topic.fetch(partition, offset, turn.limit, &mut self.messages);
        match fetched {
            Ok(Fetched::All) => worker.set_phase(turn.input, Phase::Waiting),
            Ok(Fetched::Behind) => worker.set_phase(turn.input, Phase::Behind),
            Ok(Fetched::More) | Err(_) => {}
        }
        if self.messages.end().is_some() {
            let batch = Batch {
                turn: Some(turn),
                messages: Some(&self.messages),
                partition: Some((listener, partition)),
                ..Batch::empty(worker)
            };
            batch.line.set(offset.cast_unsigned());
            timed(&mut self.pace, || call(body, &batch))?;
            let input = &mut worker.inputs.borrow_mut()[listener];
            input.partitions.read[index].offset = batch.line.get().cast_signed();
            if !topic.is_committing() {
                input.waker().wake();
            }
        } else if fetched == Ok(Fetched::Behind) {
            worker.inputs.borrow_mut()[turn.input].polls -= 1;
        }
        fetched.map(drop).map_err(|cause| worker.fail_openly(turn.node, cause))
    }

    /// Commits each topic's offsets for the last time. See [`Topic::finish`].
    pub(super) fn finish_topics(&mut self, is_complete: bool) {
        let deadline = Topic::deadline();
        for (input, intake) in self.intakes.iter_mut().enumerate() {
            if let Intake::Topic(topic) = intake {
                topic.finish(&self.worker, input, is_complete, deadline);
            }
        }
    }
}
