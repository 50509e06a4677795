//! A sink without its type, and the life of its writers.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Mutex;

use dataflow_core::{Context, Sink, Transaction};
use serde::{Deserialize, Serialize};

use super::Process;
use crate::graph::Transformation;
use crate::metrics::Activity;
use crate::protocol::{AnyValue, AnyWriter, Duty, Flow, OpenWriter, Task, TypeKey};

use crate::sys::lock;

pub(crate) struct PlannedSink<'a> {
    /// The first node that writes to it.
    pub node: usize,
    pub name: String,
    /// What a checkpoint knows it by, if it prepares a value.
    pub identity: Option<String>,
    pub path: Option<PathBuf>,
    pub sink: Box<dyn AnySink + 'a>,
    pub is_parallel: bool,
    pub commits: bool,
    pub spawns: bool,
    pub is_checkpointed: bool,
}

/// What one writer has prepared.
#[derive(Clone)]
#[cfg_attr(feature = "parallel", derive(Serialize, Deserialize))]
pub(crate) struct Prepared {
    pub sink: usize,
    pub transaction: Transaction,
    pub value: AnyValue,
}

type Outcome<T = ()> = dataflow_core::Result<T>;

pub(crate) trait AnySink: Send + Sync {
    fn open(&self, cx: &Context<'_>) -> Outcome<Box<dyn AnyWriter + '_>>;
    fn sync(&self, prepared: &Prepared, cx: &Context<'_>) -> Outcome;
    fn commit(&self, prepared: Prepared, cx: &Context<'_>) -> Outcome;
    fn recover(&self, saved: Vec<(Transaction, AnyValue)>, cx: &Context<'_>) -> Outcome;
    fn baseline(&self, cx: &Context<'_>) -> Outcome<Option<(Transaction, AnyValue)>>;
}

struct Typed<S: Sink>(Mutex<S>, TypeKey<RefCell<S::Writer>>);

impl<S: Sink> AnySink for Typed<S> {
    fn open(&self, cx: &Context<'_>) -> Outcome<Box<dyn AnyWriter + '_>> {
        Ok(Box::new(self.1.wrap(RefCell::new(lock(&self.0).open(cx)?))))
    }

    fn sync(&self, prepared: &Prepared, cx: &Context<'_>) -> Outcome {
        lock(&self.0).sync(&prepared.value.clone().into_typed()?, cx)
    }

    fn commit(&self, prepared: Prepared, cx: &Context<'_>) -> Outcome {
        lock(&self.0).commit(prepared.transaction, prepared.value.into_typed()?, cx)
    }

    fn recover(&self, saved: Vec<(Transaction, AnyValue)>, cx: &Context<'_>) -> Outcome {
        let saved =
            saved.into_iter().map(|(transaction, value)| Ok((transaction, value.into_typed()?)));
        lock(&self.0).recover(saved.collect::<Outcome<_>>()?, cx)
    }

    fn baseline(&self, cx: &Context<'_>) -> Outcome<Option<(Transaction, AnyValue)>> {
        Ok(lock(&self.0).baseline(cx)?.map(|value| (new_transaction(), AnyValue::new(value))))
    }
}

impl<'a> PlannedSink<'a> {
    pub fn new<S: Sink + 'a>(
        sink: S,
        key: TypeKey<RefCell<S::Writer>>,
        node: &Transformation,
        is_checkpointed: bool,
    ) -> Self {
        let (name, has_value) = (sink.name(), size_of::<dataflow_core::Prepared<S>>() > 0);
        Self {
            node: node.id,
            identity: has_value
                .then(|| name.as_ref().map_or("output".into(), |name| format!("output({name})"))),
            name: name.unwrap_or_else(|| "the sink".to_owned()),
            path: sink.path().map(PathBuf::from),
            sink: Box::new(Typed(Mutex::new(sink), key)),
            is_parallel: S::IS_PARALLEL,
            commits: S::COMMITS,
            spawns: S::SPAWNS,
            is_checkpointed,
        }
    }

    pub(super) fn cannot_write(&self) -> String {
        format!("cannot write to {}", self.name)
    }
}

impl<'a> Process<'a> {
    /// Opens those of the job's writers that belong to `task`.
    pub fn open_writers(&self, task: &mut Task<'a>) -> Flow {
        for sink in &self.job.sinks {
            let is_here =
                task.node(sink.node).duty == Duty::Runs && (sink.is_parallel || task.worker() == 0);
            let writer = is_here.then(|| open(sink, task)).transpose()?;
            task.add_writer(writer);
        }
        Ok(())
    }

    /// Has the task's writers prepare, once they have been flushed. Without checkpoints there is
    /// nothing to wait for, so it commits too.
    pub fn prepare(&self, task: &Task<'_>) -> Flow<Vec<Prepared>> {
        let mut all = Vec::new();
        for (index, (sink, open)) in self.job.sinks.iter().zip(task.writers()).enumerate() {
            let is_due = |open: &&OpenWriter<'_>| {
                (sink.is_checkpointed || sink.commits) && !open.has_failed.get()
            };
            let Some(open) = open.as_ref().filter(is_due) else { continue };
            task.call_writer(open, |cx| {
                let value = open.writer.prepare(cx)?;
                let prepared = Prepared { sink: index, transaction: new_transaction(), value };
                if sink.is_checkpointed {
                    all.push(prepared);
                    return Ok(());
                }
                sink.sink.commit(prepared, cx)
            })?;
        }
        Ok(all)
    }

    /// A job that is halted still delivers what it has emitted, unless its next run will.
    pub fn close_writers(&self, task: &Task<'_>, has_ended: bool) -> Flow {
        let mut flow = task.flush();
        if !has_ended && !self.job.sinks.iter().any(|sink| sink.is_checkpointed) {
            flow = flow.and(self.prepare(task).map(drop));
        }
        let close = |open: &OpenWriter<'_>| task.call_writer(open, |cx| open.writer.close(cx));
        task.writers().iter().flatten().map(close).fold(flow, Flow::and)
    }
}

fn open<'a>(sink: &'a PlannedSink<'a>, task: &Task<'a>) -> Flow<OpenWriter<'a>> {
    let PlannedSink { node, spawns, is_checkpointed, .. } = *sink;
    let caller = task.caller(node, spawns, is_checkpointed);
    let open = || caller.call(|| sink.cannot_write(), |cx| sink.sink.open(cx));
    let writer = task.recorder().during(Activity::Blocked(node), open);
    Ok(OpenWriter {
        writer: writer.map_err(|error| task.fail_in_sink(node, error))?,
        node,
        name: &sink.name,
        spawns,
        is_checkpointed,
        is_live: sink.path.is_none(),
        has_failed: Cell::new(false),
        has_input: Cell::new(true),
    })
}

fn new_transaction() -> Transaction {
    // Its keys come from the system's source of randomness, and differ each time.
    let random = RandomState::new();
    Transaction(u128::from(random.hash_one(0)) << 64 | u128::from(random.hash_one(1)))
}
