//! Turns the last checkpoint into the start of a run, and each snapshot into the next checkpoint.

mod refusals;
mod restoring;
mod resuming;

use std::io;
use std::sync::Arc;

use dataflow_core::{Context, Ending, Error, ErrorKind};

use super::coordinator::NodeError;
use super::sources::splits_of;
use super::{Prepared, Process, Snapshot, Stages, Start};
use crate::checkpoint::{
    Checkpoint, Files, Inbox, Place, SavedOutput, SavedSplit, Settings, Store, trace_saving,
};
use crate::metrics::StateSize;
use crate::protocol::{Flow, InputKind, Phase};
use crate::state::{Origins, cannot_save};
use crate::time::Motion;
use refusals::Refusals;
use restoring::give_up;
pub(super) use restoring::{Shared, StartState};
use resuming::{Resumed, resume};

pub(super) struct Storage {
    store: Store,
    place: Place,
    pub inbox: Arc<Inbox>,
    /// The last one, with the steps, inputs and outputs of this job.
    checkpoint: Checkpoint,
    /// The node of each of its steps.
    nodes: Vec<usize>,
    origins: Origins,
}

impl Storage {
    /// Takes the place, if there is one, and has the connectors go on from its last checkpoint.
    pub fn open<'a>(
        settings: &Settings,
        process: &Process<'_>,
        stages: &impl Stages<'a>,
    ) -> Flow<(Option<Self>, Start)> {
        let (steps, refusals) =
            (stages.describe_state()?, Refusals::new(settings, stages.reader()));
        let nodes = Vec::from_iter(steps.iter().map(|(node, _)| *node));
        let Some(place) = &settings.place else {
            let steps = nodes.into_iter().map(|node| (node, Default::default())).collect();
            let state = StartState { steps, ..StartState::default() };
            process
                .state
                .get_or_init(|| Ok(Shared::of_first(process, (settings, &state.origins), None)));
            return Ok((None, Start { state, ..Start::default() }));
        };

        let store = Store::for_writing(place, give_up(process.control));
        let mut store = store.map_err(|error| refusals.cannot_keep(&error))?;
        let commits = process.job.sinks.iter().any(|sink| sink.commits && sink.identity.is_some());
        let saved = store.load(commits).map_err(|error| refusals.refuse(error))?;
        let mut saved = saved.map(|(_, saved)| saved).unwrap_or_default();
        let resumed = resume(process, &refusals, &saved, &steps)?;
        let is_finished = resumed.checkpoint.is_finished;
        if is_finished {
            process.control.end(Ending::Finished);
        }
        // Sources only check. A sink may commit or abort, which no other job may be relying on.
        resume_sources(process, &resumed, &refusals)?;
        store.take_over(&saved).map_err(|error| refusals.cannot_keep(&error))?;
        let baselines = recover_sinks(process, &resumed, &refusals)?;
        if !baselines.is_empty() && !is_finished {
            saved.outputs.extend(baselines);
            store.save(&saved).map_err(|error| refusals.cannot_keep(&error))?;
        }

        let is_resumed = resumed.sources.iter().any(Option::is_some);
        let Resumed { checkpoint, origins, events, .. } = resumed;
        let unparker = Arc::clone(&process.control.unparkers[0]);
        let inbox = Arc::new(Inbox::new(move || unparker.unpark()));
        let opened = Some((Arc::clone(&store.objects), Arc::clone(&inbox)));
        process.state.get_or_init(|| Ok(Shared::of_first(process, (settings, &origins), opened)));
        let state = StartState {
            steps: nodes.iter().copied().zip(checkpoint.steps.iter().cloned()).collect(),
            origins: origins.clone(),
            url: place.url().map(str::to_owned),
            number: store.next(),
        };
        let storage = Self { store, place: place.clone(), inbox, checkpoint, nodes, origins };
        if is_resumed {
            let sources = &storage.checkpoint.inputs[..process.job.sources.len()];
            process.control.registry.note_resumption(sources.iter().map(|it| it.records).collect());
            storage.note_state_sizes(process);
        }
        Ok((Some(storage), Start { events, state, is_finished }))
    }

    /// The number that the next checkpoint gets.
    pub fn next_number(&self) -> u64 {
        self.store.next()
    }

    fn note_state_sizes(&self, process: &Process<'_>) {
        let sizes = self.checkpoint.steps.iter().map(|step| StateSize {
            entries: step.tables.iter().map(|table| table.entries).sum(),
            bytes: step.bytes(),
        });
        process.control.registry.note_state_sizes(self.nodes.iter().copied().zip(sizes).collect());
    }

    /// Returns the checkpoint's size, and how much of that has been written for it.
    pub fn save(
        &mut self,
        process: &Process<'_>,
        snapshot: &Snapshot,
        prepared: &[Prepared],
    ) -> Result<(u64, u64), NodeError> {
        trace_saving("outputs synced");
        self.note_connectors(process, snapshot, prepared);
        let cannot_write = |error: io::Error| {
            let at = &self.place;
            let message =
                format!("cannot save a checkpoint in {at}: {error}. The one before it is intact");
            (None, Error::new(ErrorKind::Checkpoint, message).with_source(Some(error.into())))
        };
        let mut parts = self.inbox.take().map_err(|(node, error)| match node {
            Some(node) => (Some(node), cannot_save(error)),
            None => cannot_write(error),
        })?;

        let objects = Arc::clone(&self.store.objects);
        let files = Files { objects, number: self.store.next(), give_up: give_up(process.control) };
        let mut written = 0;
        for (step, &node) in self.checkpoint.steps.iter_mut().zip(&self.nodes) {
            let own = parts.extract_if(.., |part| part.node == node).collect();
            let (bytes, has_compacted) = step.update(own, &files).map_err(cannot_write)?;
            step.has_ended = snapshot.progress[node].motion == Motion::Ended;
            written += bytes;
            if has_compacted {
                trace_saving("state compacted");
            }
        }
        let manifest = self.store.save(&self.checkpoint).map_err(cannot_write)?;
        self.note_state_sizes(process);
        let size = manifest + self.checkpoint.file_bytes();
        Ok((size, size.min(manifest + written)))
    }

    fn note_connectors(
        &mut self,
        process: &Process<'_>,
        snapshot: &Snapshot,
        prepared: &[Prepared],
    ) {
        let (checkpoint, inputs) = (&mut self.checkpoint, &snapshot.inputs);
        let first_origin = process.control.graph.nodes.len();
        checkpoint.is_finished = inputs.iter().all(|input| input.phase == Phase::Ended);
        checkpoint.next_origin = self.origins.first_unused(first_origin + inputs.len());
        for (index, input) in inputs.iter().enumerate() {
            let (has_ended, position) = (input.phase == Phase::Ended, input.position.clone());
            match input.kind {
                InputKind::Split { source, .. } => {
                    let (name, origin) =
                        (input.name.to_string(), self.origins.number_of(first_origin + index));
                    checkpoint.inputs[source].splits.push(SavedSplit {
                        name,
                        origin,
                        has_ended,
                        position,
                    });
                }
                _ if index < process.job.sources.len() => {
                    let saved = &mut checkpoint.inputs[index];
                    (saved.records, saved.has_ended, saved.position) =
                        (input.records, has_ended, position);
                    saved.splits.clear();
                }
                _ => {}
            }
        }
        let sinks =
            process.job.sinks.iter().enumerate().filter(|(_, sink)| sink.identity.is_some());
        for ((index, _), output) in sinks.zip(&mut checkpoint.outputs) {
            let own = prepared.iter().filter(|it| it.sink == index);
            output.prepared = own.map(|it| (it.transaction, it.value.clone())).collect();
        }
    }
}

