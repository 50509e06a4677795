//! Resumes a job from its last checkpoint, and saves the next when it is due.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::positions::{self, InputPosition, OutputPosition, same_list};
use super::store::{SavingStep, Store, sync_folder};
use super::{Archive, Holding, Part, Settings};
use crate::engine::{Body, Engine, Phase, Worker};
use crate::wiring::{Flow, Halt};
use crate::{Error, ErrorKind};

/// How soon to ask again whether the last checkpoint has reached the disk.
const RETRY: Duration = Duration::from_millis(5);

/// The contents of a checkpoint.
#[derive(Serialize, Deserialize)]
struct Snapshot {
    is_finished: bool,
    /// The kind of each step that has state, and what that state is like.
    steps: Vec<(String, String)>,
    inputs: Vec<InputPosition>,
    outputs: Vec<OutputPosition>,
    parts: Vec<Part>,
}

impl Snapshot {
    fn encode(&self) -> postcard::Result<Vec<u8>> {
        let partitions: Vec<_> = self.inputs.iter().map(|input| &input.partitions).collect();
        if partitions.iter().all(|partitions| partitions.is_empty()) {
            return postcard::to_stdvec(self);
        }
        postcard::to_stdvec(&(self, partitions))
    }

    fn decode(bytes: &[u8]) -> postcard::Result<Self> {
        let (mut snapshot, rest): (Self, _) = postcard::take_from_bytes(bytes)?;
        let partitions: Vec<_> =
            if rest.is_empty() { Vec::new() } else { postcard::from_bytes(rest)? };
        for (input, partitions) in snapshot.inputs.iter_mut().zip(partitions) {
            input.partitions = partitions;
        }
        Ok(snapshot)
    }
}

pub(crate) struct Keeper {
    folder: PathBuf,
    every: Duration,
    /// Here unless `writer` has it.
    store: Option<Store>,
    writer: Option<JoinHandle<io::Result<Store>>>,
    /// The nodes that have state.
    pub stateful: Vec<usize>,
    steps: Vec<(String, String)>,
    input_names: Vec<String>,
    /// When the last checkpoint was taken, or the job got going.
    waits_since: Instant,
    /// Whether a round has passed since the last checkpoint, so that an idle job saves nothing.
    is_stale: bool,
}

/// The state to resume with.
#[derive(Default)]
pub(crate) struct Resumed {
    pub parts: Vec<Part>,
    pub is_finished: bool,
}

impl Keeper {
    /// Takes the folder, and puts the job's inputs and outputs where its last checkpoint has them.
    pub fn open(
        settings: Settings,
        engine: &mut Engine<'_>,
        body: &mut Body<'_>,
    ) -> Flow<(Self, Resumed)> {
        let Settings { folder, every, fleeting, on_step } = settings;
        let control = engine.control();
        let (stateful, shapes): (Vec<_>, Vec<_>) =
            Archive::describe(&engine.worker, body)?.into_iter().unzip();
        let steps = stateful
            .iter()
            .map(|&node| control.graph.nodes[node].kind.to_owned())
            .zip(shapes)
            .collect();
        let at = folder.display().to_string();

        let cannot_keep = |error: io::Error| {
            fail(&engine.worker, format!("cannot keep checkpoints in {at}: {error}"), Some(error))
        };
        let mut store = Store::open(&folder).map_err(cannot_keep)?;
        let input_names = positions::start_marking(engine, &fleeting).map_err(|cause| {
            fail(&engine.worker, format!("cannot keep checkpoints in {at}: {cause}"), None)
        })?;
        store.on_step = on_step;
        engine.worker.suspends = true;
        let saved = store.load().map_err(|error| error.to_string());
        let keeper = Self {
            folder,
            every,
            store: Some(store),
            writer: None,
            stateful,
            steps,
            input_names,
            waits_since: Instant::now(),
            is_stale: false,
        };
        let resumed = saved.and_then(|saved| {
            saved.map_or_else(
                || Ok(Resumed::default()),
                |saved| keeper.resume(&saved, &fleeting, engine),
            )
        });
        let afresh = "To start afresh, delete that folder or name another";
        let resumed = resumed.map_err(|cause| {
            fail(
                &engine.worker,
                format!("cannot resume from the checkpoint in {at}: {cause}. {afresh}"),
                None,
            )
        })?;
        Ok((keeper, resumed))
    }

    fn resume(
        &self,
        saved: &[u8],
        fleeting: &[usize],
        engine: &mut Engine<'_>,
    ) -> Result<Resumed, String> {
        let Snapshot { is_finished, steps, inputs, outputs, parts } =
            Snapshot::decode(saved).map_err(|error| error.to_string())?;
        same_list(
            "steps with state",
            steps.iter().map(|step| &*step.0),
            self.steps.iter().map(|step| &*step.0),
        )?;
        if let Some(index) = (0..steps.len()).find(|&index| steps[index] != self.steps[index]) {
            let node = &engine.worker.graph().nodes[self.stateful[index]];
            let (step, at, then, now) =
                (node.summary(), node.location(), &steps[index].1, &self.steps[index].1);
            return Err(format!("`{step}` at {at} was saved with {then}; now it has {now}"));
        }
        positions::resume_inputs(engine, &self.input_names, fleeting, inputs)?;
        if is_finished {
            engine.worker.outlets.clear();
        } else {
            positions::resume_outputs(&engine.worker, &outputs)?;
        }
        Ok(Resumed { parts, is_finished })
    }

