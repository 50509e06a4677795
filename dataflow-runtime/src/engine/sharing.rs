//! What the other workers of a parallel job get from the embedded engine, which leads them.

use std::sync::Arc;
use std::task::Waker;

use super::{Engine, Intake, Worker};
use crate::sources::lines::LineReader;

impl Engine<'_> {
    /// Gives up the inputs of the sources that `is_shared`: for each, its reader and its waker.
    pub fn share_inputs(
        &mut self,
        is_shared: impl Fn(usize) -> bool,
    ) -> Vec<Option<(Option<LineReader>, Waker)>> {
        let inputs = self.worker.inputs.borrow();
        let shared = inputs.iter().zip(&mut self.intakes).map(|(input, intake)| {
            is_shared(input.node).then(|| match std::mem::replace(intake, Intake::None) {
                Intake::Lines(reader) => (Some(reader), input.waker()),
                _ => (None, input.waker()),
            })
        });
        shared.collect()
    }
}

impl Worker {
    /// What makes worker `index` of this process: it knows the same inputs, and has no outlets.
    pub fn replica(&self, index: usize) -> impl FnOnce() -> Self + Send + use<> {
        let control = Arc::clone(&self.control);
        let timings: Vec<_> = self.nodes.iter().map(|node| node.timing).collect();
        let inputs: Vec<_> = self
            .inputs
            .borrow()
            .iter()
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
}
