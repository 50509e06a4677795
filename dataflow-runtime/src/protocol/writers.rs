//! A task's writers. The job's closure writes to them with their types, and the task flushes,
//! prepares and closes them without.

use std::cell::{Cell, RefCell, RefMut};

use dataflow_core::{BoxError, Context, Error, ErrorKind, Route, Write, Writer};

use super::{AnyValue, Caller, Erased, Flow, Halt, Keyed, Step, Task, TypeKey};
use crate::metrics::Activity;
use crate::time::Motion;

/// A writer without its type.
pub(crate) trait AnyWriter: Erased {
    fn flush(&self, cx: &Context<'_>) -> dataflow_core::Result<()>;
    fn end_input(&self, cx: &Context<'_>) -> dataflow_core::Result<()>;
    fn prepare(&self, cx: &Context<'_>) -> dataflow_core::Result<AnyValue>;
    fn close(&self, cx: &Context<'_>) -> dataflow_core::Result<()>;
    fn is_in_use(&self) -> bool;
}

impl<W: Writer> AnyWriter for Keyed<RefCell<W>> {
    fn flush(&self, cx: &Context<'_>) -> dataflow_core::Result<()> {
        self.value().borrow_mut().flush(cx)
    }

    fn end_input(&self, cx: &Context<'_>) -> dataflow_core::Result<()> {
        self.value().borrow_mut().end_input(cx)
    }

    fn prepare(&self, cx: &Context<'_>) -> dataflow_core::Result<AnyValue> {
        self.value().borrow_mut().prepare(cx).map(AnyValue::new)
    }

    fn close(&self, cx: &Context<'_>) -> dataflow_core::Result<()> {
        self.value().borrow_mut().close(cx)
    }

    fn is_in_use(&self) -> bool {
        self.value().try_borrow_mut().is_err()
    }
}

pub(crate) struct OpenWriter<'a> {
    pub writer: Box<dyn AnyWriter + 'a>,
    pub node: usize,
    pub name: &'a str,
    pub spawns: bool,
    pub is_checkpointed: bool,
    /// Whether someone may be waiting for each record. That is so for every sink but a file.
    pub is_live: bool,
    pub has_failed: Cell<bool>,
    pub has_input: Cell<bool>,
}

impl<'a> Task<'a> {
    /// Its side of a call to the connector of `node`.
    pub fn caller(&self, node: usize, spawns: bool, is_checkpointed: bool) -> Caller<'_> {
        let (control, waker, worker) = (self.control(), self.waker(), self.worker());
        Caller {
            control,
            task: Some((self, node)),
            runtime: None,
            awaited: None,
            waker,
            worker,
            spawns,
            is_checkpointed,
        }
    }

    fn caller_of(&self, writer: &OpenWriter<'_>) -> Caller<'_> {
        self.caller(writer.node, writer.spawns, writer.is_checkpointed)
    }

    /// Calls a writer, or its sink, from outside the job's closure.
    pub fn call_writer<R>(
        &self,
        writer: &OpenWriter<'_>,
        code: impl FnOnce(&Context<'_>) -> dataflow_core::Result<R>,
    ) -> Flow<R> {
        let call = || self.caller_of(writer).call(|| writer.cannot_write(), code);
        let result = self.recorder().during(Activity::Blocked(writer.node), call);
        result.map_err(|error| self.writer_failed(writer, error))
    }

    #[cold]
    fn writer_failed(&self, writer: &OpenWriter<'_>, error: Error) -> Halt {
        writer.has_failed.set(true);
        self.fail_in_sink(writer.node, error)
    }

    #[cold]
    pub fn fail_in_sink(&self, node: usize, error: Error) -> Halt {
        match error.kind() {
            ErrorKind::Undelivered => self.give_up(node, error.message()),
            _ => self.fail(node, error),
        }
    }

    fn usable_writers(&self) -> impl Iterator<Item = &OpenWriter<'a>> {
        let open = self.writers().iter().flatten();
        open.filter(|open| !open.has_failed.get() && !open.writer.is_in_use())
    }

    /// Flushes every writer, even if one fails.
    pub fn flush(&self) -> Flow {
        let flush = |open: &OpenWriter<'_>| self.call_writer(open, |cx| open.writer.flush(cx));
        self.usable_writers().map(flush).fold(Ok(()), Flow::and)
    }

    /// Tells the writers whose input has ended. The operators must just have been advanced.
    pub fn end_inputs_of_writers(&self) -> Flow {
        self.usable_writers().try_for_each(|open| {
            let has_ended = self.input_progress(open.node).motion == Motion::Ended;
            if has_ended && open.has_input.replace(false) {
                self.call_writer(open, |cx| open.writer.end_input(cx))?;
            }
            Ok(())
        })
    }

    pub(super) fn has_live_writer(&self) -> bool {
        self.writers().iter().flatten().any(|open| open.is_live)
    }
}

impl OpenWriter<'_> {
    fn cannot_write(&self) -> String {
        format!("cannot write to {}", self.name)
    }
}

/// What the job's closure finds a sink's writer by.
pub struct WriterKey<W> {
    pub(crate) sink: usize,
    pub(crate) key: TypeKey<RefCell<W>>,
    pub(crate) is_parallel: bool,
}

impl<W> Clone for WriterKey<W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<W> Copy for WriterKey<W> {}

/// The state of a sink, as the exchange before it sees it.
pub trait Routing<T> {
    /// What picks each record's writer, if there are several.
    fn route(&self) -> Option<fn(&T) -> Route>;
}

impl<T, W: Write<T>> Routing<T> for WriterKey<W> {
    #[inline(always)]
    fn route(&self) -> Option<fn(&T) -> Route> {
        self.is_parallel.then_some(W::route)
    }
}

/// A sink's writer, for one batch. Only the task that has the writer is given records for it.
pub struct Output<'b, W>(Option<Destination<'b, W>>);

struct Destination<'b, W> {
    step: Step<'b>,
    open: &'b OpenWriter<'b>,
    writer: &'b RefCell<W>,
    caller: Caller<'b>,
}

