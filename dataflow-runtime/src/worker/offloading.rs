//! Makes a source that [blocks](Source::BLOCKS) into one that does not, by calling it on other
//! threads, one batch ahead.

use std::path::Path;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;
use std::time::Duration;

use dataflow_core::{
    Batch, Context, Enumerator, Error, ErrorKind, Position, Reader, Result, Source, Split, Splits,
    Status, Volume,
};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::Sleep;

use crate::protocol::{Caller, Control};
use crate::sys::lock;

/// How long a source that had nothing is left alone.
const PAUSE: Duration = Duration::from_millis(50);
/// How long a job that is stopped waits for a read that has begun.
const LAST_READ: Duration = Duration::from_secs(1);

/// The job's control, which is made only when it is about to run.
pub(crate) type LateControl = Arc<OnceLock<Arc<Control>>>;

pub(crate) struct Offloaded<S> {
    source: Arc<Mutex<S>>,
    control: LateControl,
}

impl<S> Offloaded<S> {
    pub fn new(source: S, control: LateControl) -> Self {
        Self { source: Arc::new(Mutex::new(source)), control }
    }
}

/// A value that goes to another thread for each call.
struct Background<T> {
    /// Here between calls.
    value: Option<T>,
    call: Option<JoinHandle<(T, Result<Status, Error>)>>,
    /// Dropped with this, which tells the call that its result is not wanted.
    awaits: Option<watch::Receiver<()>>,
    pause: Option<Pin<Box<Sleep>>>,
    control: LateControl,
    name: Arc<str>,
    spawns: bool,
}

type Work<T> = fn(&mut T, &Context<'_>) -> Result<Status>;

impl<T: Send + 'static> Background<T> {
    fn start(&mut self, work: Work<T>, cx: &Context<'_>) {
        let Some((mut value, control)) = self.value.take().zip(self.control.get().cloned()) else {
            return;
        };
        let (waker, worker, is_checkpointed) =
            (cx.waker().clone(), cx.worker(), cx.is_checkpointed());
        let (name, spawns, limits) =
            (Arc::clone(&self.name), self.spawns, (cx.limit(), cx.byte_limit()));
        let runtime = control.runtime.get().cloned().expect("the job runs");
        let (awaited, awaits) = watch::channel(());
        (self.awaits, self.pause) = (Some(awaits), None);
        self.call = Some(runtime.spawn_blocking(move || {
            let (control, waker) = (&*control, &waker);
            let caller = Caller {
                control,
                task: None,
                runtime: None,
                awaited: Some(&awaited),
                waker,
                worker,
                spawns,
                is_checkpointed,
            };
            let what = || format!("cannot read {name}");
            let status =
                caller.call(what, |cx| work(&mut value, &cx.with_limits(limits.0, limits.1)));
            match status {
                // `block_on` has given up, because the job is ending. A source loses nothing by it.
                Err(error)
                    if error.kind() == ErrorKind::Undelivered && control.is_interrupted() =>
                {
                    (value, Ok(Status::Pending))
                }
                status => (value, status),
            }
        }));
    }

    /// Starts a call unless one is under way. Once that has returned, `take` is given the value.
    fn poll(
        &mut self,
        work: Work<T>,
        take: impl FnOnce(&mut T),
        cx: &Context<'_>,
    ) -> Result<Status> {
        self.start(work, cx);
        let Some(call) = &mut self.call else { return Ok(Status::Ended) };
        let Poll::Ready(returned) = Pin::new(call).poll(&mut cx.task()) else {
            return Ok(Status::Pending);
        };
        self.call = None;
        let (value, status) = returned?;
        take(self.value.insert(value));
        match status {
            Ok(Status::More) => self.start(work, cx),
            Ok(Status::CaughtUp | Status::Pending) => self.wake_after(PAUSE, cx),
            _ => {}
        }
        Ok(status?)
    }

    fn wake_after(&mut self, pause: Duration, cx: &Context<'_>) {
        let _wakes_the_job =
            self.pause.insert(Box::pin(tokio::time::sleep(pause))).as_mut().poll(&mut cx.task());
    }
}

impl<S: Source + 'static> Offloaded<S> {
    fn background<T>(&self, value: T, name: &str) -> Background<T> {
        let control = Arc::clone(&self.control);
        Background {
            value: Some(value),
            call: None,
            awaits: None,
            pause: None,
            control,
            name: name.into(),
            spawns: S::SPAWNS,
        }
    }
}

