//! `sink(s)`: hands the records to a `futures::Sink`, and waits while it is not ready.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::Pin;
use std::task;
use std::task::{Poll, Waker};

use dataflow_core::{BoxError, Context, Error, ErrorKind, Result, Sink, Writer};

/// The sink, and its writer. The type of its records is known only once it is given one, or has
/// been [declared](Self::declare).
pub struct FuturesSink<S> {
    /// `None` once it is closed.
    sink: Option<Pin<Box<S>>>,
    finish: Option<Finish<S>>,
    is_flushed: bool,
}

/// Flushes the sink, or closes it.
type Finish<S> = fn(&mut FuturesSink<S>, bool, &Context<'_>) -> Result<()>;

/// A way to keep the error of a sink: see [`std::error::Error::source`].
pub trait KeepError<E> {
    fn keep(error: E) -> Option<BoxError>;
}

impl<S> FuturesSink<S> {
    pub fn new(sink: S) -> Self {
        Self { sink: Some(Box::pin(sink)), finish: None, is_flushed: true }
    }

    /// Says that it takes records of type `O`, and that its errors are kept in the way `K`.
    #[inline]
    pub fn declare<O, K: KeepError<S::Error>>(&mut self)
    where
        S: futures_sink::Sink<O, Error: Display>,
    {
        self.finish = Some(|this, closes, cx| {
            this.wait::<O, K>(if closes { S::poll_close } else { S::poll_flush }, cx)
        });
    }

    #[inline(always)]
    pub fn send<O, K: KeepError<S::Error>>(&mut self, record: O, cx: &Context<'_>) -> Result<()>
    where
        S: futures_sink::Sink<O, Error: Display>,
    {
        self.wait::<O, K>(S::poll_ready, cx)?;
        self.is_flushed = false;
        self.sink
            .as_mut()
            .map_or(Ok(()), |sink| sink.as_mut().start_send(record).map_err(failure::<_, K>))
    }

    #[inline(always)]
    fn wait<O, K: KeepError<S::Error>>(
        &mut self,
        poll: impl Fn(Pin<&mut S>, &mut task::Context<'_>) -> Poll<Result<(), S::Error>>,
        cx: &Context<'_>,
    ) -> Result<()>
    where
        S: futures_sink::Sink<O, Error: Display>,
    {
        let Some(sink) = &mut self.sink else { return Ok(()) };
        let outcome = match poll(sink.as_mut(), &mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => cx.block_on(poll_fn(|cx| poll(sink.as_mut(), cx)))?,
        };
        outcome.map_err(failure::<_, K>)
    }
}

#[cold]
fn failure<E: Display, K: KeepError<E>>(error: E) -> BoxError {
    let failure = Error::new(ErrorKind::Io, format_args!("the sink failed: {error}"));
    failure.with_source(K::keep(error)).private().into()
}

impl<S: Send> Sink for FuturesSink<S> {
    type Writer = Self;

    const COMMITS: bool = false;

    fn open(&mut self, _: &Context<'_>) -> Result<Self> {
        Ok(Self { sink: self.sink.take(), ..*self })
    }
}

impl<S> Writer for FuturesSink<S> {
    type Prepared = ();

    fn prepare(&mut self, _: &Context<'_>) -> Result<()> {
        Ok(())
    }

    fn flush(&mut self, cx: &Context<'_>) -> Result<()> {
        let finish = self.finish.filter(|_| !std::mem::replace(&mut self.is_flushed, true));
        finish.map_or(Ok(()), |finish| finish(self, false, cx))
    }

    fn end_input(&mut self, cx: &Context<'_>) -> Result<()> {
        let closed = self.finish.map_or(Ok(()), |finish| finish(self, true, cx));
        self.sink = None;
        closed
    }
}
