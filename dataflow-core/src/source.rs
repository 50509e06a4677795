//! The contract of a source.

use std::path::Path;

use crate::{Batch, Context, Result, Value};

/// The position of the source `S`.
pub type Position<S> = <<S as Source>::Reader as Reader>::Position;

/// Where records come from. It opens nothing until the job runs.
///
/// It has one split, which process 0 reads, unless it has an [`enumerator`](Self::enumerator).
/// Each split keeps its order, and has a watermark of its own.
#[diagnostic::on_unimplemented(
    message = "`read_from` takes a source, found `{Self}`",
    label = "expected a type that implements `dataflow::connector::Source`",
    note = "an iterator goes in `iter(…)`, a `futures::Stream` in `stream(…)`"
)]
pub trait Source: Send {
    /// What reads one split.
    type Reader: Reader;

    /// Whether `open`, `read` and `discover` may block, or wait in [`Context::block_on`]. They
    /// then run on other threads, one batch ahead, and hold up no other input. After
    /// [`Status::CaughtUp`] they are called again in 50 ms.
    ///
    /// Otherwise they run on a worker, and are called again when they wake [`Context::waker`].
    const BLOCKS: bool = true;

    /// Whether [`acknowledge`](Self::acknowledge) does anything. If no connector needs it, a job
    /// without checkpoints never stops to find out what is safe.
    const ACKNOWLEDGES: bool = true;

    /// Whether it may spawn tokio tasks. It then sees the runtime of the service that runs the
    /// job, as the futures of `map_async` do. Otherwise it sees the job's own.
    const SPAWNS: bool = true;

    /// Opens a split at `position`, or else at its start. Without an enumerator, `split` is the
    /// source's name.
    fn open(
        &mut self,
        split: &str,
        position: Option<Position<Self>>,
        cx: &Context<'_>,
    ) -> Result<Self::Reader>;

    /// What messages and metrics call it, in place of its text in the job. A checkpoint that was
    /// saved under another name is refused.
    fn name(&self) -> Option<String> {
        None
    }

    /// Whether [`BLOCKS`](Self::BLOCKS) holds for its settings. One that reads from a disk or a
    /// server may block only on the server.
    fn blocks(&self) -> bool {
        Self::BLOCKS
    }

    /// What finds its splits, if it may have several. Each process asks once, as the job is
    /// built, and only process 0 runs it. The splits are dealt out among the processes.
    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position<Self>>>> {
        None
    }

    /// Refuses its settings as the job is built.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it reads this file, which the job must then not write.
    fn reads(&self, _path: &Path) -> bool {
        false
    }

    /// Refuses to go on from these splits, which a checkpoint has; on the first run there are
    /// none. Process 0 calls it before anything is opened, if the job has checkpoints. If
    /// [`Context::ending`] says that the job has finished, nothing will be.
    fn resume(&mut self, _splits: &[Split<Position<Self>>], _cx: &Context<'_>) -> Result<()> {
        Ok(())
    }

    /// Says that nothing before these positions will be needed again: a checkpoint has them, or,
    /// without checkpoints, no step or sink still holds their records.
    ///
    /// Process 0 calls it beside the job, about once a second and at the end, so it may block. No
    /// split is opened meanwhile.
    fn acknowledge(&mut self, _splits: &[Split<Position<Self>>], _cx: &Context<'_>) -> Result<()> {
        Ok(())
    }

    /// Called last, however the job ends. Its readers and its enumerator have been dropped, but for
    /// one that is still blocked in a call.
    fn close(&mut self, _cx: &Context<'_>) {}
}

/// Reads one split. The workers of a process take turns with it.
pub trait Reader: Send {
    /// What it fills: [`Values`](crate::Values), [`Lines`](crate::Lines), or a type of its own.
    type Batch: Batch;

    /// How far it has read. With `()` it cannot go back, so a job with checkpoints must say
    /// `replay = false`.
    type Position: Value;

