//! Runs the enumerators on worker 0, and deals the splits that they find out among the processes.

use std::collections::HashSet;
use std::sync::{Arc, MutexGuard};

use dataflow_core::{Status, Volume};

use super::splits::State;
use super::{Split, Stages, Worker};
use crate::protocol::{Event, Flow, Input, InputKind, NewSplit, Phase, ReadReport, Task};

/// Gives each split its index in the table of inputs, and the process that reads it.
pub(super) struct Assigner {
    /// The splits of each source, by name.
    known: HashSet<(usize, Arc<str>)>,
    /// The sources that have had splits.
    connected: HashSet<usize>,
    inputs: usize,
    clients: u64,
    /// The places of clients that have ended, but that operators may still know.
    left: Vec<(usize, InputKind)>,
    vacant: Vec<usize>,
}

impl Assigner {
    pub fn new(task: &Task<'_>) -> Self {
        let inputs = task.inputs();
        let known =
            inputs.iter().filter_map(|input| Some((input.kind.source()?, Arc::clone(&input.name))));
        let vacant = (0..inputs.len()).filter(|&input| inputs[input].kind == InputKind::Vacant);
        Self {
            known: known.collect(),
            connected: HashSet::new(),
            inputs: inputs.len(),
            clients: 0,
            left: Vec::new(),
            vacant: vacant.collect(),
        }
    }

    pub fn note_end(&mut self, split: &Split) {
        if !split.kind.lasts() {
            tracing::debug!(target: "dataflow", client = &*split.name, "a client is closed");
            self.left.push((split.input, split.kind));
        }
    }

    /// Frees the places that no record refers to. `completed` must just have been advanced.
    pub fn free_places(&mut self, completed: &Task<'_>) {
        let is_free = |(place, kind): &mut (usize, InputKind)| {
            let has_ended = |input: &Input| input.kind == *kind && input.phase == Phase::Ended;
            completed.inputs().get(*place).is_some_and(has_ended)
                && !completed.in_flight().holds(completed.origin_of_input(*place))
        };
        self.vacant.extend(self.left.extract_if(.., is_free).map(|(place, _)| place));
    }

    /// The index and kind of a split that `enumerator` has found. `None` if it is known already.
    fn assign(
        &mut self,
        enumerator: &Split,
        name: &Arc<str>,
        processes: usize,
    ) -> Option<(usize, InputKind)> {
        let source = enumerator.source;
        let (place, kind) = if enumerator.kind == (InputKind::Enumerator { accepts_clients: true })
        {
            self.clients += 1;
            (self.vacant.pop(), InputKind::Client { source, number: self.clients })
        } else {
            let process = self.known.len() % processes;
            self.known.insert((source, Arc::clone(name))).then_some(())?;
            (None, InputKind::Split { source, process })
        };
        let place = place.unwrap_or(self.inputs);
        self.inputs = self.inputs.max(place + 1);
        Some((place, kind))
    }
}

impl<'a, S: Stages<'a>> Worker<'_, 'a, S> {
    pub(super) fn enumerate(
        &mut self,
        enumerator: &Split,
        mut state: MutexGuard<'_, State>,
    ) -> Flow {
        let (process, source) = (self.process, &self.process.job.sources[enumerator.source]);
        self.stages.enter(self.stages.ticket());
        let found = self.call(enumerator, |cx| match self.is_closing(enumerator) {
            true => Ok((Status::Ended, Vec::new())),
            false => source.source.discover(cx),
        });
        let fail = |error| self.stages.reader().fail(enumerator.node, error);
        let (status, found) = found.map_err(fail)?;
        if status != Status::Pending || !found.is_empty() {
            self.assigner.connected.insert(enumerator.source);
        }
        for (name, position) in found {
            let name = Arc::from(name);
            if let Some((input, kind)) =
                self.assigner.assign(enumerator, &name, process.readers_of(source))
            {
                let split = NewSplit { input, name, kind, position };
                self.stages.note(enumerator, Event::Found(split.clone()))?;
                process.add_split(split);
            }
        }
        let report = self.settle(enumerator, &mut state, &Ok(status)).map_err(fail)?;
        let mut volume = Volume::default();
        volume.is_connecting = !self.assigner.connected.contains(&enumerator.source);
        self.stages.note(enumerator, Event::Read(ReadReport { volume: Some(volume), ..report }))
    }
}
