//! Connectors that wait: a source holds up no other, and a sink holds up the sources.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use dataflow::connector::{Context, Reader, Result, Sink, Source, Status, Values, Write, Writer};
use dataflow::{Activity, JobHandle, dataflow};
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::fixtures::Numbers;
use crate::support::{eventually, output};

type Receive = fn(&mut Receiver<i64>, &Context<'_>) -> Result<Poll<Option<i64>>>;

/// Reads a channel by the given means.
#[derive(Clone)]
struct Inbox<const BLOCKS: bool>(Arc<Mutex<Receiver<i64>>>, Receive);

fn inbox<const BLOCKS: bool>(receive: Receive) -> (Sender<i64>, Inbox<BLOCKS>) {
    let (sender, receiver) = mpsc::channel(1);
    (sender, Inbox(Arc::new(Mutex::new(receiver)), receive))
}

fn awaiting() -> (Sender<i64>, Inbox<true>) {
    inbox(|receiver, cx| {
        let with_a_timer = async {
            tokio::time::sleep(Duration::from_millis(1)).await;
            receiver.recv().await
        };
        Ok(cx.block_on(with_a_timer)?.into())
    })
}

impl<const BLOCKS: bool> Source for Inbox<BLOCKS> {
    type Reader = Self;

    const BLOCKS: bool = BLOCKS;

    fn open(&mut self, _: &str, _: Option<()>, _: &Context<'_>) -> Result<Self> {
        Ok(self.clone())
    }
}

impl<const BLOCKS: bool> Reader for Inbox<BLOCKS> {
    type Batch = Values<i64>;
    type Position = ();

    fn read(&mut self, batch: &mut Values<i64>, cx: &Context<'_>) -> Result<Status> {
        let Poll::Ready(next) = self.1(&mut self.0.lock().unwrap(), cx)? else {
            return Ok(Status::CaughtUp);
        };
        batch.extend(next);
        Ok(next.map_or(Status::Ended, |_| Status::More))
    }

    fn position(&self) {}
}

#[test]
fn no_kind_of_waiting_source_holds_up_the_others() {
    let (to_blocking, blocking) = inbox::<true>(|receiver, _| Ok(receiver.blocking_recv().into()));
    let (to_awaiting, awaiting) = awaiting();
    let (to_polled, polled) = inbox::<false>(|receiver, cx| Ok(receiver.poll_recv(&mut cx.task())));
    let (sender, mut seen) = output();
    let job = dataflow! {
        read_from(blocking) | read_from(awaiting) | read_from(polled) -> send(sender)
    }
    .spawn();
    let senders = [to_polled, to_awaiting, to_blocking];
    for (number, sender) in (0..9).zip(senders.iter().cycle()) {
        sender.blocking_send(number).unwrap();
        assert_eq!(seen.one(), number);
    }
    drop(senders);
    job.join().unwrap();
}

#[test]
fn a_job_ends_well_while_its_source_awaits() {
    for end in [JobHandle::stop, JobHandle::cancel] {
        let (sender, source) = awaiting();
        let job = dataflow! { read_from(source) -> collect }.spawn();
        sender.blocking_send(1).unwrap();
        eventually(|| (job.metrics().steps[1].records_in == 1).then_some(()));
        end(&job);
        assert_eq!(job.join().unwrap(), [1]);
    }
}

#[test]
fn a_source_that_awaits_is_dropped_when_the_job_has_no_more_use_for_it() {
    let (sender, source) = awaiting();
    sender.blocking_send(1).unwrap();
    assert_eq!(dataflow! { read_from(source) -> take(1) -> collect }.run().unwrap(), [1]);
    eventually(|| sender.is_closed().then_some(()));
}

/// Waits for room in a channel.
struct Outbox(Sender<i64>);

impl Sink for Outbox {
    type Writer = Self;

    fn open(&mut self, _: &Context<'_>) -> Result<Self> {
        Ok(Self(self.0.clone()))
    }
}

impl Writer for Outbox {
    type Prepared = ();

    fn prepare(&mut self, _: &Context<'_>) -> Result<()> {
        Ok(())
    }
}

impl Write<i64> for Outbox {
    fn write(&mut self, number: i64, cx: &Context<'_>) -> Result<()> {
        Ok(cx.block_on(self.0.send(number))??)
    }
}

#[test]
fn a_sink_that_waits_holds_back_the_source() {
    let (endless, (sender, mut receiver)) = (Numbers::new(1, i64::MAX), mpsc::channel(1));
    let job = dataflow! { read_from(endless.clone()) -> write_to(Outbox(sender)) }.spawn();
    let is_blocked = || job.metrics().workers.iter().any(|it| it.activity == Activity::Blocked(1));
    eventually(|| is_blocked().then_some(()));
    // A source that was not held back would never come to rest.
    let read = eventually(|| {
        let before = endless.read.load(SeqCst);
        std::thread::sleep(Duration::from_millis(100));
        (endless.read.load(SeqCst) == before).then_some(before)
    });
    assert!(read < 100_000, "{read} records were read ahead");
    assert!((0..=read).all(|number| receiver.blocking_recv() == Some(number)));
    job.cancel();
    job.join().unwrap();
}