/// Its position is `None` until the first read has returned.
impl<S: Source + 'static> Source for Offloaded<S> {
    type Reader = OffloadedReader<S>;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = S::ACKNOWLEDGES;
    const SPAWNS: bool = S::SPAWNS;

    fn open(
        &mut self,
        split: &str,
        at: Option<Position<Self>>,
        cx: &Context<'_>,
    ) -> Result<Self::Reader> {
        let position = at.flatten();
        let reading = Reading {
            source: Arc::clone(&self.source),
            split: split.to_owned(),
            reader: None,
            batch: Default::default(),
            position: position.clone(),
            is_draining: Arc::default(),
            is_drained: false,
        };
        Ok(OffloadedReader {
            is_draining: Arc::clone(&reading.is_draining),
            background: self.background(reading, split),
            position,
            volume: Volume::default(),
            replays: cx.is_checkpointed(),
            gives_up_at: None,
        })
    }

    fn name(&self) -> Option<String> {
        lock(&self.source).name()
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position<Self>>>> {
        let enumerator = lock(&self.source).enumerator()?;
        let (accepts_clients, name) = (enumerator.accepts_clients(), self.name());
        let is_local = enumerator.is_local();
        let background = self
            .background((enumerator, Splits::default()), name.as_deref().unwrap_or("its splits"));
        Some(Box::new(OffloadedEnumerator { background, accepts_clients, is_local }))
    }

    fn validate(&self) -> Result<()> {
        lock(&self.source).validate()
    }

    fn reads(&self, path: &Path) -> bool {
        lock(&self.source).reads(path)
    }

    fn resume(&mut self, splits: &[Split<Position<Self>>], cx: &Context<'_>) -> Result<()> {
        lock(&self.source).resume(&flattened(splits), cx)
    }

    fn acknowledge(&mut self, splits: &[Split<Position<Self>>], cx: &Context<'_>) -> Result<()> {
        lock(&self.source).acknowledge(&flattened(splits), cx)
    }

    fn close(&mut self, cx: &Context<'_>) {
        // An `open` that never returns must not keep the job from ending.
        if let Ok(mut source) = self.source.try_lock() {
            source.close(cx);
        }
    }
}

fn flattened<P: Clone>(splits: &[Split<Option<P>>]) -> Vec<Split<P>> {
    let flat = |split: &Split<Option<P>>| {
        Split::new(split.name.clone(), split.position.clone().flatten(), split.has_ended)
    };
    splits.iter().map(flat).collect()
}

struct OffloadedEnumerator<P> {
    background: Background<(Box<dyn Enumerator<P>>, Splits<P>)>,
    accepts_clients: bool,
    is_local: bool,
}

impl<P: Send + 'static> Enumerator<Option<P>> for OffloadedEnumerator<P> {
    fn discover(&mut self, splits: &mut Splits<Option<P>>, cx: &Context<'_>) -> Result<Status> {
        let take = |(_, found): &mut (_, Splits<P>)| {
            found.take_removed().into_iter().for_each(|name| splits.remove(name));
            std::mem::take(found).into_iter().for_each(|(name, at)| splits.add_at(name, at));
        };
        self.background.poll(|(enumerator, found), cx| enumerator.discover(found, cx), take, cx)
    }

    fn accepts_clients(&self) -> bool {
        self.accepts_clients
    }

    fn is_local(&self) -> bool {
        self.is_local
    }
}

pub(crate) struct OffloadedReader<S: Source> {
    background: Background<Reading<S>>,
    /// As of the last batch that was handed on.
    position: Option<Position<S>>,
    volume: Volume,
    replays: bool,
    is_draining: Arc<AtomicBool>,
    gives_up_at: Option<tokio::time::Instant>,
}

struct Reading<S: Source> {
    source: Arc<Mutex<S>>,
    split: String,
    reader: Option<S::Reader>,
    batch: <S::Reader as Reader>::Batch,
    position: Option<Position<S>>,
    /// Whether the job is stopped, and whether the reader has been told.
    is_draining: Arc<AtomicBool>,
    is_drained: bool,
}

impl<S: Source> Reading<S> {
    fn read(&mut self, cx: &Context<'_>) -> Result<Status> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None => self.reader.insert(lock(&self.source).open(
                &self.split,
                self.position.clone(),
                cx,
            )?),
        };
        if self.is_draining.load(Ordering::Acquire)
            && !std::mem::replace(&mut self.is_drained, true)
            && !reader.drain()
        {
            return Ok(Status::Ended);
        }
        let status = reader.read(&mut self.batch, cx);
        self.position = Some(reader.position());
        status
    }
}

impl<S: Source + 'static> Reader for OffloadedReader<S> {
    type Batch = <S::Reader as Reader>::Batch;
    type Position = Option<Position<S>>;

    fn read(&mut self, batch: &mut Self::Batch, cx: &Context<'_>) -> Result<Status> {
        let take = |reading: &mut Reading<S>| {
            std::mem::swap(batch, &mut reading.batch);
            self.position.clone_from(&reading.position);
            self.volume = reading.reader.as_ref().map(Reader::volume).unwrap_or_default();
        };
        let status = self.background.poll(Reading::read, take, cx)?;
        let now = tokio::time::Instant::now();
        match &mut self.gives_up_at {
            Some(deadline) if !batch.is_empty() => *deadline = now + LAST_READ,
            Some(deadline) if *deadline <= now => return Ok(Status::Ended),
            Some(deadline) if self.background.call.is_some() => {
                self.background.wake_after(*deadline - now, cx)
            }
            _ => {}
        }
        Ok(status)
    }

    fn position(&self) -> Self::Position {
        self.position.clone()
    }

    /// Goes on to yield the batch that was read ahead, unless the next run will read it again.
    fn drain(&mut self) -> bool {
        self.is_draining.store(true, Ordering::Release);
        self.gives_up_at = Some(tokio::time::Instant::now() + LAST_READ);
        !self.replays
    }

    fn volume(&self) -> Volume {
        self.volume
    }
}
