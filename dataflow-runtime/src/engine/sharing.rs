//! What the other workers of a parallel job get from the embedded engine, which leads them.

use std::sync::Arc;
use std::task::Waker;

use super::{Assignment, Engine, Intake, Party, Position, Worker};

impl Engine<'_> {
    /// Gives up the open inputs of the sources that `is_shared`, each with its index and waker.
    /// Topics stay, and from now on keep the partitions that they find for the leader to assign.
    pub fn share_inputs(
        &mut self,
        is_shared: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Intake, Waker)> {
        let mut shared = Vec::new();
        let mut inputs = self.worker.inputs.borrow_mut();
        for (index, (input, intake)) in inputs.iter_mut().zip(&mut self.intakes).enumerate() {
            match input.party {
                _ if !is_shared(input.node) => {}
                Party::Alone => {
                    shared.push((index, std::mem::replace(intake, Intake::None), input.waker()));
                }
                _ => input.partitions.unassigned = Some(Vec::new()),
            }
        }
        shared
    }

    /// Gives up the bytes of the last batch, which records on other workers still borrow.
    pub fn take_buffers(&mut self) -> impl std::any::Any + Send + Sync + use<> {
        (
            std::mem::take(&mut self.buffer),
            #[cfg(feature = "kafka")]
            std::mem::take(&mut self.messages),
        )
    }
}

impl Worker {
    /// What makes worker `index` of this process: it knows the planned inputs, and has no outlets.
    pub fn replica(&self, index: usize) -> impl FnOnce() -> Self + Send + use<> {
        let control = Arc::clone(&self.control);
        let timings: Vec<_> = self.nodes.iter().map(|node| node.timing).collect();
        let inputs = self.inputs.borrow();
        let inputs: Vec<_> = inputs
            .iter()
            .take_while(|input| !matches!(input.party, Party::Client { .. }))
            .map(|input| (input.node, input.name.clone(), input.party, input.resumes_after))
            .collect();
        move || {
            let worker = Self::new(control, index, &timings, Vec::new());
            for (index, (node, name, party, resumes_after)) in inputs.into_iter().enumerate() {
                worker.add_input(node, name, party);
                worker.inputs.borrow_mut()[index].resumes_after = resumes_after;
            }
            worker
        }
    }

    /// The partitions that have seats, each with the input of its topic.
    pub fn seated_partitions(&self) -> Vec<(usize, Position)> {
        let inputs = self.inputs.borrow();
        let topics = inputs.iter().map(|input| &input.partitions.read).enumerate();
        topics.flat_map(|(topic, read)| read.iter().map(move |&at| (topic, at))).collect()
    }

    /// The partitions of shared topics that have been found since it was last asked.
    pub fn take_unassigned(&self) -> Vec<Assignment> {
        let mut inputs = self.inputs.borrow_mut();
        let found = inputs.iter_mut().filter_map(|input| input.partitions.unassigned.as_mut());
        found.flat_map(std::mem::take).collect()
    }
}