    /// Runs a job of one worker.
    pub fn run(settings: Settings, engine: &mut Engine<'_>, body: &mut Body<'_>) -> Flow {
        let (mut keeper, resumed) = Self::open(settings, engine, body)?;
        Archive::transfer(
            &engine.worker,
            &keeper.stateful,
            &|_| Holding::Whole,
            Some(&resumed.parts),
            body,
        )?;
        if resumed.is_finished {
            return Ok(());
        }
        drop(resumed);
        engine.open()?;
        let mut turns = Vec::new();
        loop {
            let is_due = keeper.is_due(&engine.worker)?;
            engine.worker.is_saving.set(is_due);
            engine.tick(body)?;
            engine.worker.is_saving.set(false);
            let (worker, has_ended) = (&engine.worker, engine.has_ended());
            if is_due || has_ended {
                let started = Instant::now();
                let parts =
                    Archive::transfer(worker, &keeper.stateful, &|_| Holding::Whole, None, body)?;
                keeper.save(worker, parts, has_ended, started)?;
            }
            if has_ended {
                return Ok(());
            }
            keeper.set_alarm(worker);
            engine.round(&mut turns, body)?;
        }
    }

    /// Whether to save after the round that is about to start. Call it once for each.
    pub fn is_due(&mut self, worker: &Worker) -> Flow<bool> {
        let has_worked = std::mem::replace(&mut self.is_stale, true);
        if worker.rounds.get() <= 1 {
            // The time that restoring has taken is no reason to save.
            self.waits_since = Instant::now();
        }
        if self.writer.as_ref().is_some_and(JoinHandle::is_finished) {
            self.await_writer(worker)?;
        }
        Ok(has_worked && self.writer.is_none() && self.waits_since.elapsed() >= self.every)
    }

    /// Has the engine wake for the next checkpoint, if there is anything to save.
    pub fn set_alarm(&self, worker: &Worker) {
        if let Some(due_at) = self.waits_since.checked_add(self.every).filter(|_| self.is_stale) {
            let due_at = due_at.max(Instant::now() + RETRY);
            worker
                .deadline
                .set(Some(worker.deadline.get().map_or(due_at, |other| other.min(due_at))));
        }
    }

    /// Saves `parts` with the positions of this moment. The job goes on while it is written,
    /// unless it is the last. Every outlet must have been flushed.
    pub fn save(
        &mut self,
        worker: &Worker,
        parts: Vec<Part>,
        is_last: bool,
        started: Instant,
    ) -> Flow {
        self.await_writer(worker)?;
        worker.confirm()?;
        let is_finished =
            is_last && worker.inputs.borrow().iter().all(|input| input.phase == Phase::Ended);
        let (mut outputs, mut files) = (Vec::new(), Vec::new());
        for outlet in &worker.outlets {
            let outlet = &mut *outlet.borrow_mut();
            let Some(path) = outlet.destination.path().map(PathBuf::from) else { continue };
            let (length, file) = outlet.written(is_finished, worker)?.unzip();
            outputs.push(OutputPosition {
                path: outlet.destination.name(),
                length: length.unwrap_or(0),
            });
            files.extend(file.map(|file| (path, file)));
        }
        let inputs = positions::of_inputs(worker, &self.input_names);
        let snapshot = Snapshot { is_finished, steps: self.steps.clone(), inputs, outputs, parts };

        let (mut store, control) = (self.store.take().ok_or(Halt::Job)?, worker.control.clone());
        let writer = thread::Builder::new().name("checkpoint".into()).spawn(move || {
            let written = write(&mut store, &files, &snapshot);
            match written {
                Ok(bytes) => control.checkpointed(bytes, started.elapsed()),
                Err(_) => control.ring(),
            }
            written.map(|_| store)
        });
        self.writer = Some(writer.map_err(|error| self.cannot_save(worker, error))?);
        (self.waits_since, self.is_stale) = (Instant::now(), false);
        if is_last { self.await_writer(worker) } else { Ok(()) }
    }

    fn await_writer(&mut self, worker: &Worker) -> Flow {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        let written =
            writer.join().unwrap_or_else(|_| Err(io::Error::other("its thread panicked")));
        self.store = Some(written.map_err(|error| self.cannot_save(worker, error))?);
        positions::note_saved(worker);
        Ok(())
    }

    fn cannot_save(&self, worker: &Worker, error: io::Error) -> Halt {
        let at = self.folder.display();
        fail(
            worker,
            format!("cannot save a checkpoint in {at}: {error}. The one before it is intact"),
            Some(error),
        )
    }
}

/// The folder must be free when the job returns, however it has ended.
impl Drop for Keeper {
    fn drop(&mut self) {
        drop(self.writer.take().map(JoinHandle::join));
    }
}

/// Returns the checkpoint's size. What it says has been written must be on disk before it is.
fn write(store: &mut Store, outputs: &[(PathBuf, File)], snapshot: &Snapshot) -> io::Result<u64> {
    for (path, file) in outputs {
        file.sync_data()?;
        std::path::absolute(path)?.parent().map_or(Ok(()), sync_folder)?;
    }
    (store.on_step)(SavingStep::OutputsSynced);
    let contents = snapshot.encode().map_err(io::Error::other)?;
    store.save(&contents).map(|()| contents.len() as u64)
}

fn fail(worker: &Worker, message: String, source: Option<io::Error>) -> Halt {
    let error = Error::new(ErrorKind::Checkpoint, message);
    worker.fail_openly(None, error.with_source(source.map(Into::into)))
}
