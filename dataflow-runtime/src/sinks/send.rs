//! `send(tx)`: hands the records to a tokio channel, and waits while it is full.

use tokio::sync::mpsc;

use crate::wiring::{Flow, Setup, Step, Stream};
use crate::{Error, ErrorKind};

#[diagnostic::on_unimplemented(
    message = "`send` needs the sender of a tokio `mpsc` channel of `{O}`, found `{Self}`",
    label = "expected a `tokio::sync::mpsc::Sender<{O}>`",
    note = "borrowed records are sent in their owned form: `&str` as `String`"
)]
pub trait Sender<O> {
    /// Returns whether the receiver is still there.
    fn deliver(&self, record: O, step: Step<'_>) -> Flow<bool>;
}

#[diagnostic::do_not_recommend]
impl<O> Sender<O> for mpsc::Sender<O> {
    #[inline]
    fn deliver(&self, record: O, step: Step<'_>) -> Flow<bool> {
        match self.try_send(record) {
            Err(mpsc::error::TrySendError::Full(record)) => {
                let undelivered = "a record, and all after it, were not sent to the channel";
                Ok(step.worker().deliver(step.id, undelivered, self.send(record))?.is_ok())
            }
            sent => Ok(sent.is_ok()),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<O> Sender<O> for mpsc::UnboundedSender<O> {
    #[inline]
    fn deliver(&self, record: O, _: Step<'_>) -> Flow<bool> {
        Ok(self.send(record).is_ok())
    }
}

/// The sender, which the job holds until it ends.
pub fn send<S>(_: Setup<'_>, sender: S) -> S {
    sender
}

impl<T, K> Stream<T, K> {
    /// Declares `send`.
    #[inline(always)]
    pub fn send<'b, O, S: Sender<O>, F: Fn(T) -> O>(
        self,
        step: Step<'b>,
        sender: &'b mut S,
        own: F,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        move |record| match sender.deliver(own(record), step)? {
            true => Ok(()),
            false => {
                let message = "cannot send a record: the channel's receiver is gone";
                Err(step.worker().fail_openly(step.id, Error::new(ErrorKind::Io, message)))
            }
        }
    }
}
