//! Turns a snapshot into a checkpoint, and the last checkpoint into the start of a run.

use std::io;
use std::path::PathBuf;

use dataflow_core::{Error, ErrorKind};

use super::coordinator::Failure;
use super::sources::splits_of;
use super::{Prepared, Process, Snapshot, Stages, Start};
use crate::checkpoint::{Checkpoint, SavedInput, SavedOutput, SavedSplit, Settings, Store};
use crate::protocol::{
    AnyValue, Event, Flow, Input, InputKind, NewSplit, Phase, ReadReport, Result,
};

pub(super) struct Storage {
    store: Store,
    folder: PathBuf,
    /// See [`Checkpoint::steps`].
    steps: Vec<(String, String)>,
}

impl Storage {
    /// Takes the folder, and has the connectors go on from its last checkpoint.
    pub fn open<'a>(
        settings: &Settings,
        process: &Process<'_>,
        stages: &impl Stages<'a>,
    ) -> Flow<(Self, Start)> {
        let (task, at) = (stages.reader(), settings.folder.display());
        let (stateful, shapes): (Vec<_>, Vec<_>) = stages.describe_state()?.into_iter().unzip();
        let kinds = stateful.iter().map(|&node| task.graph().nodes[node].kind.to_owned());
        let mut store = Store::open(&settings.folder).map_err(|error| {
            task.fail(None, failure(format!("cannot keep checkpoints in {at}: {error}"), error))
        })?;
        store.on_step = settings.on_step;
        let mut storage =
            Self { store, folder: settings.folder.clone(), steps: kinds.zip(shapes).collect() };

        let refuse = |is_fresh: bool, cause: &dyn std::fmt::Display| match is_fresh {
            true => format!("cannot keep checkpoints in {at}: {cause}"),
            false => format!(
                "cannot resume from the checkpoint in {at}: {cause}. To start afresh, delete that \
                 folder or name another"
            ),
        };
        let fail = |message| task.fail(None, Error::new(ErrorKind::Checkpoint, message));
        let commits = process.job.sinks.iter().any(|sink| sink.commits && sink.identity.is_some());
        let saved = storage.store.load(commits).map_err(|error| fail(refuse(false, &error)))?;
        let (is_fresh, mut start) = (saved.is_none(), Start { stateful, ..Start::default() });
        let outputs = match saved {
            Some(saved) => storage
                .resume(process, saved, &mut start)
                .map_err(|cause| fail(refuse(false, &cause)))?,
            None => Vec::new(),
        };
        if start.is_finished {
            process.control.end(dataflow_core::Ending::Finished);
        }
        recover_connectors(process, &start, outputs).map_err(|error| {
            let message = refuse(is_fresh, &error.message());
            let kind =
                if error.kind() == ErrorKind::Panic { error.kind() } else { ErrorKind::Checkpoint };
            task.fail(None, error.with_kind(kind).with_message(message))
        })?;
        Ok((storage, start))
    }

    /// Fills in `start`, and returns what the sinks have prepared. An error says what differs.
    fn resume(
        &self,
        process: &Process<'_>,
        saved: Checkpoint,
        start: &mut Start,
    ) -> Result<Vec<SavedOutput>, String> {
        let Checkpoint { is_finished, steps, inputs, splits, outputs, parts } = saved;
        let job = process.job;
        same_list(
            "steps with state",
            steps.iter().map(|it| &*it.0),
            self.steps.iter().map(|it| &*it.0),
        )?;
        if let Some(index) = (0..steps.len()).find(|&index| steps[index] != self.steps[index]) {
            let node = &process.control.graph.nodes[start.stateful[index]];
            let (step, at, then, now) =
                (node.summary(), node.location(), &steps[index].1, &self.steps[index].1);
            return Err(format!("`{step}` at {at} was saved with {then}; now it has {now}"));
        }
        same_list(
            "inputs",
            inputs.iter().map(|it| &*it.name),
            job.sources.iter().map(|it| &*it.identity),
        )?;
        let sinks = job.sinks.iter().filter_map(|sink| sink.identity.as_deref());
        same_list("outputs", outputs.iter().map(|it| &*it.name), sinks)?;

        let read = |input, source: usize, records, has_ended, position: Option<AnyValue>| {
            let phase = if has_ended { Phase::Ended } else { Phase::Ready };
            let position = position.filter(|_| job.sources[source].is_checkpointed);
            Event::Read(ReadReport { input, phase, records, volume: None, position })
        };
        let mut dealt = 0..;
        for SavedSplit { source, input, name, has_ended, position } in splits {
            let turn = if has_ended { None } else { dealt.next() };
            let process = turn.unwrap_or(0) % process.readers_of(&job.sources[source]);
            let (name, kind) = (name.into(), InputKind::Split { source, process });
            start.events.push(Event::Found(NewSplit { input, name, kind, position: None }));
            start.events.push(read(input, source, 0, has_ended, position));
        }
        let inputs = inputs.into_iter().enumerate();
        start.events.extend(
            inputs.map(|(index, it)| read(index, index, it.records, it.has_ended, it.position)),
        );
        (start.parts, start.is_finished) = (parts.into(), is_finished);
        Ok(outputs)
    }

    /// Returns the checkpoint's size.
    pub fn save(
        &mut self,
        process: &Process<'_>,
        snapshot: Snapshot,
        prepared: &[Prepared],
    ) -> Result<u64, Failure> {
        let (job, Snapshot { inputs, parts, .. }) = (process.job, snapshot);
        let has_ended = |input: &Input| input.phase == Phase::Ended;
        let sources = job.sources.iter().zip(&inputs).map(|(source, input)| SavedInput {
            name: source.identity.clone(),
            records: input.records,
            has_ended: has_ended(input),
            position: input.position.clone(),
        });
        let splits = inputs.iter().enumerate().filter_map(|(index, input)| {
            let InputKind::Split { source, .. } = input.kind else { return None };
            let (name, position) = (input.name.to_string(), input.position.clone());
            Some(SavedSplit { source, input: index, name, has_ended: has_ended(input), position })
        });
        let outputs = job.sinks.iter().enumerate().filter_map(|(index, sink)| {
            let own = prepared.iter().filter(|it| it.sink == index);
            let prepared = own.map(|it| (it.transaction, it.value.clone())).collect();
            Some(SavedOutput { name: sink.identity.clone()?, prepared })
        });
        let checkpoint = Checkpoint {
            is_finished: inputs.iter().all(has_ended),
            steps: self.steps.clone(),
            inputs: sources.collect(),
            splits: splits.collect(),
            outputs: outputs.collect(),
            parts,
        };
        self.store.save(&checkpoint).map_err(|error| {
            let at = self.folder.display();
            let message =
                format!("cannot save a checkpoint in {at}: {error}. The one before it is intact");
            (None, failure(message, error))
        })
    }
}

