//! Makes each partition of a Kafka topic an input, and keeps its offset.

#![cfg_attr(not(all(feature = "kafka", feature = "parallel")), allow(dead_code))]

use super::Worker;
use super::input::{Input, Party, Phase};

/// How far a partition has been read.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Position {
    pub partition: i32,
    /// The offset to read next.
    pub offset: i64,
    /// Its place among the inputs, by which steps know its watermark. A restart keeps it.
    pub seat: usize,
}

/// A partition that is to be read.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "parallel", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Assignment {
    /// The input of its topic.
    pub topic: usize,
    pub position: Position,
    /// Whether it is known to have no message there.
    pub is_at_end: bool,
}

/// The partitions of a topic's input.
#[derive(Default)]
pub(crate) struct Partitions {
    pub read: Vec<Position>,
    /// As of the checkpoint that is being written.
    pub saving: Vec<Position>,
    /// As of the last checkpoint that has reached the disk.
    pub saved: Vec<Position>,
    /// If workers share them: those that have been found, and not yet given to any.
    pub unassigned: Option<Vec<Assignment>>,
}

impl Worker {
    /// Makes a partition of the input `topic` an input of its own, unless it is one.
    pub(crate) fn seat_partition(&self, topic: usize, position: Position) {
        let mut inputs = self.inputs.borrow_mut();
        if inputs.get(position.seat).is_some_and(|seated| seated.partition.is_some()) {
            return;
        }
        let Input { node, member, .. } = inputs[topic];
        let name = format!("{}, partition {}", inputs[topic].name, position.partition);
        let party = Party::Client { listener: topic };
        let new =
            |phase| Input { party, phase, ..Input::new(node, member, name.clone(), &self.control) };
        // The seats before it were clients', or go to other topics' partitions.
        while inputs.len() <= position.seat {
            inputs.push(new(Phase::Ended));
        }
        let partition = Some(inputs[topic].partitions.read.len());
        inputs[position.seat] = Input { partition, ..new(Phase::Ready) };
        inputs[topic].partitions.read.push(position);
        self.count_client(&mut inputs[topic]);
    }
}