    /// Adds the next records to `batch`, which is empty: at most [`Context::limit`].
    /// Those that it adds before an error still go through.
    fn read(&mut self, batch: &mut Self::Batch, cx: &Context<'_>) -> Result<Status>;

    /// Where to open the split to get the records after the last batch. The job asks after each read.
    fn position(&self) -> Self::Position;

    /// Where to open the split to get the rest of its last `batch`, whose [`Batch::feed`] a `take`
    /// has stopped. Without an answer, the position stays before that batch. The reader of a source
    /// that [blocks](Source::BLOCKS) is ahead by then, and is not asked.
    fn position_in(&self, _batch: &Self::Batch) -> Option<Self::Position> {
        None
    }

    /// Says that the job is stopped. If it returns `true`, it takes nothing new from outside, and
    /// is read until [`Status::Ended`] for what it has taken already.
    fn drain(&mut self) -> bool {
        false
    }

    /// For the metrics.
    fn volume(&self) -> Volume {
        Volume::default()
    }
}

/// What comes after a read, or after a look for splits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Status {
    /// There may be more at once.
    More,
    /// It has given all that there is for now. Only then can a split become `idle`.
    CaughtUp,
    /// It has nothing yet, but more may be on its way, as when a server is slow or out of reach.
    Pending,
    /// There will never be more.
    Ended,
}

/// What the metrics show of a split, beside its records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Volume {
    /// How many bytes have been read.
    pub bytes: Option<u64>,
    /// How many there are.
    pub size: Option<u64>,
    /// Whether it has no connection, and tries for one.
    pub is_connecting: bool,
}

/// A split, and how far it has been read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Split<P> {
    /// Its name.
    pub name: String,
    /// `None` if it has not been read.
    pub position: Option<P>,
    /// Whether it has been read to its end.
    pub has_ended: bool,
}

impl<P> Split<P> {
    #[doc(hidden)]
    pub fn new(name: String, position: Option<P>, has_ended: bool) -> Self {
        Self { name, position, has_ended }
    }
}

/// Finds the splits of a source. A closure like [`discover`](Self::discover) is one.
///
/// Until it has ended, it holds event time back whenever the source has no open split.
pub trait Enumerator<P>: Send {
    /// Adds the splits that there are. Those that the job knows by name are ignored, so it need
    /// not remember them, and needs no state in checkpoints.
    fn discover(&mut self, splits: &mut Splits<P>, cx: &Context<'_>) -> Result<Status>;

    /// Whether its splits are connections from outside. Those stay in process 0, are in no
    /// checkpoint, and are forgotten when they end.
    fn accepts_clients(&self) -> bool {
        false
    }

    /// Whether all its splits are read in process 0, as they must be if it shares state with
    /// their readers.
    fn is_local(&self) -> bool {
        false
    }
}

impl<P, F> Enumerator<P> for F
where
    F: FnMut(&mut Splits<P>, &Context<'_>) -> Result<Status> + Send,
{
    fn discover(&mut self, splits: &mut Splits<P>, cx: &Context<'_>) -> Result<Status> {
        self(splits, cx)
    }
}

/// The splits that an [`Enumerator`] has found.
pub struct Splits<P>(Vec<(String, Option<P>)>, Vec<String>);

impl<P> Splits<P> {
    /// Adds a split, to be read from its start. Messages show the name alone, so it should say
    /// what it is part of.
    pub fn add(&mut self, name: impl Into<String>) {
        self.0.push((name.into(), None));
    }

    /// Adds a split, to be read from `position`.
    pub fn add_at(&mut self, name: impl Into<String>, position: P) {
        self.0.push((name.into(), Some(position)));
    }

    /// Has the job forget a split once that has ended, so that it leaves the checkpoints. One that
    /// is then added under the same name, even in this call, is new.
    pub fn remove(&mut self, name: impl Into<String>) {
        self.1.push(name.into());
    }

    #[doc(hidden)]
    pub fn take_removed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.1)
    }
}

impl<P> Default for Splits<P> {
    fn default() -> Self {
        Self(Vec::new(), Vec::new())
    }
}

impl<P> IntoIterator for Splits<P> {
    type Item = (String, Option<P>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