/// The sources come first, since they only check, and a sink may commit.
fn recover_connectors(
    process: &Process<'_>,
    start: &Start,
    outputs: Vec<SavedOutput>,
) -> Result<()> {
    let table = process.task((0, 0), None);
    start.events.iter().for_each(|event| table.apply(event));
    for (index, source) in
        process.job.sources.iter().enumerate().filter(|(_, it)| it.is_checkpointed)
    {
        let splits =
            if start.events.is_empty() { Vec::new() } else { splits_of(index, &table.inputs()) };
        process
            .caller(source.spawns, true)
            .call(|| source.name.to_string(), |cx| source.source.resume(splits, cx))?;
    }
    let mut outputs = outputs.into_iter();
    process.job.sinks.iter().try_for_each(|sink| {
        let saved =
            sink.identity.as_ref().and_then(|_| outputs.next()).map(|output| output.prepared);
        let recover =
            |cx: &dataflow_core::Context<'_>| sink.sink.recover(saved.unwrap_or_default(), cx);
        process.caller(sink.spawns, true).call(|| sink.cannot_write(), recover)
    })
}

fn failure(message: String, source: io::Error) -> Error {
    Error::new(ErrorKind::Checkpoint, message).with_source(Some(source.into()))
}

/// Says how the job's list of `what` differs from the checkpoint's.
fn same_list<'t>(
    what: &str,
    saved: impl Iterator<Item = &'t str>,
    found: impl Iterator<Item = &'t str>,
) -> Result<(), String> {
    let (saved, found): (Vec<_>, Vec<_>) = (saved.collect(), found.collect());
    let list = |names: &[&str]| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    if saved == found {
        Ok(())
    } else {
        Err(format!("its {what} are {}, but the job's are {}", list(&saved), list(&found)))
    }
}
