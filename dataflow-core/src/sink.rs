//! The contract of a sink.

use std::fmt;
use std::path::Path;

use crate::{Context, Result, Value};

/// What the writers of the sink `S` prepare.
pub type Prepared<S> = <<S as Sink>::Writer as Writer>::Prepared;

/// Where records go. It opens nothing until the job runs.
///
/// A sink whose writer delivers its records by the time that it has prepared is *at least once*.
/// One that shows them only in [`commit`](Self::commit), and only once for each transaction, is
/// *exactly once*.
#[diagnostic::on_unimplemented(
    message = "`write_to` takes a sink, found `{Self}`",
    label = "expected a type that implements `dataflow::connector::Sink`",
    note = "a `futures::Sink` goes in `sink(…)`, a closure in `for_each(…)`"
)]
pub trait Sink: Send {
    /// What takes the records. With a `Vec`, they wait in the checkpoint for `commit`.
    type Writer: Writer;

    /// Whether each worker has a writer, for the records that [`Write::route`] gives it. Otherwise
    /// the one writer is in process 0, and gets each input's records in their order.
    const IS_PARALLEL: bool = false;

    /// Whether it needs `prepare` and `commit` even in a job without checkpoints. They are then
    /// called about once a second, and at the end.
    const COMMITS: bool = true;

    /// As [`Source::SPAWNS`](crate::Source::SPAWNS).
    const SPAWNS: bool = true;

    /// Opens a writer, before any input is read.
    fn open(&mut self, cx: &Context<'_>) -> Result<Self::Writer>;

    /// Makes what a writer has prepared final. With checkpoints, process 0 calls it beside the
    /// job once a checkpoint holds `prepared`, and again after a restart. So it must do nothing
    /// for a `transaction` that it has committed before.
    fn commit(
        &mut self,
        _transaction: Transaction,
        _prepared: Prepared<Self>,
        _cx: &Context<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// Makes what a writer has prepared outlast a crash, if `prepare` has left that for later.
    /// Process 0 calls it beside the job, before it writes the checkpoint.
    fn sync(&mut self, _prepared: &Prepared<Self>, _cx: &Context<'_>) -> Result<()> {
        Ok(())
    }

    /// Commits what the checkpoint holds; on the first run that is nothing. A sink that leaves
    /// anything behind outside the checkpoint aborts the rest here. Process 0 calls it before any
    /// writer is opened, if the job has checkpoints. If [`Context::ending`] says that the job has
    /// finished, none will be.
    fn recover(
        &mut self,
        saved: Vec<(Transaction, Prepared<Self>)>,
        cx: &Context<'_>,
    ) -> Result<()> {
        saved.into_iter().try_for_each(|(transaction, it)| self.commit(transaction, it, cx))
    }

    /// What `recover` is to get after a crash that comes before the sink's first checkpoint, such
    /// as the length of a file that it adds to. It is saved before any writer is opened.
    fn baseline(&mut self, _cx: &Context<'_>) -> Result<Option<Prepared<Self>>> {
        Ok(None)
    }

    /// What messages call it. A checkpoint that was saved under another name is refused.
    fn name(&self) -> Option<String> {
        None
    }

    /// Refuses its settings as the job is built.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// The file that it writes, which the job must then not read or write elsewhere.
    fn path(&self) -> Option<&Path> {
        None
    }
}

/// Takes the records of a sink on one worker: see [`Write`]. While a call blocks, the job reads
/// no more than it has room for. After an error, only `close` is called.
pub trait Writer {
    /// What a checkpoint holds of it, or `()`.
    type Prepared: Value;

    /// Ends a transaction: returns what stands for the records since the last. The job then counts
    /// them as delivered, so they must be in the result, or safe elsewhere.
    fn prepare(&mut self, cx: &Context<'_>) -> Result<Self::Prepared>;

    /// Called after each batch, and before the job waits, so that no record lingers in a buffer.
    fn flush(&mut self, _cx: &Context<'_>) -> Result<()> {
        Ok(())
    }

    /// Says that it will get no more records, though the rest of the job may go on.
    fn end_input(&mut self, _cx: &Context<'_>) -> Result<()> {
        Ok(())
    }

    /// Called last, however the job [ends](Context::ending).
    fn close(&mut self, _cx: &Context<'_>) -> Result<()> {
        Ok(())
    }
}

/// A [`Writer`] that takes records of type `T`, which may borrow from their batch.
#[diagnostic::on_unimplemented(
    message = "this sink does not take records of type `{T}`",
    label = "its writer, `{Self}`, does not implement `Write<{T}>`",
    note = "`map` the records to what it takes"
)]
pub trait Write<T>: Writer {
    /// Takes a record.
    fn write(&mut self, record: T, cx: &Context<'_>) -> Result<()>;

    /// Which writer of a [parallel](Sink::IS_PARALLEL) sink gets `record`.
    fn route(_record: &T) -> Route {
        Route::Here
    }
}

/// Which writer gets a record. Each gets its records in the order of their inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// That of the worker that has the record. Nothing is sent.
    Here,
    /// One writer gets all records with this number, which must not depend on the process.
    Key(u64),
    /// One writer gets all records of a split, or of a window or a join.
    Input,
}

/// Names what one writer has prepared at one time. No two are the same, in any job or run.
///
/// It displays as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Transaction(pub u128);

impl fmt::Display for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Keeps the records until the next checkpoint, which then holds them.
impl<T: Value> Writer for Vec<T> {
    type Prepared = Self;

    fn prepare(&mut self, _: &Context<'_>) -> Result<Self> {
        Ok(std::mem::take(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Write<T> for Vec<T> {
    #[inline]
    fn write(&mut self, record: T, _: &Context<'_>) -> Result<()> {
        self.push(record);
        Ok(())
    }
}
