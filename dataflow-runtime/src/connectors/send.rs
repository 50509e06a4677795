//! `send(tx)`: hands the records to a tokio channel, and waits while it is full.

use dataflow_core::{Context, Error, ErrorKind, Result, Sink, Write, Writer};
use tokio::sync::mpsc;

#[diagnostic::on_unimplemented(
    message = "`send` needs the sender of a tokio `mpsc` channel of `{O}`, found `{Self}`",
    label = "expected a `tokio::sync::mpsc::Sender<{O}>`",
    note = "borrowed records are sent in their owned form: `&str` as `String`"
)]
pub trait Sender<O> {
    /// Returns whether the receiver is still there.
    fn deliver(&self, record: O, cx: &Context<'_>) -> Result<bool, Error>;
}

#[diagnostic::do_not_recommend]
impl<O> Sender<O> for mpsc::Sender<O> {
    #[inline]
    fn deliver(&self, record: O, cx: &Context<'_>) -> Result<bool, Error> {
        match self.try_send(record) {
            Err(mpsc::error::TrySendError::Full(record)) => {
                let undelivered = "a record, and all after it, were not sent to the channel";
                Ok(cx
                    .block_on(self.send(record))
                    .map_err(|error| error.with_message(undelivered))?
                    .is_ok())
            }
            sent => Ok(sent.is_ok()),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<O> Sender<O> for mpsc::UnboundedSender<O> {
    #[inline]
    fn deliver(&self, record: O, _: &Context<'_>) -> Result<bool, Error> {
        Ok(self.send(record).is_ok())
    }
}

/// The sink, and its writer, which holds the sender until the job ends.
pub struct Channel<S>(pub Option<S>);

impl<S: Send> Sink for Channel<S> {
    type Writer = Self;

    const COMMITS: bool = false;
    const SPAWNS: bool = false;

    fn open(&mut self, _: &Context<'_>) -> Result<Self> {
        Ok(Self(self.0.take()))
    }
}

impl<S> Writer for Channel<S> {
    type Prepared = ();

    fn prepare(&mut self, _: &Context<'_>) -> Result<()> {
        Ok(())
    }
}

impl<O, S: Sender<O>> Write<O> for Channel<S> {
    #[inline]
    fn write(&mut self, record: O, cx: &Context<'_>) -> Result<()> {
        match self.0.as_ref().map_or(Ok(false), |sender| sender.deliver(record, cx))? {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Io,
                "cannot send a record: the channel's receiver is gone",
            )
            .into()),
        }
    }
}