impl<'b, W> Output<'b, W> {
    #[inline]
    pub(crate) fn new(step: Step<'b>, key: &'b WriterKey<W>) -> Self {
        let task = step.task();
        Self(task.writers().get(key.sink).and_then(Option::as_ref).and_then(|open| {
            Some(Destination {
                step,
                open,
                writer: key.key.get(&*open.writer)?,
                caller: task.caller_of(open),
            })
        }))
    }

    /// Shows `look` the writer, if it is here.
    #[inline]
    pub(crate) fn inspect(&self, look: impl FnOnce(&mut W)) {
        if let Some(to) = &self.0 {
            look(&mut to.writer.borrow_mut());
        }
    }

    #[inline(always)]
    pub(crate) fn write<T>(&self, record: T) -> Flow
    where
        W: Write<T>,
    {
        self.with(
            #[inline(always)]
            |writer, cx| writer.write(record, cx),
        )
    }

    #[inline(always)]
    pub(crate) fn with(
        &self,
        write: impl FnOnce(&mut W, &Context<'_>) -> dataflow_core::Result<()>,
    ) -> Flow {
        let Some(to) = &self.0 else { return Err(Halt::Job) };
        let mut writer: RefMut<'_, W> = to.writer.borrow_mut();
        let runtime = to.caller.control.runtime_for_futures().filter(|_| to.caller.spawns);
        let _entered = runtime.map(|runtime| runtime.enter());
        let written = to.step.call(
            #[inline(always)]
            || write(&mut writer, &Context::new(&to.caller)),
        );
        written.map_err(|error| failed(to.step, to.open, error))
    }
}

#[cold]
fn failed(step: Step<'_>, open: &OpenWriter<'_>, error: BoxError) -> Halt {
    let error = Caller::explain(|| open.cannot_write(), error);
    match error.kind() {
        // The writer is sound, and still has the records before this one to deliver.
        ErrorKind::BadRecord => step.fail_with(error),
        _ => step.task().writer_failed(open, error),
    }
}
