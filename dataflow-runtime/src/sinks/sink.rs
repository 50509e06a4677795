//! `sink(s)`: hands the records to a `futures::Sink`, and waits while it is not ready.

use std::fmt::Display;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use futures_sink::Sink;
use tokio::runtime::Handle;

use crate::engine::Timing;
use crate::error::{BoxError, Error, ErrorKind};
use crate::time::Motion;
use crate::wiring::{Choice, ErrorSource, Flow, Halt, Setup, Step, Stream};

/// The sink: `None` once it is closed, or has failed.
pub fn sink<S>(mut setup: Setup<'_>, sink: S) -> Option<Pin<Box<S>>> {
    // So that it learns when its input ends.
    setup.timing(Timing::Publishes);
    Some(Box::pin(sink))
}

impl<T, K> Stream<T, K> {
    /// Declares `sink`.
    #[inline(always)]
    pub fn sink<'b, O, S: Sink<O, Error: Display>, F: Fn(T) -> O, W: ErrorSource<S::Error>>(
        self,
        step: Step<'b>,
        sink: &'b mut Option<Pin<Box<S>>>,
        own: F,
        _: Choice<S::Error, W>,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let mut feeder =
            Feeder { step, sink, source: W::source, is_flushed: true, records: PhantomData };
        #[inline(always)]
        move |record| feeder.send(own(record))
    }
}

/// Flushes the sink when the batch ends, however it ends, and closes it after the last.
struct Feeder<'b, O, S: Sink<O, Error: Display>> {
    step: Step<'b>,
    sink: &'b mut Option<Pin<Box<S>>>,
    source: fn(S::Error) -> Option<BoxError>,
    is_flushed: bool,
    records: PhantomData<fn(O)>,
}

impl<O, S: Sink<O, Error: Display>> Feeder<'_, O, S> {
    #[inline(always)]
    fn send(&mut self, record: O) -> Flow {
        let _entered = self.step.worker().runtime_for_futures().map(Handle::enter);
        self.wait(S::poll_ready)?;
        self.is_flushed = false;
        let sink = self.sink.as_mut().ok_or(Halt::Job)?;
        self.step.call(|| sink.as_mut().start_send(record)).map_err(|error| self.fail(error))
    }

    #[inline(always)]
    fn wait(
        &mut self,
        poll: impl Fn(Pin<&mut S>, &mut Context<'_>) -> Poll<Result<(), S::Error>>,
    ) -> Flow {
        let (step, sink) = (self.step, self.sink.as_mut().ok_or(Halt::Job)?);
        let mut poll = |cx: &mut Context<'_>| step.call(|| poll(sink.as_mut(), cx));
        let outcome = match poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => {
                let undelivered = "its last records, and all after them, were not delivered";
                let delivered = step.worker().deliver(step.id, undelivered, poll_fn(poll));
                delivered.inspect_err(|_| *self.sink = None)?
            }
        };
        outcome.map_err(|error| self.fail(error))
    }

    #[cold]
    fn fail(&mut self, error: S::Error) -> Halt {
        *self.sink = None;
        let failure = Error::new(ErrorKind::Io, format_args!("the sink failed: {error}"));
        self.step.worker().fail_with(self.step.id, failure.with_source((self.source)(error)))
    }
}

/// The engine finds a failure here in the worker.
impl<O, S: Sink<O, Error: Display>> Drop for Feeder<'_, O, S> {
    #[inline]
    fn drop(&mut self) {
        if self.step.batch.description.is_some() || std::thread::panicking() {
            return;
        }
        let _entered = self.step.worker().runtime_for_futures().map(Handle::enter);
        if self.step.input_progress().motion == Motion::Ended {
            let _halted = self.wait(S::poll_close);
            *self.sink = None;
        } else if !self.is_flushed {
            let _halted = self.wait(S::poll_flush);
        }
    }
}