fn resume_sources(process: &Process<'_>, resumed: &Resumed, refusals: &Refusals<'_>) -> Flow {
    let table = process.task((0, 0), None);
    resumed.events.iter().for_each(|event| table.apply(event));
    let sources = process.job.sources.iter().zip(&resumed.sources).enumerate();
    sources.filter(|(_, (source, _))| source.is_checkpointed).try_for_each(
        |(index, (source, saved))| {
            let splits =
                if saved.is_some() { splits_of(index, &table.inputs()) } else { Vec::new() };
            let caller = process.caller(source.spawns, true);
            let outcome =
                caller.call(|| source.name.to_string(), |cx| source.source.resume(splits, cx));
            outcome.map_err(|error| {
                refusals.by_connector(error, saved.as_ref(), resumed.checkpoint.is_finished)
            })
        },
    )
}

/// Returns the baselines of the sinks that are new.
fn recover_sinks(
    process: &Process<'_>,
    resumed: &Resumed,
    refusals: &Refusals<'_>,
) -> Flow<Vec<SavedOutput>> {
    let (mut outputs, mut baselines) = (resumed.checkpoint.outputs.iter(), Vec::new());
    for (sink, saved) in process.job.sinks.iter().zip(&resumed.sinks) {
        let output = sink.identity.as_ref().and_then(|_| outputs.next());
        let prepared = output.map_or(Vec::new(), |output| output.prepared.clone());
        let recover = |cx: &Context<'_>| {
            sink.sink.recover(prepared, cx)?;
            if saved.is_none() { sink.sink.baseline(cx) } else { Ok(None) }
        };
        let outcome = process.caller(sink.spawns, true).call(|| sink.cannot_write(), recover);
        let baseline = outcome.map_err(|error| {
            refusals.by_connector(error, saved.as_ref(), resumed.checkpoint.is_finished)
        })?;
        if let (Some(output), Some(baseline)) = (output, baseline) {
            baselines.push(SavedOutput { prepared: vec![baseline], ..output.clone() });
        }
    }
    Ok(baselines)
}
